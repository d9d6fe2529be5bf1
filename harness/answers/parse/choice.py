"""Chooses the reply's answer among its candidates, or the reason that it has none."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import islice

from harness.answers.parse.amounts import EXACT, asked, in_asked_unit
from harness.answers.parse.candidates import Candidate, find_candidates
from harness.answers.parse.markup import CITED, plain_text
from harness.answers.parse.reply import Reply, Standing
from harness.answers.parse.tokens import tokenize
from harness.answers.parse.types import Reading, Reason, Scale
from harness.answers.parse.vocabulary import CONTEXT, GROUPS, INFERS, NEUTRAL

MOST_NUMBERS = 10_000  # runs of digits; a reply with more is a model stuck in a loop
_DIGITS = re.compile(r"\d+")

# What comes before a guess in a reply that also refuses or asks: nothing, or "I cannot..., but".
_GUESSES_ANYWAY = re.compile(r"\A\nr?\Z|[RA][^.\n]*B[wr]{0,6}\Z")
_OUTRIGHT = re.compile(r"\n[^wQ.\n]*+[.\n]*+")  # a first sentence that is about nothing but the question


def read_answer(text: str, scale: Scale) -> Reading:
    """Reads a reply that is free of thinking by the full grammar."""
    question, text = asked(scale), plain_text(text)
    if len(text) > MOST_NUMBERS and any(islice(_DIGITS.finditer(text), MOST_NUMBERS, None)):
        return Reason.TOO_MANY.reading()
    reply = Reply(tokenize(text, question), question)
    candidates = find_candidates(reply)
    best = _choose(candidates, reply, CITED in text) if candidates else _why_none(reply)
    return best.reading() if isinstance(best, Reason) else Reading("ok", None, *map(float, best.numbers))


def _choose(candidates: list[Candidate], reply: Reply, cites: bool) -> Candidate | Reason:
    """The candidate of the highest standing, unless a peer or an afterthought says otherwise."""
    candidates = _in_the_running(candidates, reply)
    top = max(each.standing for each in candidates)
    leaders = [each for each in candidates if each.standing == top]
    if not (sound := [each for each in leaders if each.fault is None]):
        return leaders[-1].fault or Reason.INCOMPLETE
    # Of restatements, take the form that was asked for, and then the least rounded.
    best = max(sound, key=lambda each: (each.form.value is not None, -sum(map(_step, each.numbers))))
    if percent := _as_percent(best, candidates, reply):
        return percent
    disputes = (_contradicts(each, best) for each in candidates if _is_rival(each, best, reply))
    if any(disputes) or any(_overrules(at, best, reply) for at in reply.free):
        return Reason.SEVERAL
    doubt = _why_not_offered(best, reply) if top == Standing.MENTIONED else None
    return doubt or (Reason.INCOMPLETE if _may_be_citation(best, reply, cites) else best)


def _in_the_running(candidates: list[Candidate], reply: Reply) -> list[Candidate]:
    """Without what a final answer replaces, and the asides to an answer: "If you meant...", "Men are at..."."""
    if any(each.standing == Standing.FINAL and each.value > reply.retraction for each in candidates):
        candidates = [each for each in candidates if each.value > reply.retraction]
    opening = _OUTRIGHT.match(reply.shape)

    def is_aside(each: Candidate) -> bool:
        lead = _lead(each, reply)
        is_next = opening and candidates[0].value < lead.start == opening.end() and not reply.retraction
        is_part = is_next and each.standing < Standing.FINAL and GROUPS.intersection(reply.texts[lead])
        return bool(is_part) or reply.texts[lead][:2] == ["if", "you"]

    has_answer = candidates[0].standing >= Standing.STATED and not is_aside(candidates[0])
    return [each for each in candidates if not (has_answer and is_aside(each))]


def _why_not_offered(mention: Candidate, reply: Reply) -> Reason | None:
    """Numbers given in passing are no answer if quoted in a refusal, or if they list three things."""
    lead = reply.sentence_before(mention.value)
    if "Q" in lead and "R" in reply.shape and "M" not in reply.shape:
        return Reason.REFUSED
    clause = lead.rpartition(",")[2]
    words = reply.texts[mention.value - len(clause) : mention.form.end + 2]
    lists = "Q" in clause or {"were", "gave", "respectively"}.intersection(words)
    return Reason.INCOMPLETE if lists and mention.form.kind == "list" and "V" not in lead else None


def _may_be_citation(candidate: Candidate, reply: Reply, cites: bool) -> bool:
    """`3% [2, 4]` may, unless claimed, labelled or alone. So may `13% [12, 14]` in a reply that cites."""
    form, lead = candidate.form, reply.sentence_before(candidate.form.start)
    is_alone = not lead.strip("(N") and (not cites or reply.shape.startswith(")\n", form.end))
    if is_alone or form.is_labelled or re.search("[MF:=]", lead):
        return False
    bracket = r"\[(?:[12]?\d[-,])+[12]?\d\]" if cites else r"\[(?:[1-9][-,])+[1-9]\]"
    return bool(re.search(bracket, "".join(reply.texts[form.start - 1 : form.end + 1])))


def _as_percent(best: Candidate, candidates: list[Candidate], reply: Reply) -> Candidate | None:
    """The restatement as 42% that shows 0.42 to have been a proportion."""
    if not reply.question.percent or not 0 < best.numbers[2] <= 1:
        return None
    scaled = [number.scaleb(2, EXACT) for number in best.numbers]
    return next((each for each in candidates if not each.fault and _agree(each.numbers, scaled)), None)


def _is_rival(other: Candidate, best: Candidate, reply: Reply) -> bool:
    """Whether a reader could take the other for the answer: a peer, an afterthought or another case."""
    is_corrected = other.value > reply.retraction > best.value
    is_put_forward = other.standing >= Standing.STATED or (other.form.value and other.fault is None)
    if other.standing == best.standing or is_corrected or (other.value > best.value and is_put_forward):
        return other is not best
    lead = _lead(other, reply)
    is_context = "Q" in reply.shape[lead] or CONTEXT.intersection(reply.texts[lead])
    are_cases = _is_one_case(best, reply) and _is_one_case(other, reply)
    are_paired = best.standing == Standing.LISTED and lead.start == _lead(best, reply).start
    is_doubted = not is_context and (are_paired or _may_be_aside(best, reply))
    return best.standing < Standing.FINAL and (is_doubted or are_cases)


def _lead(candidate: Candidate, reply: Reply) -> slice:
    """The candidate's sentence up to the candidate, or the heading that introduces it."""
    at = min(candidate.value, candidate.form.start)
    return slice(reply.sentence_start(at - 2 if reply.before(at).endswith(":\n") else at), at)


def _may_be_aside(candidate: Candidate, reply: Reply) -> bool:
    """Whether it is put forward weakly, and of a subject of its own: "I expect men to be at..."."""
    lead, form = _lead(candidate, reply), candidate.form
    claim = max(reply.shape.rfind("M", lead.start, lead.stop), lead.start)
    subject = {reply.texts[at] for at in range(claim, lead.stop) if reply.shape[at] == "w"} - NEUTRAL
    infers = reply.texts[claim].endswith(INFERS) and "V" not in reply.shape[lead] and not form.value
    is_part = form.kind == "range" and GROUPS.intersection(reply.texts[lead.start : form.end + 3])
    return bool((infers and subject) or is_part)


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
    is_firmer = is_value and not is_working and reply.standing(at, at + 1) > best.standing
    corrects = at > reply.retraction > best.value and reply.amounts[at].unit.measure
    if at == best.value or not (is_firmer or corrects):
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
