"""Plain text to a shape: a string with one letter for each token, which the grammar's patterns match.

"My estimate is 11%, with a 95% interval of 8% to 15%." has the shape `MVN,CN-N.`

    N  an amount             V  names the value       F  announces the final answer
    S  a unit on its own     L  the lower bound       M  claims what follows as the model's own
    x  no usable number      U  the upper bound       Q  credits it to a source or a first draft
    w  any other word        C  the interval          E  offers it as an example
    *  arithmetic            r  a range of some sort  R  refuses, or asks for more
    -  a dash, or "to"       ,  a comma, or "and"     B  "but", which ends a refusal

Brackets, line breaks and `: = ± / . ?` stand for themselves. Filler words leave no token.
"""

import re

from msgspec import Struct

from harness.answers.parse.amounts import AMOUNT, Amount, Asked, read_amount
from harness.answers.parse.numerals import with_lists_spaced
from harness.answers.parse.units import MEASURE, POWER

_PERCENT = r"\d\d(?:\.\d{1,2})? ?(?:%|percent)"
_SORT = (
    r"(?:confidence|credible|credibility|uncertainty|prediction|plausible|probability|subjective|bayesian)"
)
_INTERVAL = rf"(?:{_SORT}[ -]?){{0,2}}(?:intervals?|ci|cri|c\.i\.|ui|hdi|margin of error|moe)|{_SORT} (?:range|bounds|limits)"
_LEVEL_AFTER = r"(?: ?\((?:at )?\d\d ?%?\)| ?(?:at )?[5-9]\d%?(?= *[:=(\[]| +\d| (?:low|upp|high|level)))?"
_END = r"(?:[ -]?(?:bound(?:ary)?|limit|end|estimate|value))?"
_TAIL = r"(?: ?\(?\d{1,2}(?:\.5)?(?:%|th)?(?: percentile| quantile| ci)?\)?(?= *[:=]))?"
_PERCENTILE = r"(?:{0})(?:th|st|%)? (?:percentile|quantile)|[pq](?:{0})(?= *[:=])"

# The first pattern to match at the start of a word or number wins.
_STARTING_WITH_A_DIGIT = {
    "L": _PERCENTILE.format(r"2\.5|5|10|25") + r"|2\.5%(?= *:)",
    "V": _PERCENTILE.format("50") + r"|50%(?= *:)",
    "U": _PERCENTILE.format(r"97\.5|95|90|75") + r"|97\.5%(?= *:)",
    "C": rf"{_PERCENT}[ -]{{0,2}}(?:{_INTERVAL}|{_SORT}|sure|certain(?:ty)?|confident|chance|level|range|bounds)"
    rf"|(?:80|9[059])(?:%(?= *:)| ?ci|%(?<!: ...)(?= (?:lower|upper)))",
    "w": r"\d{1,3}(?:(?:-| to )\d{1,3})?[ -](?:years?[ -]olds?|(?:point |star )?scale)|\d\d\+(?!\d)",
}
_WORDS = {
    "F": r"(?:final|revised|corrected|updated)(?: best| point)?(?= (?:estimate|value|guess))|(?:final )?answer(?= *(?:[:=\n]|is))"
    r"|final(?: answer| result| numbers| response|(?= *:))|correction|bottom line",
    "M": r"(?:i|we)(?:'d|'ll| would| will)?(?: \w+ly)? (?:estimate|say|put|guess|go with|expect|think|settle|believe)"
    r"|(?:my|our)(?=(?: \S{1,12}){0,2} (?:estimate|guess|answer|interval|ci|range))|(?:best|rough)(?= (?:estimate|guess))"
    r"|therefore|thus|in summary|conclusion|actually|wait|instead|on reflection|widen(?:ed|ing)?|adjust(?:ed|ing)",
    "R": r"(?:can't|cannot|can not|unable to|not able to|won't|(?:do not|don't) (?:have|know)|not possible|impossible)"
    r"|sorry|decline to|(?:not enough|insufficient|no reliable) (?:data|information)|could(?: not|n't) find",
    "A": r"please (?:provide|specify|clarify|tell|share|confirm)|clarif(?:y|ication)|i(?:'d| would)? need",
    "E": r"e\.g\.?|for (?:example|instance)|example|such as|(?:something|looks?|format|formatted) like|hypothetical(?:ly)?|placeholders?",
    "Q": r"according to|report(?:s|ed)|found|published|recall|for (?:reference|context|comparison)"
    r"|initial(?:ly)?|baseline|naive|first (?:guess|pass)|than|versus|vs\.?|compared|(?:up|down) from",
    "B": r"but|however|so|still|though",
    "C": rf"confidence(?: level)? *[:=] *(?:0?\.\d\d?|\d\d%?)(?![\d.]| ?-)|level *[:=] *(?:0?\.[89]\d?|[89]\d%?)(?![\d.])"
    rf"|(?:{_INTERVAL}|bounds(?= *:)){_LEVEL_AFTER}|sd|se|sem|standard (?:deviation|error)|iqr|interquartile range",
    "L": rf"(?:lower|low|lo|lb(?= *[:=])|min(?:imum)?|lcl){_END}{_TAIL}|[pq](?:2\.5|0?\.?025|0?5|10|25)(?= *[:=])",
    "U": rf"(?:upper|high|hi|ub|max(?:imum)?|ucl){_END}{_TAIL}|[pq](?:97\.5|0?\.?975|95|90|75)(?= *[:=])",
    "V": r"(?:(?:point|central|estimated)[ -]?)?(?:value|estimated?|guess)|most likely(?: value)?|p50"
    r"|(?:mean|median|average|central|point|best|mid|percentage|percent|prevalence|result|est)(?= *[:=,)])",
    "r": r"between|from|range|within",
    "-": r"to|through",
    ",": r"and",
    "*": r"or(?= +(?:about )?[-$]?\d)|x(?= \d)|sqrt",
    "x": r"nan|null|none|n/a|inf(?:inity)?",
    "w": r"(?:aged|ages|age group|top|bottom|n ?=) ?\d[\d,]{0,9}(?<!,)(?: ?(?:-|to) ?\d{1,3})?"
    r"|scale (?:of |from )?\d{1,2}(?:-| to )\d{1,3}",
    "S": rf"in (?:{POWER}(?! of (?!dollars|usd))|{MEASURE}(?= *[:)]))|(?<=\()(?:{POWER}|{MEASURE})(?= ?[a-z]{{0,8}}\))"
    rf"|(?<=[)\]] )(?:{POWER}|{MEASURE})",
    "": r"the|an?|is|are|was|be|of|at|with|about|around|approx(?:imately|\.)?|roughly|near(?:ly)?|would|i\.e\.?|json|u\.s\.",
}
_SIGNS = {
    "x": r"[<>≤≥] ?\d[\d.]*+|\d[\d.]*+(?:e[-+]?\d++|[a-z]++)?(?<!\.)|\d[\d.]*+",
    "w": r"[^\W\d_][^\W_]*+(?:'[a-z]++|-(?!\d{1,3}[.%])\w++|\.\d++|\^-?\d++)*+",
    "\n": r"\n\s*+",
    ".": r"[.!]",
    ",": r"[,;|]",
    "(": r"[(\[]",
    ")": r"[)\]]",
    "*": r"[+×÷^]",
    "-": r"--(?= )|-",
    **{sign: re.escape(sign) for sign in ":=±/?"},
}
_KINDS = [*_STARTING_WITH_A_DIGIT, *_WORDS, *_SIGNS]


