"""Whole replies with their right readings. Both files of cases are model-written and model-labelled."""

import json
import re
from pathlib import Path

import pytest

from harness.answers.parse import Reason, Scale, parse_reply, without_thinking

HERE = Path(__file__).parent
PERCENT = Scale("percent", "percent", 0, 100)


def json_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def written_cases():
    text = (HERE / "replies.txt").read_text(encoding="utf-8")
    return re.findall(r"(?ms)^== ([^|\n]*?) ?\| ([^\n]+)\n(.*?)\n(?===|\Z)", text)


def triplet(reading):
    return reading.value, reading.lower, reading.upper


@pytest.mark.parametrize(
    "case", json_lines(HERE / "reference_cases.jsonl"), ids=lambda case: case["reply"][:40]
)
def test_reference_case(case):
    scale = PERCENT if case["kind"] == "percent" else Scale("number", case["unit"])
    reading = parse_reply(case["reply"], scale)
    assert reading.outcome == case["outcome"]
    assert triplet(reading) == (case.get("value"), case.get("lower"), case.get("upper"))


@pytest.mark.parametrize(("unit", "expected", "reply"), written_cases(), ids=lambda text: text[:40])
def test_written_case(unit, expected, reply):
    scale = PERCENT if unit == "%" else Scale("number", unit)
    for text in (reply, reply.replace("\n", "\r\n"), f"\n {reply} \n"):
        reading = parse_reply(text, scale)
        if expected[0].isalpha():
            assert reading == Reason(expected).reading()
        else:
            assert triplet(reading) == tuple(map(float, expected.split())), reading.reason


def test_real_replies_of_small_models(reference):
    replies = json_lines(reference / "replies" / "small_models.jsonl")
    expected = {
        5: (18.4, 18.35, 18.45),  # bounds worked out, then garbled in a summary
        44: (59.2, 58.2, 59.6),
        66: (14, 12, 16),  # among years and ages
        69: (2930, 2699, 3050),
        82: (35.8, 30.4, 40.3),  # formulas first, results later
        107: (195.4, -10.8, 205.4),
    }
    expected |= dict.fromkeys((52, 61, 80, 81, 93, 129, 134, 141, 148), (None, None, None))
    for line, numbers in expected.items():
        scale = PERCENT if "what percentage" in replies[line]["question"] else Scale("number")
        assert triplet(parse_reply(replies[line]["reply"], scale)) == numbers, line


@pytest.mark.parametrize("reply", ["140, 120, 160", "About 140% (95% CI 120-160)."])
def test_the_support_is_the_questions_own(reply):
    assert parse_reply(reply, PERCENT).reason == Reason.SUPPORT
    assert parse_reply(reply, Scale("percent", min=-100)).value == 140
    assert parse_reply(reply, Scale("percent", min=150)).reason == Reason.SUPPORT
    assert triplet(parse_reply(reply, Scale("percent", min=140, max=140))) == (140, 120, 160)


def test_commas_separate_where_only_the_parts_are_possible_values():
    assert triplet(parse_reply("330,305,355", Scale("number", "minutes", 0, 1440))) == (330, 305, 355)
    assert parse_reply("330,305,355", Scale("number", "minutes", 0)).outcome == "unreadable"


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (" 1 < 2 \n", " 1 < 2 \n"),
        ("<think>draft</think>\n\nanswer", "answer"),
        ("draft</think>answer", "answer"),
        ("<think>a</think>draft<Thinking>b</Thinking>answer", "answer"),
        ("answer<think>afterthought</think>", "answer"),
        ("answer <think>cut off", "answer"),
        ("<think>cut off", ""),
        ("<|channel|>analysis<|message|>draft<|end|><|channel|>final<|message|>answer", "answer"),
        ("analysisWe draft.assistantfinalanswer", "answer"),
        ("analysisWe are cut off", ""),
        ("analysis of the data", "analysis of the data"),
    ],
)
def test_drafts_in_thinking_are_never_the_answer(text, answer):
    assert without_thinking(text) == answer


def test_the_manual_lists_every_reason():
    page = (HERE.parents[1] / "docs" / "replies.md").read_text(encoding="utf-8")
    listed = re.findall(r"(?m)^\| (declined|unreadable) \| ([^|]+) \|", page)
    assert listed == [(reason.reading().outcome, reason.value) for reason in Reason]
