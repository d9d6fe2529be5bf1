"""The words that the grammar knows, by the letter that stands for them in a reply's shape.

    N  an amount          V  names the value      F  announces the final answer
    S  a unit on its own  L  the lower bound      M  claims what follows as the model's own
    x  no usable number   U  the upper bound      Q  credits it to a source, a draft or a comparison
    w  any other word     C  an interval          E  offers it as an example
    *  arithmetic         r  some range           R  refuses;  A  asks for more
    -  a dash, or "to"    ,  a comma, or "and"    B  "but", which ends a refusal

Brackets, line breaks and `: = ± / . ?` stand for themselves. In each table the first match wins.
"""

import re

from harness.answers.parse.units import MEASURE, POWER

_PERCENT = r"\d\d(?:\.\d{1,2})? ?(?:%|per ?cent)"
_IN_WORDS = r"(?:fif|six|seven|eigh|nine)ty(?:[- ][a-z]{3,5}){0,3}?[- ]per ?cent|two.thirds|three.quarters"
_SORT = "(?:confidence|credible|credibility|uncertainty|prediction|plausible|probability|subjective|bayesian)"
_NOUN = r"intervals?|ci|cri|c\.i\.|ui|hdi|hpdi?|ki|ic|margin of error|moe"
_INTERVAL = rf"{_NOUN}|{_SORT}(?:[ -]?(?:{_SORT}[ -]?)?(?:{_NOUN})| range| bounds| limits)"
_SURE = r"sure|certain|certainty|confident|chance(?= (?:that|it|the|of (?:being|falling|lying))\b)"
_OF_LEVEL = f"[ -]{{0,2}}(?:central |two-sided )?(?:{_INTERVAL}|{_SORT}|{_SURE}|level|bounds)"
_LEVEL = r"(?: ?\((?:at )?\d\d ?%?\)| ?(?:at )?[5-9]\d%?(?= *[:=(\[]| +\d| (?:low|upp|high|level)))?"
_BOUND = (
    r"(?: \d\d%(?= bound| limit))?(?:[ -]?(?:bound(?:ary)?|limit|end|estimate|value))?"
    r"(?: ?\(?\d{1,2}(?:\.5)?(?:%|th)?(?: percentile| quantile| ci)?\)?(?= *[:=]))?"
)
_SEVERAL = (
    "(?:three|past|earlier|by) (?:region|group|survey|cycle|year|age|sex)s?|(?:possible )?(?:options|choices)"
)
_PERCENTILE = "(?:th|%)? (?:percentile|quantile)"
_KEY = "(?= *[:=])"
_AS_LABEL = r"(?= *[^a-z ]|[ -](?:bound|limit|end|estimate|value|ci|pct)\b)"  # not "a low of" or "low income"
_SPREADS = "sd|se|sem|σ|sigma|standard[ -](?:deviation|error)|iqr|interquartile|quartiles|middle half"
SPREAD = re.compile(rf"(?<![a-z])(?:{_SPREADS}|one-sided)")
_95 = re.compile(
    r"(?<![\d.])(?:(?<![pq])0?\.95|(?<![pq])95(?:\.0)?(?!th|% [pq][eu])|2\.5|97\.5|0?\.?(?:025|975))(?!\.?\d)"
    r"|ninety.five|= ?0?\.05"
)

# Words that keep their letter, but say more.
RETRACTS = {"wait", "hmm", "oops", "actually", "on reflection", "correction"}  # as a clause of their own
INFERS = ("expect", "think", "thus", "therefore")  # the weaker claims
GROUPS = {"men", "women", "males", "females", "boys", "girls", "older", "younger", "urban", "rural"}
CONTEXT = {"gave", "global", "globally", "national", "nationally"}
NEUTRAL = {"it", "it's", "that", "closer", "overall", "rate", "prevalence", "percentage", "mean", "average"}

