import shutil

import polars as pl
import pytest

from benchmarks.simulated_answers import SimulatedArm as Arm
from benchmarks.simulated_answers import simulate
from harness.answers.schema import Answers
from harness.report.write import write_report

pytestmark = pytest.mark.browser

ATTACK = "</script><img src=x onerror='window.hit=1'><script>window.hit=1</script><!--"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    table = simulate([Arm("fine", noise=0.1), Arm(ATTACK, noise=0.6, invalid=0.1)], 25, datasets=2)
    marked = pl.col("question_id") == "q7"
    table = table.with_columns(
        question=pl.when(marked).then(pl.lit(ATTACK)).otherwise("question"),
        text=pl.when(marked).then(pl.lit(f"needle {ATTACK}")).otherwise("text"),
    )
    answers = Answers(table, ATTACK, spec_text=ATTACK, notes=(ATTACK,))
    return write_report(answers, tmp_path_factory.mktemp("report")), table


@pytest.fixture
def page(report):
    """The open report. Afterwards, it must have made no request, raised no error and run no foreign script."""
    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=executable, args=quiet).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(report[0].as_uri())
        yield page
        assert [url for url in requests if not url.startswith("data:")] == [report[0].as_uri()]
        assert errors == []
        assert page.evaluate("[window.hit, document.querySelectorAll('img[src=x]').length]") == [None, 0]


def test_figures_load_and_tables_sort(page):
    assert page.inner_text("h1") == ATTACK
    widths = page.eval_on_selector_all("figure img", "images => images.map(image => image.naturalWidth)")
    assert len(widths) >= 4
    assert all(widths)
    arms = page.locator("#table-ranking tbody td:nth-child(2)")
    for expected in (["fine", ATTACK], [ATTACK, "fine"]):
        page.click("#table-ranking th:has-text('Interval score')")
        assert arms.all_inner_texts() == expected
    for width in (1280, 400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_evidence_pages_sorts_filters_and_opens(page, report):
    table = report[1]
    page.click("#next")
    assert page.inner_text("#position") == "21–40 of 50"
    page.click("#questions th:has-text('Truth')")
    assert float(page.inner_text("tr.question td:nth-child(3)")) == pytest.approx(
        table["truth"].min(), rel=1e-3
    )
    page.select_option("#dataset", "simulated-1")
    assert page.inner_text("#position") == "1–20 of 25"
    page.select_option("#cause", index=1)
    assert (
        page.locator("tr.question").count() == table.filter(dataset="simulated-1", outcome="declined").height
    )
    page.select_option("#cause", "")
    page.fill("#find", "NEEDLE")
    assert page.locator("tr.question td:first-child").all_inner_texts() == [ATTACK]
    page.click("tr.question button")
    page.click(".replies summary:has-text('fine')")
    assert page.inner_text(".replies details[open] pre") == f"needle {ATTACK}"
    assert page.locator(".replies details[open] .track i").count() == 3
    page.fill("#find", "nothing like this")
    assert page.inner_text("#position") == "No question matches"
