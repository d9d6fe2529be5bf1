"""Building questions from large synthetic files, through the command."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import HARNESS, measure, show

ROWS = 1_000_000
_CHUNK = 100_000
_COUNTRIES = ["US", "GB", "NONE", *(first + second for first in "BCMNS" for second in "AEGILMNORZ")]
_SURVEY = """
[tables.people]
files = ["survey.csv"]
weight = "weight"
strata = "stratum"
units = "unit"

[dimensions]
area = { column = "area" }
age.groups = { adults = "true", "adults under 50" = "age < 50", "adults of 50 or over" = "age >= 50" }

[[templates]]
id = "mean"
text = "What was the mean score of {age} in area {area}?"
mean = "score"

[[templates]]
id = "share"
text = "What percentage of {age} in area {area} scored over 60?"
share = "score > 60"
"""


def write_big_five(path: Path, random: np.random.Generator) -> None:
    """The 110 columns of the 2018 release, with its missed items, NULL rows and repeated addresses."""
    items = [f"{scale}{item}" for scale in ("EXT", "EST", "AGR", "CSN", "OPN") for item in range(1, 11)]
    popularity = 1 / np.arange(1, len(_COUNTRIES) + 1) ** 1.5
    with path.open("wb") as file:
        for start in range(0, ROWS, _CHUNK):
            columns = {
                **{item: random.choice(6, _CHUNK, p=[0.005, *[0.199] * 5]) for item in items},
                **{f"{item}_E": random.integers(500, 12_000, _CHUNK) for item in items},
                "dateload": np.full(_CHUNK, "2016-03-03 02:01:01"),
                **{name: random.integers(300, 2000, _CHUNK) for name in ("screenw", "screenh")},
                **{f"{page}elapse": random.integers(1, 400, _CHUNK) for page in ("intro", "test", "end")},
                "IPC": random.geometric(0.7, _CHUNK),
                "country": random.choice(_COUNTRIES, _CHUNK, p=popularity / popularity.sum()),
                **{
                    f"{n}_appx_lots_of_err": random.uniform(-90, 90, _CHUNK).round(4) for n in ("lat", "long")
                },
            }
            answered = pl.Series(random.random(_CHUNK) > 0.002)
            frame = pl.DataFrame(columns).with_columns(pl.when(answered).then(pl.nth(range(100))))
            frame.write_csv(file, separator="\t", null_value="NULL", include_header=start == 0)


def write_survey(path: Path, random: np.random.Generator) -> None:
    """A weighted survey with 5,000 areas and 2,000 sampling units."""
    ranges = {"area": (0, 5000), "stratum": (0, 500), "unit": (0, 4), "age": (18, 90), "weight": (1, 900)}
    columns = {name: random.integers(low, high, ROWS) for name, (low, high) in ranges.items()}
    pl.DataFrame(columns).with_columns(score=random.normal(50, 10, ROWS).round(2)).write_csv(path)


def main() -> None:
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_big_five(folder / "data-final.csv", random)
        write_survey(folder / "survey.csv", random)
        (folder / "survey.toml").write_text(_SURVEY, encoding="utf-8")
        for title, recipe in (
            ("recipe, a million rows of 110 columns", "bigfive"),
            ("recipe, a million survey rows in 15,000 subgroups", "survey.toml"),
        ):
            cost = measure(*HARNESS, "questions", "build", recipe, "--out", "questions.csv", cwd=folder)
            show(f"{title}: time", cost.wall_s, "s", most=10)
            show(f"{title}: CPU time", cost.cpu_s, "s")
            show(f"{title}: peak memory", cost.peak_mb, "MB", most=2000)


if __name__ == "__main__":
    main()
