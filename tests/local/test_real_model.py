import polars as pl
import pytest

pytestmark = pytest.mark.model

SPEC = """
repeats = {repeats}

[[questions]]
bank = "nhanes"

[[models]]
id = "local/HuggingFaceTB/SmolLM2-135M-Instruct"
sample = {sample}
{settings}
"""


@pytest.fixture
def run(cli, tmp_path):
    def answers(folder, *, sample, repeats=1, settings="", env=None):
        spec = SPEC.format(sample=sample, repeats=repeats, settings=settings)
        (tmp_path / "spec.toml").write_text(spec, encoding="utf-8")
        cli("run", "spec.toml", "--out", folder, "--no-report", env=env, timeout=900)
        cli("export", folder, "--out", f"{folder}.parquet")
        return pl.read_parquet(tmp_path / f"{folder}.parquet").sort("question_id", "repeat")

    return answers


def test_the_135m_model_gives_triplets_and_the_same_ones_offline_in_another_batch(run):
    answers = run("many", sample=24)
    usable = answers.filter(outcome="ok")
    assert answers.height == 24
    assert usable.height >= 21
    assert usable["value"].n_unique() >= 4
    assert answers["input_tokens"].is_between(250, 350).all()

    few = run("few", sample=3, env={"HF_HUB_OFFLINE": "1"})
    assert few["text"].to_list() == answers.join(few, on="question_id", how="semi")["text"].to_list()


def test_repeats_differ_at_a_temperature(run):
    answers = run("warm", sample=1, repeats=5, settings="temperature = 0.7")
    assert answers["text"].n_unique() >= 3
