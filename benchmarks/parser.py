"""The reply parser: cost per reply, and growth on hostile text. Run as `python -m benchmarks.parser`."""

import sys
import time

from benchmarks.measure import measure, show
from harness.answers.parse import Scale, parse_reply

PERCENT = Scale("percent", "percent", 0, 100)
PARAGRAPH = (
    "The survey of 2017–2018 asked **5,856** adults aged 18 and over, and about 17% of them smoked at the "
    "time. Former smokers are commoner among older men, although the difference has narrowed since the "
    "first cycle ([source](https://example.org/tables/2018)). Weighting changes the figure only a little.\n\n"
)
PLAIN = {
    "bare triple": "41.5, 38.2, 44.9",
    "labelled triple": "value: 38, lower: 31, upper: 45",
    "JSON": '{"value": 38.2, "lower": 31, "upper": 45.5}',
    "value with interval": "40.2% (95% CI 37.9–42.6)",
}
OTHER = {
    "sentence": "About 40.2% (95% CI 37.9–42.6).",
    "Markdown fields": "- **Estimate:** 22.4%\n- **Lower bound:** 18.0%\n- **Upper bound:** 27.5%",
}
# Each is repeated to fill the text.
HOSTILE = [
    *"9 ,.-(*$<|\\\n_a[{\u0301²ﷺ",
    *("1,", "1 ", "1.", "1-", "1\n", "1e", "000,", "1=", "1+", "1±", "1%", "(1", "1(1)", "| 1 ", "a|b\n"),
    *(
        "<think>",
        "</think>",
        "<a",
        "](http://",
        "https://",
        "【",
        "~~a",
        "\\boxed{",
        "$1",
        "95% CI ",
        "per 1",
    ),
    *("2, 1, 3\n", "value: 2, lower: 1, upper: 3\n", "lower: 1 ", "2 (95% CI 1-3) ", "CI 1-3 ", "I say 2. "),
    *("2 a " * 30 + "CI 1-3. ", "|lower|upper|\n", "90% interval. 2, 1, 3\n", "- ", "1 million ", "a-"),
    *("[1, ", "which ", "ninety-", "Wait, 2% (1-3). ", "I expect men at 2 (1-3), "),
]


def cpu_s(text: str, times: int = 1) -> float:
    started = time.process_time()
    for _ in range(times):
        parse_reply(text, PERCENT)
    return (time.process_time() - started) / times


def import_ms() -> float:
    timed = "import harness.answers.parse; print(time.process_time() - started)"
    script = f"import time, msgspec; started = time.process_time(); {timed}"
    return 1000 * min(float(measure(sys.executable, "-c", script).output) for _ in range(5))


def show_growth(*sizes: int) -> None:
    """The worst hostile shapes, between two sizes that differ tenfold."""
    costs = {piece: [cpu_s(piece * (size // len(piece)) + "x") for size in sizes] for piece in HOSTILE}
    slowest = max(costs, key=lambda piece: costs[piece][1])
    show(f"slowest hostile text of {sizes[1]:,} characters: {slowest[:16]!r}", costs[slowest][1], "s")
    growth = {piece: large / small for piece, (small, large) in costs.items() if small > 0.002}
    steepest = max(growth, key=growth.__getitem__)
    show(f"steepest growth from {sizes[0]:,} characters: {steepest[:16]!r}", growth[steepest], "x", most=20)


def main() -> None:
    show("import, once msgspec is loaded", import_ms(), "ms", most=15)
    show("first reply that needs the grammar", 1000 * cpu_s(PARAGRAPH), "ms")
    for name, text in PLAIN.items():
        show(name, 1e6 * min(cpu_s(text, 50_000) for _ in range(3)), "us", most=3)
    for name, text in OTHER.items():
        show(name, 1e6 * cpu_s(text, 2000), "us")
    for paragraphs in (3, 30):
        text = PARAGRAPH * paragraphs + "41, 38, 44"
        show(f"prose of {len(text):,} characters, per KB", 1e6 * cpu_s(text, 100) / len(text), "ms", most=1)

    show_growth(1_900, 19_000)  # within the limit on numbers, so that all of the grammar runs
    show_growth(100_000, 1_000_000)


if __name__ == "__main__":
    main()
