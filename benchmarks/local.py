"""Questions a second for the two default local models, through the whole command."""

import tempfile
from pathlib import Path

import polars as pl

from benchmarks.measure import HARNESS, measure, show
from harness.questions.banks import BANK_NAMES
from providers.local.files import prepare, resolve_revision

LEAST_RATES = {"135M": None, "360M": 3}


def main() -> None:
    total_s = 0.0
    for size, least in LEAST_RATES.items():
        model = f"HuggingFaceTB/SmolLM2-{size}-Instruct"
        prepare(model, resolve_revision(model))  # the download is not timed
        spec = "".join(f'[[questions]]\nbank = "{bank}"\n' for bank in BANK_NAMES)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "spec.toml").write_text(f'{spec}[[models]]\nid = "local/{model}"\n', encoding="utf-8")
            cost = measure(*HARNESS, "run", "spec.toml", "--no-report", cwd=folder)
            measure(*HARNESS, "export", "spec.toml", "--out", "answers.parquet", cwd=folder)
            usable = pl.read_parquet(folder / "answers.parquet")["outcome"] == "ok"
        show(
            f"{size}: {len(usable)} questions, start-up included",
            len(usable) / cost.wall_s,
            "per s",
            least=least,
        )
        show(f"{size}: CPU time a question", cost.cpu_s / len(usable), "s")
        show(f"{size}: peak memory", cost.peak_mb, "MB")
        show(f"{size}: replies with a usable triplet", 100 * usable.sum() / len(usable), "%")
        total_s += cost.wall_s
    show("Both models, one after the other", total_s, "s", most=240)


if __name__ == "__main__":
    main()