# Phrases whose number is not an amount.
NUMBERED = {
    "x": [
        r"\d\d?(?::\d\d| in \d{1,3}| ?(?:h|hours|ft|feet) ?\d\d?)(?![\d%]|[.,]\d)",
        r"(?<!/)\d{1,3}/\d\d?(?![\d/]|\.\d| (?:prob|conf|cred|interval))",
    ],
    "L": [rf"(?:2\.5|5|10|25){_PERCENTILE}", rf"2\.5%{_KEY}"],
    "V": [f"50{_PERCENTILE}", "50%(?= *:)"],
    "U": [rf"(?:97\.5|95|90|75){_PERCENTILE}", rf"97\.5%{_KEY}"],
    "C": [
        rf"{_PERCENT}{_OF_LEVEL}|(?:0\.(?:[89]0|9[59])|2/3|3/4) (?:{_INTERVAL})",
        r"\d\d?(?:\.5)?th(?: and |-| to )\d\d(?:\.5)?th percentiles?|[89]\d% coverage(?=\))",
        rf"(?<![\d%]-)(?<![\d%] to ){_PERCENT}[ -]{{0,2}}(?:central |two-sided )?range",  # not "21-34% range"
        rf"[12] ?(?:{_SPREADS})s?",
        r"(?:80|9[059])(?: ?ci|%(?= *:)|%(?<!: ...)(?= (?:lower|upper)))",
    ],
    "w": [r"\d{1,3}(?:(?:-| to )\d{1,3})?[ -](?:years?[ -]olds?|(?:point |star )?scale)", r"\d\d\+(?!\d)"],
}

