"""Raw files that are missing, cut short or not what they claim, and the two Big Five layouts."""

import sys

import polars as pl
import pytest
from polars_readstat import write_xpt

from harness.errors import InputError
from harness.questions.recipes.build import build_questions

RECIPE = """min_n = 1
templates = [{ id = "mean", text = "Mean?", mean = "X" }]
[tables.people]
files = ["PEOPLE.xpt"]
url = "https://publisher.example/{file}"
"""
REVERSED = {
    "EXT": (2, 4, 6, 8, 10),
    "EST": (2, 4),
    "AGR": (1, 3, 5, 7),
    "CSN": (2, 4, 6, 8),
    "OPN": (2, 4, 6),
}


@pytest.fixture
def transport(tmp_path):
    """100 rows of 24 bytes, so that ten rows fill three records of 80."""
    path = tmp_path / "PEOPLE.XPT"
    write_xpt(pl.DataFrame({name: [0.0, 3.0] * 50 for name in "XYZ"}), str(path))
    return path


def test_a_transport_file_is_read_with_its_zeros(build, transport):
    assert build(RECIPE.replace('mean = "X"', 'share = "X == 0"'))["mean"]["truth"] == 50


@pytest.mark.parametrize(("lost", "keys"), [(7, ""), (80, ""), (2560, ""), (240, 'rows."PEOPLE.xpt" = 100')])
def test_a_truncated_transport_file_is_refused(build, transport, lost, keys):
    transport.write_bytes(transport.read_bytes()[:-lost])
    with pytest.raises(InputError, match=r"truncated.*https://publisher.example/PEOPLE.xpt"):
        build(RECIPE + keys)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("X,Y\n1,2\n3,4\n", "truncated. It has 2 rows, and the whole file has 3"),
        ("X,Y\n1,2\n3,4\n5", "cut short"),
        ("<!DOCTYPE html><title>Page not found</title>", "web page"),
    ],
)
def test_a_short_table_or_a_web_page_is_refused(build, content, message):
    with pytest.raises(InputError, match=rf"{message}.*https://publisher.example/PEOPLE.xpt"):
        build(RECIPE + 'rows."PEOPLE.xpt" = 3', {"PEOPLE.xpt": content})


def test_without_the_extra_the_error_names_it(build, transport, monkeypatch):
    monkeypatch.setitem(sys.modules, "polars_readstat", None)
    with pytest.raises(InputError, match=r"elicit-harness\[data\]"):
        build(RECIPE)


def test_every_missing_file_is_named_with_its_address(tmp_path):
    with pytest.raises(InputError, match=r"(?s)DataFiles/DEMO_J.xpt.*DataFiles/TCHOL_J.xpt"):
        build_questions("nhanes", tmp_path)


@pytest.mark.parametrize("folder", [".", "bigfive/IPIP-FFM-data-8Nov2018"])
def test_the_2018_big_five_layout(tmp_path, folder):
    def person(score, country="NA", ipc=1, **changes):
        """Someone who earns `score` on every item once it is keyed."""
        items = {
            f"{s}{i}": 6 - score if i in keyed else score
            for s, keyed in REVERSED.items()
            for i in range(1, 11)
        }
        row = {**items, **{f"{item}_E": 4321 for item in items}, "IPC": ipc, "country": country, **changes}
        return {name: str(cell) for name, cell in row.items()}

    counted = [person(5), person(4), person(4), person(1)]
    left_out = [person(5, ipc=2), person(5, "NONE"), person(5, OPN3=0), person(5, EXT1="NULL")]
    (tmp_path / folder).mkdir(parents=True, exist_ok=True)
    pl.DataFrame(counted + left_out).write_csv(tmp_path / folder / "data-final.csv", separator="\t")
    questions = build_questions("bigfive", tmp_path, min_n=1)
    assert sorted(questions["truth"]) == [25] * 5 + [35] * 5 + [75] * 5
    assert set(questions["n"]) == {4}
    assert questions["question"].str.contains("in Namibia .* in 2016-2018").all()
