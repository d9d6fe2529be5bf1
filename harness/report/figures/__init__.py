"""The report's figures."""

from harness.report.analysis import Analysis
from harness.report.figures import canvas, comparisons, forest, paper

_FIGURES = {
    "figure1_nll_sharpness": paper.accuracy_and_sharpness,
    "figure2_coverage": paper.coverage,
    "figure3_by_effort": paper.by_effort,
    "effects": comparisons.effects,
    "accuracy_against_cost": comparisons.accuracy_against_cost,
    "answers_against_truths": comparisons.answers_against_truths,
    "forest": forest.forest,
}


def draw_figures(analysis: Analysis, *, pdf: bool) -> dict[str, dict[str, bytes]]:
    """For each figure that applies, its name and its files by suffix."""
    suffixes = ["png", "svg", *["pdf"] * pdf]
    with canvas.style():
        return {
            name: {suffix: canvas.render(figure, suffix) for suffix in suffixes}
            for name, draw in _FIGURES.items()
            if (figure := draw(analysis))
        }
