import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from stats.rank_tests import friedman, holm, kruskal_wallis, mann_whitney, spearman, wilcoxon


@pytest.fixture(params=[0, 9], ids=["ties", "no ties"])
def draw(request):
    random = np.random.default_rng(1)
    return lambda *shape: np.round(random.normal(0.6, 2, shape), request.param)


def array(*values):
    return np.array(values, dtype=float)


def test_the_worked_examples():
    assert wilcoxon(array(1, 2, 3, 4, -5)) == pytest.approx((10, 0.625, 1 / 3))
    assert mann_whitney(array(3, 4, 5), array(1, 2, 3.5))[::2] == pytest.approx((1, -7 / 9))
    assert kruskal_wallis([array(1, 2), array(3, 4), array(5, 6)])[::2] == pytest.approx((32 / 7, 32 / 35))
    assert friedman(np.tile(array(1, 2, 3), (4, 1)))[::2] == pytest.approx((8, 1))
    assert spearman(array(1, 2, 3, 4), array(1, 3, 2, 4)) == pytest.approx((0.8, 0.2, 0.8))
    assert holm(array(0.01, 0.04, 0.03)) == pytest.approx([0.03, 0.06, 0.06])


@pytest.mark.parametrize("n", [8, 200])
def test_wilcoxon_agrees_with_scipy(draw, n):
    differences = draw(n)
    assert wilcoxon(differences).p == pytest.approx(stats.wilcoxon(differences).pvalue)


def test_wilcoxon_is_exact_at_fifty():
    differences = np.random.default_rng(2).normal(0.5, 1, 50)
    assert wilcoxon(differences).p == pytest.approx(stats.wilcoxon(differences, method="exact").pvalue)


def test_mann_whitney_agrees_with_scipy(draw):
    first, second = draw(30), draw(45) + 1
    assert mann_whitney(first, second)[:2] == pytest.approx(tuple(stats.mannwhitneyu(second, first)))


def test_kruskal_wallis_agrees_with_scipy(draw):
    samples = [draw(20), draw(31) + 1, np.append(draw(12), [np.inf, np.inf])]
    assert kruskal_wallis(samples)[:2] == pytest.approx(tuple(stats.kruskal(*samples)))


def test_friedman_agrees_with_scipy(draw):
    blocks = draw(25, 4) + array(0, 0, 1, 1)
    assert friedman(blocks)[:2] == pytest.approx(tuple(stats.friedmanchisquare(*blocks.T)))


def test_spearman_agrees_with_scipy(draw):
    x = draw(40)
    y = draw(40) - x / 3
    assert spearman(x, y)[:2] == pytest.approx(tuple(stats.spearmanr(x, y)))


def test_holm_agrees_with_statsmodels():
    p = np.random.default_rng(3).random(12) ** 4
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])
    assert holm(p, 20) == pytest.approx(multipletests([*p, *[1] * 8], method="holm")[1][:12])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n", [0, 1, 6])
def test_samples_without_any_difference_give_p_1(n):
    same = np.zeros(n)
    results = (
        wilcoxon(same),
        mann_whitney(same, same),
        kruskal_wallis([same, same]),
        friedman(np.zeros((n, 3))),
        spearman(same, same),
    )
    assert {result.p for result in results} == {1}
