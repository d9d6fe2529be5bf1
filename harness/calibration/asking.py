"""One new question, put to the arms of a saved calibration."""

import math
import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import polars as pl

from harness.answers.schema import ANSWER_SCHEMA
from harness.calibration.calibration import Calibration, chosen
from harness.calibration.wording import shortfall
from harness.errors import InputError, nearest
from harness.prompts import render
from harness.questions.files import read_questions
from harness.study import Study
from stats.conformal import known_needed

_PERCENT_WORDS = re.compile(r"%|per ?cent|share|proportion|prevalence", re.IGNORECASE)
_ASKS_PERCENT = r"(?i)\bwhat (?:is the |was the )?(?:%|per ?cent(?:age)?|share|proportion) of\b"
_UNIT_FIELD = re.compile(r"( in )?\{unit\}")


@dataclass(frozen=True, eq=False)
class Asked:
    """
    table: the question's row for each arm, or its pooled row, as `calibrate` gives it.
    replies: the answers table of the calls.
    folder: where they are logged; None if the calibration already held the answers.
    finished: false if a call failed. The intervals that wait for it are null; asking again resumes.
    notes: why calls failed, and how the question differs from the known ones.
    """

    table: pl.DataFrame
    replies: pl.DataFrame
    folder: Path | None
    finished: bool
    notes: tuple[str, ...]


def ask(
    question: str,
    calibration: str | Path,
    *,
    kind: str | None = None,
    unit: str | None = None,
    template: str | None = None,
    min: float | None = None,
    max: float | None = None,
    dataset: str | None = None,
    arm: str | None = None,
    out: str | Path | None = None,
    same_service: bool = False,
) -> Asked:
    """Ask the arms of a saved calibration, as they were asked then, and calibrate their answers.

    The interval is the one that `calibrate` would give had the question been in the run without a truth. What
    is not stated comes from the saved question with the same text, or from those of `template`. Raises
    InputError before any call if the calibration does not cover the question. The calls are logged in `out`,
    or else in <the file's stem>.asked/ beside the file, so asking the same again costs nothing. Nor does a
    question of the calibration itself. `same_service` is as in `run`.
    """
    from harness.runner import ask_study

    if re.search("[\ud800-\udfff]", f"{question}{kind}{unit}{template}{dataset}{arm}"):
        raise InputError("The question or an option is not valid UTF-8. Type it again.")
    saved = Calibration.load(calibration)
    if saved.study is None:
        raise InputError(
            f"{calibration} was saved from a plain table, so it has no models to ask. Save one from a run, or "
            "add the answer to the table, with no truth, and use `harness calibrate`."
        )
    rows, notes = _usable_rows(saved, dataset, arm)
    terms = {"kind": kind, "unit": unit, "template": template, "min": min, "max": max}
    new = _new_question(question, {name: term for name, term in terms.items() if term is not None}, rows)
    known = rows.drop_nulls("truth")
    _refuse_uncovered(new, known, saved.study)
    notes += _differences(new, known)

    held = rows.join(new.select("question_id", *terms), on=["question_id", *terms], nulls_equal=True)
    if set(held["arm"]) == set(rows["arm"]):
        table = replace(saved, answers=rows).table.filter(question_id=new["question_id"].item())
        return Asked(table, pl.DataFrame(schema=ANSWER_SCHEMA), None, True, tuple(notes))

    folder = Path(out or Path(calibration).with_suffix(".asked"))
    answers = ask_study(saved.study, rows["arm"].unique().to_list(), new, folder, same_service=same_service)
    replies = answers.table
    others = rows.filter(pl.col("question_id") != new["question_id"].item()).with_columns(
        outcome=pl.lit("ok")
    )
    table = replace(saved, answers=pl.concat([others, replies.select(others.columns)])).table
    table = table.filter(question_id=new["question_id"].item())

    # Fewer repeats or arms than the known questions had would void the guarantee.
    counts = replies.filter(pl.col("outcome") != "failed")["arm"].value_counts()
    waiting = set(rows["arm"]) - set(counts.filter(pl.col("count") >= saved.study.repeats)["arm"])
    withheld = pl.lit(bool(waiting)) if saved.pool else pl.col("arm").is_in(list(waiting))
    table = table.with_columns(pl.when(~withheld).then(pl.col("calibrated_lower", "calibrated_upper")))
    return Asked(table, replies, folder, not waiting, (*notes, *answers.notes))


