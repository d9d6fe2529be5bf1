"""Chooses the reply's answer among its candidates, or the reason that it has none."""

import re
from collections.abc import Sequence
from decimal import Decimal

from harness.answers.parse.amounts import EXACT, asked, in_asked_unit
from harness.answers.parse.candidates import Candidate, Reply, Standing, find_candidates
from harness.answers.parse.markup import plain_text
from harness.answers.parse.tokens import tokenize
from harness.answers.parse.types import Reading, Reason, Scale


def read_answer(text: str, scale: Scale) -> Reading:
    """Reads a reply that is free of thinking by the full grammar."""
    question = asked(scale)
    reply = Reply(tokenize(plain_text(text), question), question)
    candidates = [each for each in find_candidates(reply) if each.standing > Standing.EXAMPLE]
    chosen = _choose(candidates, reply) if candidates else _why_none(reply)
    if isinstance(chosen, Reason):
        return chosen.reading()
    value, lower, upper = map(float, chosen.numbers)
    return Reading("ok", None, value, lower, upper)


def _choose(candidates: list[Candidate], reply: Reply) -> Candidate | Reason:
    """The most firmly stated candidate, if nothing that rivals it says otherwise."""
    if _is_closing_line(candidates, reply):
        candidates[-1].standing = Standing.FINAL
    top = max(each.standing for each in candidates)
    leaders = [each for each in candidates if each.standing == top]
    sound = [each for each in leaders if each.fault is None]
    if not sound:
        return leaders[-1].fault or Reason.INCOMPLETE
    best = max(sound, key=lambda each: (each.form.value is not None, -sum(map(_step, each.numbers))))
    if reply.question.percent:  # 0.42 restated as 42% was a proportion
        scaled = [number.scaleb(2, EXACT) for number in best.numbers]
        restated = (each for each in candidates if not each.fault and _agree(each.numbers, scaled))
        if best.numbers[2] <= 1 and (percent := next(restated, None)):
            return percent
    for other in candidates:
        afterthought = other.start > best.start and (
            other.standing >= Standing.STATED or other.form.kind == "list"
        )
        if (other.standing == top or afterthought) and _contradicts(other, best):
            return Reason.SEVERAL
    if any(_overrules(at, best, reply) for at in reply.named):
        return Reason.SEVERAL
    quoted = "Q" in reply.shape[reply.sentence_start(best.start) : best.start]
    if top == Standing.MENTIONED and quoted and re.search("[RA]", reply.shape):
        return Reason.REFUSED
    return best


def _is_closing_line(candidates: list[Candidate], reply: Reply) -> bool:
    """Whether the reply works in other forms, and then ends with the three numbers alone."""
    *earlier, last = candidates
    alone = (
        re.search(r"(?:[.N)]|M[^\n]*:)\n\(?\Z", reply.before(last.start))
        and len(reply.shape) - last.form.end <= 2
    )
    lists = (each.form.value is not None and each.standing >= Standing.STATED for each in earlier)
    return bool(alone) and last.form.value is not None and not any(lists)


def _contradicts(other: Candidate, best: Candidate) -> bool:
    """The same answer rounded, in another unit or at another level is no contradiction."""
    if other.fault == Reason.UNIT:
        return False
    if other.fault == Reason.LEVEL:
        return not _agree(other.numbers[:1], best.numbers[:1])
    if other.fault == Reason.ORDER:
        return not _agree(sorted(other.numbers), sorted(best.numbers))
    return not _agree(other.numbers, best.numbers)


def _overrules(at: int, best: Candidate, reply: Reply) -> bool:
    """Whether another value, with no interval, is put forward more firmly than the best candidate."""
    standing = reply.standing(at, at + 1)
    if standing <= best.standing or (
        at < best.start and standing < Standing.FINAL and best.form.value is not None
    ):
        return False
    numbers = in_asked_unit([reply.tokens.amounts[at]], reply.question)
    own = best.start <= at < best.form.end
    return not own and not isinstance(numbers, Reason) and not _agree(numbers, best.numbers[:1])


def _agree(ours: Sequence[Decimal], theirs: Sequence[Decimal]) -> bool:
    """Whether each pair is equal once rounded as the coarser of the two is."""
    return len(ours) == len(theirs) and all(
        float(EXACT.subtract(one, other).copy_abs()) <= max(_step(one), _step(other)) / 2
        for one, other in zip(ours, theirs, strict=True)
    )


def _step(number: Decimal) -> float:
    """The place that a number is rounded to: 0.1 for 41.0, 1 for 40 and 1,000 for 118,000."""
    written = int(number.as_tuple().exponent)
    if written < 0:
        return 10.0**written
    return 10.0 ** max(min(int(number.normalize(EXACT).as_tuple().exponent), number.adjusted() - 2), written)


def _why_none(reply: Reply) -> Reason:
    """A reply that tries to estimate is unreadable; one that does not has declined."""
    shape = reply.shape
    guesses = [
        at
        for at, amount in reply.tokens.amounts.items()
        if not amount.may_be_year and reply.standing(at, at + 1) > Standing.EXAMPLE
    ]
    if re.search(r"[RA?]", shape):
        if any(
            at in reply.named
            or re.search(r"[RA][^.\n]*Bw{0,6}r?\Z", reply.before(at))
            or reply.opens_line(at)
            for at in guesses
        ):
            return Reason.INCOMPLETE
        return Reason.ASKED if re.search("[A?]", shape) else Reason.REFUSED
    return Reason.INCOMPLETE if guesses or shape.count("w") < 2 else Reason.NO_ESTIMATE
