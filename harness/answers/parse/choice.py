"""Chooses the reply's answer among its candidates, or the reason that it has none."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import islice

from harness.answers.parse.amounts import EXACT, asked, in_asked_unit
from harness.answers.parse.candidates import Candidate, find_candidates
from harness.answers.parse.markup import plain_text
from harness.answers.parse.reply import Reply, Standing
from harness.answers.parse.tokens import tokenize
from harness.answers.parse.types import Reading, Reason, Scale

MOST_NUMBERS = 10_000  # runs of digits; a reply with more is a model stuck in a loop
_DIGITS = re.compile(r"\d+")

# What comes before a guess in a reply that also refuses or asks: nothing, or "I cannot..., but".
_GUESSES_ANYWAY = re.compile(r"\A\nr?\Z|[RA][^.\n]*B[wr]{0,6}\Z")


def read_answer(text: str, scale: Scale) -> Reading:
    """Reads a reply that is free of thinking by the full grammar."""
    question, text = asked(scale), plain_text(text)
    if any(islice(_DIGITS.finditer(text), MOST_NUMBERS, None)):
        return Reason.TOO_MANY.reading()
    reply = Reply(tokenize(text, question), question)
    candidates = find_candidates(reply)
    chosen = _choose(candidates, reply) if candidates else _why_none(reply)
    if isinstance(chosen, Reason):
        return chosen.reading()
    value, lower, upper = map(float, chosen.numbers)
    return Reading("ok", None, value, lower, upper)


def _choose(candidates: list[Candidate], reply: Reply) -> Candidate | Reason:
    """The candidate of the highest standing, unless a peer or an afterthought says otherwise."""
    if candidates[0].standing >= Standing.STATED and not _is_offer(candidates[0], reply):
        candidates = [each for each in candidates if not _is_offer(each, reply)]
    top = max(each.standing for each in candidates)
    leaders = [each for each in candidates if each.standing == top]
    sound = [each for each in leaders if each.fault is None]
    if not sound:
        return leaders[-1].fault or Reason.INCOMPLETE
    # Of restatements, take the form that was asked for, and then the least rounded.
    best = max(sound, key=lambda each: (each.form.value is not None, -sum(map(_step, each.numbers))))
    if percent := _as_percent(best, candidates, reply):
        return percent
    rivals = leaders + [each for each in candidates if each.value > best.value and _is_afterthought(each)]
    if top < Standing.FINAL and _is_one_case(best, reply):
        rivals += [each for each in candidates if _is_one_case(each, reply)]
    is_contradicted = any(_contradicts(each, best) for each in rivals if each is not best)
    if is_contradicted or any(_overrules(at, best, reply) for at in reply.free):
        return Reason.SEVERAL
    is_quoted = top == Standing.MENTIONED and "Q" in reply.sentence_before(best.value)
    return Reason.REFUSED if is_quoted and "R" in reply.shape and "M" not in reply.shape else best


def _as_percent(best: Candidate, candidates: list[Candidate], reply: Reply) -> Candidate | None:
    """The restatement as 42% that shows 0.42 to have been a proportion."""
    if not reply.question.percent or not 0 < best.numbers[2] <= 1:
        return None
    scaled = [number.scaleb(2, EXACT) for number in best.numbers]
    return next((each for each in candidates if not each.fault and _agree(each.numbers, scaled)), None)


def _is_afterthought(later: Candidate) -> bool:
    return later.standing >= Standing.STATED or (later.form.value is not None and later.fault is None)


def _lead(candidate: Candidate, reply: Reply) -> slice:
    """The candidate's sentence up to the candidate, or the heading that introduces it."""
    at = min(candidate.value, candidate.form.start)
    return slice(reply.sentence_start(at - 2 if reply.before(at).endswith(":\n") else at), at)


def _is_offer(candidate: Candidate, reply: Reply) -> bool:
    """Whether the candidate answers another question: "If you meant..."."""
    return reply.texts[_lead(candidate, reply)][:2] == ["if", "you"]


def _is_one_case(candidate: Candidate, reply: Reply) -> bool:
    """Whether the candidate answers for one group or on one condition: "For men, ..." or "Women: ..."."""
    lead = _lead(candidate, reply)
    shape, first_word = reply.shape[lead], reply.texts[lead.start]
    return "Q" not in shape and (first_word in ("for", "among", "if") or shape.rstrip() == "w:")


def _contradicts(other: Candidate, best: Candidate) -> bool:
    """The same answer rounded, reordered, in another unit or at another level is no contradiction."""
    match other.fault:
        case Reason.UNIT:
            return False
        case Reason.LEVEL:
            return not _agree(other.numbers[:1], best.numbers[:1])
        case Reason.ORDER:
            return not _agree(sorted(other.numbers), sorted(best.numbers))
    return not _agree(other.numbers, best.numbers)


def _overrules(at: int, best: Candidate, reply: Reply) -> bool:
    """Whether this is another value, with no interval, that is put forward more firmly than the best."""
    is_value = at in reply.named or reply.shape[at - 1 : at + 2] in ("\nN\n", "\nN.")
    is_working = at < best.value and best.standing > Standing.MENTIONED
    if at == best.value or not is_value or is_working or reply.standing(at, at + 1) <= best.standing:
        return False
    numbers = in_asked_unit([reply.amounts[at]], reply.question)
    return not isinstance(numbers, Reason) and not _agree(numbers, best.numbers[:1])


def _agree(ours: Sequence[Decimal], theirs: Sequence[Decimal]) -> bool:
    """Whether each pair is equal once rounded as the coarser of the two is."""
    return len(ours) == len(theirs) and all(
        float(EXACT.subtract(one, other).copy_abs()) <= max(_step(one), _step(other)) / 2
        for one, other in zip(ours, theirs, strict=True)
    )


def _step(number: Decimal) -> float:
    """The place that a number is rounded to: 0.1 for 41.0, 1 for 40 and 1,000 for 118,000."""
    written = int(number.as_tuple().exponent)
    last_nonzero = int(number.normalize(EXACT).as_tuple().exponent)
    return 10.0 ** (written if written < 0 else max(written, min(last_nonzero, number.adjusted() - 2)))


def _why_none(reply: Reply) -> Reason:
    """A reply that tries to estimate is unreadable; one that does not has declined."""
    shape = reply.shape
    amounts = (at for at, amount in reply.amounts.items() if not amount.may_be_year)
    guesses = (at for at in amounts if reply.standing(at, at + 1))
    if not re.search("[RA?]", shape):
        return Reason.INCOMPLETE if any(guesses) or shape.count("w") < 2 else Reason.NO_ESTIMATE
    if any(at in reply.named or _GUESSES_ANYWAY.search(reply.before(at)) for at in guesses):
        return Reason.INCOMPLETE
    return Reason.ASKED if re.search("[A?]", shape) else Reason.REFUSED
