import io
import subprocess
import sys

import polars as pl
import pytest
from rich.console import Console

from benchmarks.simulated_answers import SimulatedArm as Arm
from benchmarks.simulated_answers import simulate
from harness.answers.schema import Answers
from harness.report.summary import print_summary
from harness.report.wording import dollars
from harness.terminal import aligned


def printed(table):
    console = Console(file=io.StringIO(), width=80)
    print_summary(Answers(table, "study"), console)
    return console.file.getvalue()


def test_a_row_holds_the_arms_figures():
    # 25 valid answers of 30 in [29, 31], to truths from 31 to 55: a question's score is half its miss.
    truth = 31.0 + pl.int_range(pl.len())
    table = simulate([Arm("m", usd_per_answer=0.1)], 25).with_columns(
        value=30.0, lower=29.0, upper=31.0, truth=truth
    )
    cells = printed(table).splitlines()[2].split()
    assert cells[:5] == ["m", "25", "0%", "30.2%", "4%"]
    assert cells[7:] == ["96%", "×25", "$2.50"]


def test_long_labels_fit_in_80_columns_and_lose_nothing():
    label = "openrouter/meta-llama/llama-4-maverick-17b-128e-instruct@medium+search+prompt=terse"
    lines = printed(simulate([Arm(label, usd_per_answer=25.0)], 100)).splitlines()
    assert max(map(len, lines)) <= 80
    assert label in "".join(line.split()[0] for line in lines)
    assert lines[4].endswith("$2,500.00")


def test_a_narrow_screen_names_each_model_once_above_its_arms():
    rows = [["arm", "done"], ["lab/long-name@low", "1"], ["lab/long-name@high", "20"], ["lab/b", "3"]]
    assert list(aligned(rows, 24))[1] == "lab/long-name@low      1"
    assert list(aligned(rows, 14)) == [
        *("arm       done", "lab/long-name", " @low        1", " @high      20", "lab/b", "             3"),
    ]


def test_a_label_stays_text():
    text = printed(simulate([Arm("[red]a\x1b[2J:smile:")], 3))
    assert "[red]a\\x1b[2J:smile:" in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (simulate([Arm("m")], 19), "it takes 20, against 19 here"),
        (
            simulate([Arm("m")], 30).with_columns(truth=pl.lit(None, pl.Float64)),
            "No answered question has a truth",
        ),
        (simulate([Arm("m", invalid=1)], 30), "No valid answers"),
        (simulate([Arm("m", invalid=1)], 30).with_columns(outcome=pl.lit("failed")), "30 failed calls"),
        (simulate([Arm("m"), Arm("n", usd_per_answer=None)], 3), "price is unknown"),
        (simulate([Arm("m")], 1).clear(), "No answers yet"),
    ],
)
def test_it_says_what_is_missing(table, message):
    assert message in " ".join(printed(table).split())


def test_it_imports_neither_scipy_nor_matplotlib():
    check = "import sys, harness.report.summary; assert not {'scipy', 'matplotlib'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_a_small_sum_never_reads_as_nothing():
    sums = [None, 0, 1e-9, 0.0123, 1234.5]
    assert list(map(dollars, sums)) == ["–", "$0.00", "<$0.0001", "$0.0123", "$1,234.50"]
