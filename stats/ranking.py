"""Which arm is best by the interval score, and whether its lead is real."""

import math

import numpy as np
import polars as pl

from stats.paired import common_questions, compare, side_by_side, with_verdicts

_MOST_ROUNDS = 100


def rank_arms(questions: pl.DataFrame, *, seed: int = 0) -> pl.DataFrame:
    """One row per arm of `per_question`'s table, best first.

    `score` is the mean interval score, adjusted for the difficulty of the questions that the arm answered.
    `rank` is null for an arm that shares too few questions with the rest: under half as many as is usual.
    `common_score` and `common_mdre` are the plain mean score and the median relative error on the `common`
    questions that every ranked arm answered. The other columns are those of `compare`, from the leader to
    this arm. As the leader is picked by these same data, they are corrected for every possible pair.
    """
    arms = _overlaps(questions)
    linked = questions.join(arms.filter(pl.col("shared") > 0), on="arm", how="semi", maintain_order="left")
    usual = pl.col("shared").filter(pl.col("shared") > 0).median()
    arms = (
        arms.join(_adjusted_scores(linked), on="arm", how="left")
        .with_columns(ranked=pl.col("shared") >= usual / 2)
        .sort(~pl.col("ranked"), "score", "arm", nulls_last=True)
        .select("arm", "answered", "score", rank=pl.when("ranked").then(pl.int_range(1, pl.len() + 1)))
    )
    common = (
        common_questions(questions, arms.drop_nulls("rank")["arm"].to_list())
        .group_by("arm")
        .agg(
            common=pl.len(),
            common_score=pl.col("interval_score").mean(),
            common_mdre=pl.col("relative_error").median(),
        )
    )
    pairs = arms.select(before=pl.col("arm").first(), after="arm").slice(1)
    duels = compare(side_by_side(questions, pairs, "interval_score"), ["after"], seed=seed)
    duels = with_verdicts(duels, tests=math.comb(duels.height + 1, 2)).rename({"after": "arm"})
    return arms.join(common, on="arm", how="left", maintain_order="left").join(
        duels, on="arm", how="left", maintain_order="left"
    )


def _overlaps(questions: pl.DataFrame) -> pl.DataFrame:
    """How many questions each arm answered, and shares with the arm that overlaps the others most."""
    central = (
        questions.with_columns(others=pl.len().over("key") - 1)
        .group_by("arm")
        .agg(pl.col("others").sum(), pl.len())
        .sort("others", "len", "arm", descending=[True, True, False])
        .head(1)
    )
    keys = questions.join(central, on="arm", how="semi")["key"]
    return questions.group_by("arm").agg(answered=pl.len(), shared=pl.col("key").is_in(keys.implode()).sum())


def _adjusted_scores(questions: pl.DataFrame) -> pl.DataFrame:
    """Fits score = (the arm's level) * (the question's difficulty) by iterative proportional fitting.

    Difficulties average 1, so a level is the arm's expected mean over all questions. If every arm answered
    every question, it is the plain mean.
    """
    names = questions["arm"].unique().sort()
    if names.is_empty():
        return pl.DataFrame(schema={"arm": pl.String, "score": pl.Float64})
    arm, question = (questions[name].rank("dense").to_numpy().astype(np.intp) - 1 for name in ("arm", "key"))
    scores = questions["interval_score"].to_numpy()
    arm_totals, question_totals = np.bincount(arm, scores), np.bincount(question, scores)
    levels, tiny = np.ones(len(names)), np.finfo(float).tiny
    for _ in range(_MOST_ROUNDS):
        difficulty = question_totals / (np.bincount(question, levels[arm]) + tiny)
        previous = levels
        levels = arm_totals * difficulty.mean() / (np.bincount(arm, difficulty[question]) + tiny)
        if np.allclose(levels, previous, rtol=1e-8, atol=0):
            break
    return pl.DataFrame({"arm": names, "score": levels.round(12)})
