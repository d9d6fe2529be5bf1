"""Finds the value that an interval belongs to."""

import re

from harness.answers.parse.forms import REACH, Form
from harness.answers.parse.reply import Reply

# These match what comes before an interval...
_TOUCHING = re.compile(r"Nw{0,4}[,(:-]{0,2}\Z")
_BRACKETED = re.compile(r"(?<!Q)Nw{0,4}\(\Z")
_NEAR = re.compile(r"N(?:\n?|w{0,4}[,(]{1,2}[wMB]{0,4})\Z")
_TWO_VALUES = re.compile(r"(?<=\nV:)N\nV:N\n\Z")  # such as a mean and a median
_LABEL = re.compile(r"V[S():=]+\Z")
# ...and these what comes after it.
_CLAUSE_ENDS = re.compile(r"w{0,3}\)|S?[\n.,(]")
_FOLLOWING = re.compile(r"[^NQ\n.]{0,8}[.\n]{0,2}[^NQw]{0,6}N(?![(,]{0,2}[C±]|\(N[-,])")


def value_of(form: Form, reply: Reply, floor: int) -> int | None:
    """The value's place, no earlier than `floor`. None if there is no value, or more than one in the running."""
    first = _place(_TWO_VALUES, form, reply, floor)
    if first is not None and reply.amounts[first] != reply.amounts[form.start - 2]:
        return None
    touching = _place(_TOUCHING, form, reply, floor)
    if touching and reply.shape.endswith("N-", 0, touching) and reply.is_inside(touching - 2, form):
        return None  # the value is itself a range
    if touching is not None and _is_set_apart(touching, form, reply):
        return touching
    if form.kind == "range":
        is_attached = reply.shape[form.start] in "(±"
        near = touching if is_attached and touching else _place(_NEAR, form, reply, floor)
        fits = near is not None and reply.is_inside(near, form) and _CLAUSE_ENDS.match(reply.shape, form.end)
        return near if fits else None

    earlier = [at for at in range(max(floor, form.start - 2 * REACH), form.start) if at in reply.free]
    if (field := _field(form, reply, earlier)) is not None:
        return field
    inside = [at for at in earlier if _is_marked_alike(at, form, reply) and reply.is_inside(at, form)]
    if beside := _likeliest([at for at in inside if at >= reply.sentence_start(form.start)], reply):
        return _one_of(beside, form, reply)
    if (following := _FOLLOWING.match(reply.shape, form.end)) and following.end() - 1 in reply.named:
        return following.end() - 1
    if touching is not None and reply.amounts[touching].unit.measure:
        return touching
    further = [at for at in _likeliest(inside, reply) if not reply.amounts[at].may_be_year]
    return _one_of(further, form, reply) if further else None


def _place(pattern: re.Pattern[str], form: Form, reply: Reply, floor: int) -> int | None:
    """The place of the amount with which the pattern starts, if it leads up to the form."""
    match = pattern.search(reply.before(form.start))
    return at if match and (at := form.start - len(match[0])) >= floor else None


def _is_set_apart(at: int, form: Form, reply: Reply) -> bool:
    """Whether the amount is named or opens its line. A mere range must also follow it at once."""
    between = reply.shape[at + 1 : form.start + 1]
    is_joined = form.is_labelled or not re.fullmatch("w+[rN]", between)
    return is_joined and not reply.amounts[at].may_be_year and (at in reply.named or reply.opens_line(at))


def _is_marked_alike(at: int, form: Form, reply: Reply) -> bool:
    """False for the 40 of "40 countries" where the bounds are percentages or sums of money."""
    unit = reply.amounts[form.upper].unit
    needs_mark = (unit.measure == "percent" or unit.is_money) and reply.shape[at + 1] == "w"
    return not needs_mark or reply.amounts[at].unit.measure is not None


def _field(form: Form, reply: Reply, earlier: list[int]) -> int | None:
    """A labelled value between the bounds, or within a line before them."""
    if between := reply.named.intersection(form.span):
        return min(between)
    last = max(reply.named.intersection(earlier), default=None)
    if last is None or reply.shape.count("\n", last, form.start) > 1:
        return None
    is_nearest_field = last == earlier[-1] and _LABEL.search(reply.before(last))
    is_passed = last < reply.sentence_start(form.start) <= earlier[-1] and not reply.is_inside(last, form)
    return last if (reply.opens_line(last) and not is_passed) or is_nearest_field else None


def _likeliest(places: list[int], reply: Reply) -> list[int]:
    """An amount that is named or has a unit outweighs a bare number, which outweighs a possible year."""
    marked = [at for at in places if at in reply.named or reply.amounts[at].unit.measure]
    return marked or [at for at in places if not reply.amounts[at].may_be_year] or places


def _one_of(places: list[int], form: Form, reply: Reply) -> int | None:
    """Among amounts that lie inside the interval, the one that the wording singles out."""
    last = places[-1]
    if last in reply.named or _place(_BRACKETED, form, reply, last) == last:
        return last
    named = max(reply.named.intersection(places), default=None)
    if named is not None and named >= reply.sentence_start(last) and "Q" in reply.shape[named:last]:
        return named  # "I estimate 40%, up from 36%"
    return last if len({reply.amounts[at].numeral for at in places}) == 1 else None
