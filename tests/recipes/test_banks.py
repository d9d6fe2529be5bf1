"""The shipped banks and the `questions` commands."""

import shutil
from pathlib import Path
from string import Formatter

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from harness.errors import InputError
from harness.questions.banks import BANK_NAMES, bank_prompts, load_bank
from harness.questions.files import read_questions
from harness.questions.recipes.build import build_questions

EXAMPLE = Path(__file__).parents[2] / "examples" / "recipe"
each_bank = pytest.mark.parametrize("name", BANK_NAMES)


@each_bank
def test_a_bank_passes_the_checks_on_a_users_questions(name):
    bank = load_bank(name)
    assert_frame_equal(read_questions(bank), bank)
    assert bank.height == 100
    assert set(bank["dataset"]) == {name}
    assert set(bank["kind"]) == {"percent", "number"}
    assert set(bank["published"]) == {name == "ncdrisc"}
    assert not any(bank[column].has_nulls() for column in ("truth", "unit", "min"))
    assert bank["template"].unique_counts().min() >= 6
    assert bank["question"].str.split(" ").list.len().max() <= 45
    shares = bank.filter(kind="percent")["truth"]
    assert shares.min() < 15 and shares.max() > 70


@each_bank
def test_a_bank_equals_its_rebuild(name, reference):
    assert_frame_equal(build_questions(name, reference / "data"), load_bank(name), check_exact=True)


def test_a_banks_own_folder_serves_as_well_as_its_parent(reference):
    assert build_questions("bigfive", reference / "data" / "bigfive").equals(load_bank("bigfive"))


def test_nhanes_has_the_papers_question():
    asked = load_bank("nhanes").filter(
        pl.col("question").str.contains("adults aged 18 or over .* 100 cigarettes")
    )
    assert asked.select(pl.col("truth").round(4), "n").rows() == [(41.1086, 5856)]


@each_bank
def test_prompts_ask_for_three_numbers_in_the_unit(name):
    prompts = bank_prompts(name)
    fields = {kind: {f for _, f, *_ in Formatter().parse(text) if f} for kind, text in prompts.items()}
    assert fields == {"percent": {"question"}, "number": {"question", "unit"}}
    assert all(text.endswith("interval as three numbers: value, lower, upper.") for text in prompts.values())


@pytest.mark.parametrize("function", [load_bank, bank_prompts, build_questions])
def test_a_misspelt_bank_gets_a_hint(function):
    with pytest.raises(InputError, match="Did you mean 'nhanes'"):
        function("NHANE")


def test_list_credits_the_sources(cli):
    shown = cli("questions", "list").stdout
    assert all(word in shown for word in (*BANK_NAMES, "NCD Risk Factor Collaboration"))


def test_an_exported_bank_reads_back(cli, tmp_path):
    cli("questions", "export", "glassdoor", "--out", "bank.csv")
    assert_frame_equal(read_questions(tmp_path / "bank.csv"), load_bank("glassdoor"), check_exact=True)


def test_build_writes_a_question_file_but_never_over_the_raw_data(cli, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    cli("questions", "build", "commutes.toml", "--out", "questions.csv", "--sample", 6, "--seed", 3)
    assert read_questions(tmp_path / "questions.csv").equals(
        build_questions(EXAMPLE / "commutes.toml", sample=6, seed=3)
    )
    records = "made_up_commutes.csv"
    assert "overwrite" in cli("questions", "build", "commutes.toml", "--out", records, status=2).stderr
    assert (tmp_path / records).read_bytes() == (EXAMPLE / records).read_bytes()
