"""Whether intervals cover less often than they claim, beyond chance."""

import numpy as np
import polars as pl
from scipy.special import bdtr

from stats.metrics import STATED_LEVEL
from stats.paired import ALPHA
from stats.rank_tests import holm


def with_overconfidence(arms: pl.DataFrame) -> pl.DataFrame:
    """Given each arm's `coverage` and number of `questions`, adds `coverage_p_holm` and `overconfident`.

    The test is the one-sided binomial, P(Binomial(n, 0.95) <= the questions covered), Holm-corrected over
    the arms. n counts questions, as repeats add little. Covering 15 of 20 gives p = 0.0026.
    """
    questions = arms["questions"].fill_null(0).cast(pl.Int64).to_numpy()
    hits = np.ceil(np.round(arms["coverage"].fill_null(0).to_numpy() * questions, 6))
    return arms.with_columns(coverage_p_holm=holm(bdtr(hits, questions, STATED_LEVEL))).with_columns(
        overconfident=pl.col("coverage_p_holm") < ALPHA
    )
