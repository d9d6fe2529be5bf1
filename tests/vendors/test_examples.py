"""The example specs, through the real command, against the simulated vendors."""

import csv
import re
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(("name", "arms", "batch"), [("paper", 34, False), ("paper-today", 35, True)])
def test_an_example_runs_to_the_end_and_no_vendor_rejects_a_request(cli, server, tmp_path, name, arms, batch):
    spec = (EXAMPLES / f"{name}.toml").read_text(encoding="utf-8")
    spec = re.sub(r"(?m)^bank = .*", r"\g<0>\nsample = 2", spec).replace("sample = 25", "sample = 1")
    for vendor in ("openai", "anthropic", "gemini", "deepseek"):
        spec += f'\n[providers.{vendor}]\nbase_url = "{server.base_url(vendor)}"\n'
        spec += "batch = true\n" * (batch and vendor != "deepseek")
    (tmp_path / "spec.toml").write_text(spec, encoding="utf-8")

    cli("run", "spec.toml", "--no-report", env=server.env)
    cli("export", "spec.toml", "--out", "answers.csv", env=server.env)

    with (tmp_path / "answers.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    stats = server.stats()
    assert (server.rejected, stats["duplicates"], bool(stats["batches"])) == ([], 0, batch)
    assert len({row["arm"] for row in rows}) == arms
    assert len(rows) == stats["requests"] == (arms - 6) * 8 + 6 * 4
    assert {row["outcome"] for row in rows if "deepseek-reasoner@low" not in row["arm"]} == {"ok"}
    assert all(float(row["cost_usd"]) > 0 for row in rows)
    assert all((int(row["searches"]) > 0) == ("+search" in row["arm"]) for row in rows)


def test_the_papers_spec_names_a_successor_for_each_retired_model(cli):
    output = cli("run", EXAMPLES / "paper.toml", "--dry-run", "--out", "run").stdout
    retired = set(re.findall(r"/(\S+) was retired on \S+ Its successor is", output))
    assert retired >= {
        *("gpt-5-mini", "gpt-5-nano", "claude-sonnet-4-5"),
        *("gemini-3-pro-preview", "deepseek-reasoner", "deepseek-chat"),
    }


def test_the_specs_in_the_manual_load(cli, tmp_path):
    manual = (EXAMPLES.parent / "docs" / "providers.md").read_text(encoding="utf-8")
    spec = '[[questions]]\nbank = "nhanes"\nsample = 1\n' + "".join(
        re.findall(r"(?s)```toml\n(.*?)```", manual)
    )
    spec += '[[models]]\nid = "acme/m"\nefforts = ["low"]\nweb_search = true\nstructured = true\n'
    (tmp_path / "spec.toml").write_text(spec, encoding="utf-8")
    output = cli("run", "spec.toml", "--dry-run").stdout
    assert all(field in output for field in ('"effort":"ultra"', '"depth":"low"', '"budget_tokens":1024'))
