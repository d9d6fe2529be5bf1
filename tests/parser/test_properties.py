"""Round trips through many formats, the shortcut against the grammar, and fuzzing. All are seeded."""

import decimal
import math
import random
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.answers.parse import Reason, Scale, parse_reply
from harness.answers.parse.choice import read_answer
from harness.answers.parse.plain import read_plain

PERCENT = Scale("percent", "percent", 0, 100)
UNITS = [
    None,
    "USD",
    "million USD",
    "thousand people",
    "kg/m²",
    "per 100,000",
    "1-5 stars",
    "K",
    "m",
    "(",
    "100",
]
SCALES = [PERCENT, Scale("percent"), Scale("number", min=0), *(Scale("number", unit) for unit in UNITS)]

FORMS = [
    "{v}, {l}, {u}",
    "**{v}; {l}; {u}**",
    "{v}\n{l}\n{u}",
    "[{v}, {l}, {u}]",
    "value: {v}, lower: {l}, upper: {u}",
    "- **Upper bound:** {u}\n- **Lower bound:** {l}\n- **Estimate:** {v}",
    "lower, value, upper: {l}, {v}, {u}",
    '{{"lower": "{l}", "estimate": "{v}", "upper": "{u}"}}',
    "<value>{v}</value><lower>{l}</lower><upper>{u}</upper>",
    "| Lower | Value | Upper |\n|---|---|---|\n| {l} | {v} | {u} |",
    "| Item | Figure |\n|---|---|\n| Value | {v} |\n| Lower | {l} |\n| Upper | {u} |",
    "{v} (95% CI {l}–{u})",
    "{v} (95% CI: {l} to {u})",
    "My estimate is {v}, and I am 95% sure that it lies between {l} and {u}.",
    "95% CI: [{l}, {u}]\nEstimate: {v}",
    "Final answer: {v}, {l}, {u}",
]
BEFORE = [
    "",
    "<think>Perhaps 10, 5, 15.</think>",
    "The 2017–2018 survey asked 5,856 adults aged 20-39.\n\n",
    "I don't have the data, so this is rough.\n\n",
    "A 2016 study reported 12 (95% CI 10–14) [1].\n\n",
]
AFTER = [
    "",
    "\n",
    "\n\nThis draws on 2015, 2016, 2017 and 2018.",
    "\n\nWould you like the top 5% or 10% too?",
]

# A scale, the range of the digits, their decimal places, and how to write a number.
STYLES = {
    "percent": (PERCENT, (0, 1000), 1, "{}%".format),
    "whole": (PERCENT, (0, 100), 0, str),
    "decimal comma": (PERCENT, (0, 1000), 1, lambda number: str(number).replace(".", ",")),
    "signed": (Scale("number"), (-9999, 9999), 2, lambda number: str(number).replace("-", "−")),
    "exponent": (Scale("number"), (1, 9999), 7, "{:e}".format),
    "dollars": (Scale("number", "USD"), (0, 10**8), 0, "${:,}".format),
    "thousands": (Scale("number", "USD"), (1, 9999), -2, lambda number: f"${number / 1000:f}k"),
    "billions": (Scale("number", "million people"), (1, 9999), 0, lambda number: f"{number / 1000} billion"),
    "swiss": (Scale("number", "CHF"), (0, 10**7), 0, lambda number: f"{number:,}".replace(",", "'")),
    "unit": (Scale("number", "kg/m²"), (100, 500), 1, "{} kg/m2".format),
}


@pytest.mark.parametrize("style", STYLES)
def test_a_triplet_survives_every_format(style):
    scale, ends, places, write = STYLES[style]
    rng = random.Random(style)
    for form in FORMS * 10:
        lower, value, upper = sorted(Decimal(rng.randint(*ends)).scaleb(-places) for _ in range(3))
        text = (
            rng.choice(BEFORE)
            + form.format(v=write(value), l=write(lower), u=write(upper))
            + rng.choice(AFTER)
        )
        reading = parse_reply(text, scale)
        assert (reading.value, reading.lower, reading.upper) == (float(value), float(lower), float(upper)), (
            text
        )


@pytest.mark.parametrize("form", FORMS)
def test_reversed_bounds_are_never_sorted(form):
    assert parse_reply(form.format(v=40, l=45, u=35), PERCENT).reason == Reason.REVERSED


@pytest.mark.parametrize("form", FORMS)
def test_two_different_answers_give_neither(form):
    text = form.format(v=30, l=25, u=35) + "\n\n" + form.format(v=22, l=18, u=27)
    assert parse_reply(text, PERCENT).outcome == "unreadable"


