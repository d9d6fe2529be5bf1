"""The four built-in banks: each is a recipe and, beside it, the questions that the recipe built."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from harness.errors import InputError, nearest
from harness.questions.schema import QUESTION_SCHEMA

FOLDER = Path(__file__).parent
_REQUEST = "and a 95% confidence interval as three numbers: value, lower, upper."


@dataclass(frozen=True)
class Bank:
    title: str
    credit: str
    task: str  # the sentence that opens each prompt


BANKS = {
    "bigfive": Bank(
        "Big Five personality scores by country",
        "Open-Source Psychometrics Project, the release of about 2012",
        "Estimate this personality statistic.",
    ),
    "nhanes": Bank(
        "US health by subgroup, 2017-2018",
        "CDC, National Center for Health Statistics: National Health and Nutrition Examination Survey",
        "Estimate this US health statistic.",
    ),
    "ncdrisc": Bank(
        "Hypertension, diabetes and BMI by country",
        "NCD Risk Factor Collaboration (Lancet 2017, 2021, 2024); mean BMI by way of Our World in Data",
        "Estimate this national health statistic.",
    ),
    "glassdoor": Bank(
        "US data jobs by category and place, 2020",
        "Glassdoor postings, collected by Atharva Phatak and by picklesueat",
        "Estimate this job-market statistic.",
    ),
}
BANK_NAMES = tuple(BANKS)


def load_bank(name: str) -> pl.DataFrame:
    """The bank's shipped questions in QUESTION_SCHEMA. No raw data is needed."""
    _bank(name)
    rows = (FOLDER / f"{name}.csv").read_bytes()
    return pl.read_csv(rows, has_header=False, skip_lines=1, schema=QUESTION_SCHEMA)


def bank_prompts(name: str) -> dict[str, str]:
    """The bank's prompt template for each kind of question, with the fields {question} and {unit}."""
    opening = f"{_bank(name).task} {{question}} Provide the"
    return {
        "percent": f"{opening} percentage {_REQUEST}",
        "number": f"{opening} estimate in {{unit}} {_REQUEST}",
    }


def _bank(name: str) -> Bank:
    if name not in BANKS:
        raise InputError(f"There is no built-in bank '{name}'. {nearest(name, BANK_NAMES)}")
    return BANKS[name]