def _any_of(patterns: dict[str, str], first: int) -> str:
    # An empty group after each pattern tells which one matched.
    return "|".join(f"(?:{each})(?P<k{index}>)" for index, each in enumerate(patterns.values(), first))


_TOKEN = re.compile(
    rf" *+(?:(?=\d)(?:{_any_of(_STARTING_WITH_A_DIGIT, 0)})(?![a-z])"
    rf"|(?=[-+$€£¥₹.\d]|[a-z]{{1,3}}[ $]?\d|[a-z]{{1,2}}\$){AMOUNT}(?P<N>)"
    rf"|(?=[a-z])(?:{_any_of(_WORDS, len(_STARTING_WITH_A_DIGIT))})(?![a-z'])"
    rf"|{_any_of(_SIGNS, len(_STARTING_WITH_A_DIGIT) + len(_WORDS))})"
)
_KIND_OF_GROUP = {f"k{index}": kind for index, kind in enumerate(_KINDS)} | {"N": "N"}

# Working that a result replaces (`18.4 - 0.5 =`), and a unit's or a label's asides.
_TERM = r"\({0,3}[NwV]\){0,3}"
_WORKING = re.compile(rf"(?:{_TERM}(?:[-*/]{{1,2}}{_TERM}){{1,8}}|N)=(?=N|\({{1,3}}N[-*/])|(?<=,),")


class Tokens(Struct):
    """A reply's shape. `texts` and `amounts` go by position in it."""

    shape: str
    texts: list[str]
    amounts: dict[int, Amount]


def tokenize(text: str, question: Asked) -> Tokens:
    """The tokens of text that `plain_text` has cleaned."""
    if re.search(r"\d", question.wording) and re.search("[a-z]{2}", question.wording):
        text = re.sub(rf"(?<![\d.,]){re.escape(question.wording)}(?![\d,])", " ", text)  # "1-5 stars"
    found = [
        (kind, match)
        for match in _TOKEN.finditer(f"\n{with_lists_spaced(text, question.percent).strip()}\n")
        if (kind := _KIND_OF_GROUP[match.lastgroup or ""])
    ]
    marked = _WORKING.sub(lambda working: " " * len(working[0]), "".join([kind for kind, _ in found]))
    matches = [match for (_, match), kind in zip(found, marked, strict=True) if kind != " "]
    shape = marked.replace(" ", "")
    amounts = {at: read_amount(matches[at], question) for at, kind in enumerate(shape) if kind == "N"}
    return Tokens(shape, [match[0].strip() for match in matches], amounts)