def test_the_shortcut_agrees_with_the_grammar():
    rng = random.Random(0)
    forms = ["{}, {}, {}", "**{}%, {}%, {}%**\n", "{}%, {}, {}*", "value: {}, lower: {}, upper: {}\n"]
    forms += ['{{"value":{},"lower":{},"upper":{}}}', '{{\n  "value": {},\n  "lower": {},\n  "upper": {}\n}}']
    forms += ["**Value: {}%\nLower: {}%\nupper: {}%**", "{} (95% CI {}-{})", "**{}% (95% CI: {}%–{}%)**"]
    forms += ["{}% (95% CI {} to {})", "{} (95% CI: {}–{})\n", "Value: {}, Lower: {}\nUpper: {}"]
    notable = [0, 1, 2.5, 5, 50, 90, 95, 97.5, 100, 1000, 2018, 100_000, 1_000_000]
    taken = 0
    for _ in range(4000):
        draws = [rng.choice([rng.choice(notable), 10 ** rng.uniform(-3, 7)]) for _ in range(3)]
        lower, value, upper = sorted(draw * rng.choice([1, 1, 1, -1]) for draw in draws)
        styles = rng.choices([".0f", ",.0f", ".1f", ",.2f", ".3f"], k=3)
        text = rng.choice(forms).format(*map(format, (value, lower, upper), styles))
        scale = rng.choice(SCALES)
        if quick := read_plain(text, scale):
            taken += 1
            assert quick == read_answer(text, scale), (text, scale)
    assert taken > 1000


def assert_well_formed(reading, scale):
    numbers = (reading.value, reading.lower, reading.upper)
    if reading.outcome == "ok":
        assert reading.reason is None and all(map(math.isfinite, numbers))
        assert reading.lower <= reading.upper and scale.holds(reading.value)
    else:
        assert reading == Reason(reading.reason).reading()


def test_mangled_replies_never_raise():
    pieces = [
        *"0123456789,.-–±%$()[]{}|:=*\\\n <>/^_'",
        "e99",
        "e-99",
        "9" * 24,
        "9" * 400,
        "٤٢",
        "²",
        "\ud800",
    ]
    pieces += [
        "000",
        " million",
        "k",
        "m",
        " per ",
        "×10^99",
        " or ",
        "95% CI ",
        "lower: ",
        "</think>",
        " in ",
    ]
    rng = random.Random(0)
    outcomes = set()
    for _ in range(3000):
        text = list(rng.choice(BEFORE) + rng.choice([*FORMS, "{v} ± {l}"]).format(v=42.5, l=35, u=50))
        for _ in range(rng.randint(1, 6)):
            at = rng.randrange(len(text) + 1)
            text[at : at + rng.randint(0, 2)] = [rng.choice(pieces)]
        scale = rng.choice(SCALES)
        reading = parse_reply("".join(text), scale)
        assert_well_formed(reading, scale)
        outcomes.add(reading.outcome)
    assert outcomes == {"ok", "declined", "unreadable"}


@given(st.text(), st.text())
def test_any_text_with_any_unit_never_raises(text, unit):
    scale = Scale("number", unit)
    for reply in (text, f"2 {text}, 1, 3 {unit}"):
        assert_well_formed(parse_reply(reply, scale), scale)


@pytest.mark.parametrize("huge", ["9" * 5000, "1e400", "1e" + "9" * 5000, "1" + ",000" * 2000, "1×10^400"])
@pytest.mark.parametrize(
    "form", ["{0}, 1, {0}", "value: 2, lower: 1, upper: {0}", "2 ± {0}", "2 (95% CI 1-{0})"]
)
def test_a_huge_number_is_not_read_in_part_or_as_infinity(form, huge):
    assert parse_reply(form.format(huge), Scale("number")).outcome == "unreadable"


def test_a_reply_stuck_in_a_loop_of_numbers_is_refused():
    assert parse_reply("It was 7 then. " * 9997 + "\n2, 1, 3", PERCENT).value == 2
    assert parse_reply("It was 7 then. " * 9998 + "\n2, 1, 3", PERCENT).reason == Reason.TOO_MANY


def test_the_callers_decimal_precision_changes_nothing():
    with decimal.localcontext(prec=2):
        assert parse_reply("$118.25k ± 1.5k", Scale("number", "USD")).lower == 116_750
