"""Simulated answers with heavy tails, bias by template, mixed scales and both kinds of question."""

import numpy as np
import polars as pl
from scipy.special import expit


def simulate(questions, *, datasets=1, arms=1, spread=0.5, rounded=False, seed=0):
    """Independent datasets of exchangeable questions; `spread` is how far subgroups differ, in logs."""
    rng = np.random.default_rng(seed)
    dataset, arm, question = np.indices((datasets, arms, questions))
    per_question = (datasets, 1, questions)
    template = np.broadcast_to(rng.integers(5, size=per_question), arm.shape)
    percent = template >= 3
    latent = np.array([0, 5, 12, -1, 0.5])[template] + spread * rng.standard_t(5, per_question)
    bias = rng.normal(0.1, 0.1, (datasets, arms, 5))[dataset, arm, template]
    guess = latent + bias + 0.15 * rng.standard_t(3, arm.shape)
    reach = 0.25 * rng.lognormal(0, 0.4, arm.shape)

    def natural(x):
        return (np.where(percent, 100 * expit(x), np.exp(x)).round(0 if rounded else 12)).ravel()

    return pl.DataFrame(
        {
            "dataset": dataset.ravel(),
            "arm": arm.ravel(),
            "question_id": question.ravel(),
            "template": template.ravel(),
            "value": natural(guess),
            "lower": natural(guess - reach),
            "upper": natural(guess + reach),
            "truth": natural(latent),
        }
    ).with_columns(
        dataset=pl.format("d{}", "dataset"),
        arm=pl.format("m{}", "arm"),
        model=pl.format("m{}", "arm"),
        question_id=pl.format("q{}", pl.col("question_id").cast(pl.String).str.zfill(4)),
        template=pl.format("t{}", "template"),
        kind=pl.when(pl.col("template") >= 3).then(pl.lit("percent")).otherwise(pl.lit("number")),
        min=0.0,
        max=pl.when(pl.col("template") >= 3).then(100.0),
    )


def hide(answers, question_ids):
    """The answers with the truths of these questions removed."""
    return answers.with_columns(truth=pl.when(~pl.col("question_id").is_in(list(question_ids))).then("truth"))


HOSTILE_TEXT = (
    'What? """\ninjected()\r injected */ } \u2028injected \x1b[2J \u202e 日本\n#include injected \\'
)
HOSTILE_IDS = [
    *("class", "real", "pm", "model", "draw", "lower", "target", "sum", "e", "normal", "new", "None"),
    *(
        "a-b",
        "a b",
        "a_b",
        "a_b_raw",
        "x__",
        "_x",
        "x_lupdf",
        "x_lpdf",
        "x_rng",
        "priors_model",
        "2024",
        "日本",
    ),
    *('"); print("hello', "x\ny", "long" * 100, "in", "pi", "std"),
]


def every_support():
    """Known answers, and new questions with hostile ids and text whose supports call for every family."""
    known = simulate(40).select("question_id", "value", "lower", "upper", "truth")
    supports = [
        (30, 0, 100),
        (3, 1, 9),
        (95, 0, 100),
        (5e8, 0, None),
        (500, -2000, None),
        (-40, None, 0),
        (3, None, 20),
        (-7e9, None, None),
        (2, 1.9, None),
        (-5e4, None, None),
    ] * 3
    new = pl.DataFrame(
        supports, dict.fromkeys(["value", "min", "max"], pl.Float64), orient="row"
    ).with_columns(
        question_id=pl.Series(HOSTILE_IDS),
        question=pl.format("{} {} {}", pl.int_range(pl.len()), pl.lit(HOSTILE_TEXT), pl.lit("\\")),
        unit=pl.lit(HOSTILE_TEXT),
        lower=pl.col("value") - 0.1 * pl.col("value").abs(),
        upper=pl.col("value") + 0.1 * pl.col("value").abs(),
    )
    return pl.concat([known, new], how="diagonal")
