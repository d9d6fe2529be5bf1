"""Every triplet in a reply, each with its standing and its fault, if it has one."""

import re
from decimal import Decimal

from msgspec import Struct

from harness.answers.parse.forms import REACH, Form
from harness.answers.parse.reply import Reply, Standing
from harness.answers.parse.types import Reason
from harness.answers.parse.values import value_of

_LAST_LINE = re.compile(r"(?:[.N)]|M[^\n]*:)\n\(?\Z")


class Candidate(Struct):
    form: Form
    value: int  # its place in the shape
    standing: Standing
    numbers: list[Decimal]  # value, lower, upper; empty if they cannot be read
    fault: Reason | None


def find_candidates(reply: Reply) -> list[Candidate]:
    """The triplets that the reply asserts, in its order."""
    candidates: list[Candidate] = []
    floor, has_asked_form = 0, False
    for form in reply.forms:
        value = form.value or value_of(form, reply, floor)
        if value is not None:
            leads_up = 0 < form.start - value < REACH and "." not in reply.shape[value : form.start]
            candidate = _judge(value, form, value if leads_up else form.start, reply)
        elif form.is_labelled and candidates and reply.is_inside(candidates[-1].value, form):
            # A second interval for the same value rivals the first, unless the form asked for was given.
            candidate = _judge(candidates[-1].value, form, form.start, reply)
            if candidate.standing and not has_asked_form:
                candidate.standing = max(candidate.standing, min(candidates[-1].standing, Standing.STATED))
        else:
            continue
        if not _is_coincidence(candidate, reply):
            floor = max(form.end, candidate.value + 1)
            has_asked_form |= form.kind not in ("interval", "range") and candidate.standing >= Standing.STATED
            candidates += [candidate] if candidate.standing > Standing.EXAMPLE else []
    if candidates and _is_closing_line(candidates, reply):
        candidates[-1].standing = Standing.FINAL
    return candidates


def _judge(value: int, form: Form, start: int, reply: Reply) -> Candidate:
    """The candidate, whose standing depends on what comes before `start`."""
    numbers, standing = reply.numbers(value, form), reply.standing(start, form.end)
    if standing == Standing.MENTIONED and form.value and reply.before(start).rstrip("(").endswith((":", "=")):
        standing = Standing.LISTED
    if isinstance(numbers, Reason):
        return Candidate(form, value, standing, [], numbers)
    return Candidate(form, value, standing, numbers, _fault(numbers, value, form, reply))


def _fault(numbers: list[Decimal], value: int, form: Form, reply: Reply) -> Reason | None:
    centre, lower, upper = numbers
    if lower > upper:
        return Reason.REVERSED
    if not lower <= centre <= upper:
        if not form.is_labelled:
            return Reason.ORDER
        is_far = not float(lower) / 5 <= float(centre) <= float(upper) * 5
        if is_far and len({reply.amounts[at].unit for at in (value, *form.places)}) > 1:  # 18% (0.17-0.19)
            return Reason.MAGNITUDE
    if not reply.question.scale.holds(float(centre)):
        return Reason.SUPPORT
    return None if reply.levels.is_95(form.span) else Reason.LEVEL


def _is_coincidence(candidate: Candidate, reply: Reply) -> bool:
    """Whether these are numbers in prose, such as years, that only happen to have a form's shape."""
    form = candidate.form
    are_years = all(reply.amounts[at].may_be_year for at in (candidate.value, form.upper))
    is_faulty = candidate.fault not in (None, Reason.LEVEL)
    if form.is_labelled or candidate.standing > Standing.MENTIONED:
        return candidate.standing == Standing.LISTED and not form.is_labelled and are_years and is_faulty
    has_and = form.kind == "list" and reply.texts[form.upper - 1] == "and"  # "Regions had 30%, 22% and 35%"
    return are_years or is_faulty or (has_and and "V" not in reply.sentence_before(form.start))


def _is_closing_line(candidates: list[Candidate], reply: Reply) -> bool:
    """Whether the reply works in other forms, and then ends with the three numbers alone."""
    *earlier, last = candidates
    is_alone = _LAST_LINE.search(reply.before(last.form.start)) and len(reply.shape) - last.form.end <= 2
    has_rival = any(each.form.value and each.standing >= Standing.STATED for each in earlier)
    return bool(last.form.value and is_alone and not has_rival)