WORDS = {
    "": [  # fillers, which leave no token
        "the|an?|is|are|was|be|of|at|with|would|json",
        r"about|around|approx(?:imately|\.)?|roughly|near(?:ly)?|i\.e\.?|u\.s\.",
    ],
    "F": [
        "(?:final|revised|corrected|updated)(?: best| point)?(?= (?:estimate|value|guess))",
        r"final (?:answer|result|numbers|response)|(?:final|revised)(?= *:)",
        r"answer(?= *[-:=\n(]| is)|correction(?<!\w correction)|i meant|bottom line",
    ],
    "M": [
        r"(?:i|we)(?:'d|'ll| would| will)?(?: \w{1,12}ly)? (?:estimate|say|put|guess|get|go with|expect|think|settle)",
        r"(?:my|our)(?=(?: \S{1,12}){0,2} (?:estimate|guess|answer|interval|ci|range))",
        "(?:best|rough|combined|overall)(?= (?:estimate|guess))|therefore|thus|in summary|conclusion",
        "actually|wait|instead|on reflection|widen(?:ed|ing)?|adjust(?:ed|ing)",
    ],
    "R": [
        "can't|can ?not|unable to|won't|impossible|sorry|unfortunately|decline to|must decline|i lack",
        "(?:not|[a-z]{2,6}n't) (?:able to|aware|possible|find|locate)|do(?: not|n't) (?:have|know)",
        "(?:not enough|insufficient|no reliable|there is no|have no) (?:data|information|access)",
    ],
    "A": [
        "(?:please|if you(?: can| could)?) (?:provide|specify|clarify|tell|share|confirm|choose|pick)",
        "clarif(?:y|ication)|i(?:'d| would)? need|let me know (?:whether|which|what)|ambiguous",
        r"tell me|(?:help|need) to know|(?:which(?<![\w,] which)|should i|one of these)(?=[^.\n]{0,80}\?)",
    ],
    "E": [
        r"e\.g\.?|for instance|(?:for )?example(?: answer| output| reply| response| format)?|such as",
        "(?:something|looks?|format(?:ted)?|estimates|figures) like(?: this)?|hypothetical(?:ly)?|placeholders?",
        rf"(?:(?<![\w,] )|(?<=\nthe ))(?:{_SEVERAL})(?=:)",
    ],
    "Q": [
        "according to|report(?:s|ed)|found|published|recall|for (?:reference|context|comparison)|individual",
        r"initial(?:ly)?|baseline|naive|first (?:guess|pass)|than|versus|vs\.?|compared|(?:up|down) from",
    ],
    "B": ["but|however|so|still|though"],
    "C": [
        r"(?:confidence level|confidence|level) *[:=] *(?:0?\.(?:[89]0?|9[59])|(?:[89]0|9[59])%?)(?!\.?\d| ?-| to )",
        f"(?:{_INTERVAL}|bounds{_KEY}){_LEVEL}",
        rf"(?:{_IN_WORDS})(?:{_OF_LEVEL}| range)|one-sided(?: 95%)? (?:{_INTERVAL})",
        r"(?:alpha|α) ?= ?0?\.(?:0[15]|[12]0?)\b",
        f"(?:one[- ])?(?:{_SPREADS})(?: range| interval)?",
    ],
    "L": [
        f"(?:lower|(?:low|lo|min|minimum|lcl){_AS_LABEL}|lb{_KEY}){_BOUND}",
        rf"[pq](?:2\.5|0?\.?025|0?5|10|25){_KEY}",
    ],
    "U": [
        f"(?:upper|(?:high|hi|max|maximum|ucl|ub){_AS_LABEL}){_BOUND}",
        rf"[pq](?:97\.5|0?\.?975|95|90|75){_KEY}",
    ],
    "V": [
        "(?:(?:point|central|estimated)[ -]?)?(?:value|estimated?|guess)|most likely(?: value)?|[pq]50",
        "cent(?:er|r)ed (?:on|at|around)|(?:values|numbers)(?= are| were)",
        "(?:mean|median|average|central|point|best|mid|percentage|percent|prevalence|result|est)(?= *[:=,/)])",
    ],
    "r": ["between|from|range|within"],
    "-": ["to|through"],
    ",": ["and"],
    "*": [r"or(?= +(?:about )?[-$]?\d)|x(?= \d)|sqrt"],
    "x": ["nan|null|n/a|inf|infinity|[xyz](?= *[,\n])", r"(?:less|fewer|more) than \d[\d.]{0,9}(?<!\.)"],
    "w": [
        r"(?:aged|ages|age group|top|bottom|tables?|n ?=) ?\d[\d,]{0,9}(?<!,)(?: ?(?:-|to) ?\d{1,3})?",
        r"scale:? (?:of |from |\()?\d{1,2}(?:-| to )\d{1,3}",
    ],
}

OTHERS = {
    "S": [
        rf"in (?:{POWER}(?! of (?!dollars|usd))|{MEASURE}(?= *[:)]))",
        rf"(?:(?<=\()|(?<=\([ €£])|(?<=\(usd ))(?:{POWER}|{MEASURE})(?=(?: of(?: us)?)? ?[a-z]{{0,8}}\))",
        rf"(?:(?<=[)\]] )|(?<=\)))(?:{POWER}|{MEASURE})",
    ],
    "w": [r"[^\W\d_][^\W_]*+(?:'[a-z]++|-(?!\d{1,3}[.%])\w++|\.\d++|\^-?\d++)*+"],
    "x": [r"[<>≤≥] ?\d[\d.]*+", r"\d(?:\.?\d)*+(?:e[-+]?\d++|[a-z]++)?"],
    "\n": [r"\n\s*+"],
    "-": ["--(?= )|-"],
    **{signs[0]: [f"[{re.escape(signs)}]"] for signs in (".!", ",;|", "([", ")]", "*+×÷^", *":=±/?")},
}


def names_95(label: str) -> bool | None:
    """Whether the label of an interval or a bound names the 95% level. None if it names no level."""
    if SPREAD.search(label):
        return False
    return bool(_95.search(label)) if re.search(rf"\d|{_IN_WORDS}", label) else None