def _usable_rows(saved: Calibration, dataset: str | None, arm: str | None) -> tuple[pl.DataFrame, list[str]]:
    """The saved answers of one dataset, from the arms that have enough known ones; and a note on each other."""
    rows = chosen(saved.answers, "dataset", dataset)
    if rows["dataset"].n_unique() > 1:
        raise InputError(
            f"Say with --dataset which domain the question is from. {nearest('', set(rows['dataset']))}"
        )
    if saved.pool and arm is not None:
        raise InputError("This calibration pools its arms. To ask one of them, save another without --pool.")
    rows = chosen(rows, "arm", arm)
    n_known = pl.col("question_id").filter(pl.col("truth").is_not_null()).n_unique()
    rows = rows.with_columns(n_known=n_known if saved.pool else n_known.over("arm"))
    enough = pl.col("n_known") >= known_needed(saved.level)
    if rows.filter(enough).is_empty():
        most = max(rows["n_known"], default=0)
        raise InputError(f"The calibration is too small: {shortfall(most, saved.level)}, and save it again.")
    notes = [
        f"{name} was not asked: too few known answers." for name in sorted(set(rows.filter(~enough)["arm"]))
    ]
    return rows.filter(enough).drop("n_known"), notes


def _new_question(text: str, stated: dict[str, Any], rows: pl.DataFrame) -> pl.DataFrame:
    if not text.strip():
        raise InputError("The question is blank. Write it in quotes after `harness ask`.")
    templates, template = set(rows["template"].drop_nulls()), stated.get("template", "")
    relied_on = template not in templates and not stated.keys() & {"kind", "unit"}
    if relied_on and get_close_matches(template, templates, cutoff=0.8):
        raise InputError(
            f"There is no template '{template}'. {nearest(template, templates)} "
            "For a new one, give --kind or --unit too."
        )
    same = rows.filter(question=text.strip())
    alike = (
        same if same.height else rows.filter(pl.col("template") == pl.lit(stated.get("template"), pl.String))
    )
    alike = alike.select(
        "kind", "unit", "template", pl.col("min").fill_null(-math.inf), pl.col("max").fill_null(math.inf)
    )
    terms = {column.name: column[0] for column in alike if column.n_unique() == 1}
    if any(name in stated and stated[name] != terms.get(name) for name in ("kind", "unit")):
        terms = {}
    if "kind" not in terms and "unit" not in stated and _seems_percent(text, rows):
        terms["kind"] = "percent"
    try:
        new = read_questions(pl.DataFrame([{"question": text} | terms | stated]), dataset=rows["dataset"][0])
    except InputError as error:  # its place, a table's row, means nothing here
        raise InputError(str(error).partition(": ")[2]) from None
    return new.with_columns(question_id=pl.lit(same["question_id"][0])) if same.height else new


def _seems_percent(text: str, rows: pl.DataFrame) -> bool:
    """Among percents alone, any word for one will do. Beside numbers, "share" may well be a share price."""
    numbers = rows.filter(kind="number")["question"]
    if numbers.is_empty():
        return bool(_PERCENT_WORDS.search(text))
    return bool(re.search(_ASKS_PERCENT, text)) and not numbers.str.contains(_ASKS_PERCENT).any()


def _refuse_uncovered(new: pl.DataFrame, known: pl.DataFrame, study: Study) -> None:
    dataset, kind = new["dataset"].item(), new["kind"].item()
    if kind not in known["kind"]:
        other = known["kind"][0]
        raise InputError(
            f"This question's kind is {kind}, and the calibration covers only the kind {other} in '{dataset}'. "
            f"If it is a {other}, add --kind {other}; if not, calibrate on known questions like it."
        )
    for arm in study.arms:
        own = known.filter(arm=arm.label)
        if own.height and not _prompts(new, study, arm.template) <= _prompts(own, study, arm.template):
            raise InputError(
                f"This question would get a prompt that no known question of {arm.label} in '{dataset}' had. "
                "Give --kind and --unit as for the known questions, or calibrate on questions like it."
            )


def _prompts(questions: pl.DataFrame, study: Study, override: str | None) -> set[str]:
    """The questions' prompts, apart from their own words. Naming the unit does not make another prompt."""
    templates = {
        dataset: {sort: _UNIT_FIELD.sub("", text) for sort, text in own.items()}
        for dataset, own in study.templates.items()
    }
    override = override and _UNIT_FIELD.sub("", override)
    return set(render(questions.with_columns(question=pl.lit("")), templates, override))


def _differences(new: pl.DataFrame, known: pl.DataFrame) -> list[str]:
    question = new.row(0, named=True)
    notes = []
    family = new.select("kind", "unit", "template")
    if question["template"] is not None and family.row(0) not in known.select(family.columns).rows():
        notes.append("No known question has this template and unit, so nothing was learnt about its offset.")
    units = set(known.filter(kind=question["kind"])["unit"])
    if question["kind"] != "percent" and question["unit"] not in units:
        asked = f"in {question['unit']}" if question["unit"] else "without --unit"
        notes.append(f"No known question was asked {asked}: is this one from the same domain?")
    return notes
