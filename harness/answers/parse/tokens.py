"""Plain text to a shape: a string with a letter for each token, which the grammar's patterns match.

"My estimate is 11%, with a 95% interval of 8% to 15%." has the shape `MVN,CN-N.`; see `vocabulary`.
"""

import re

from msgspec import Struct

from harness.answers.parse.amounts import AMOUNT, Amount, Asked, read_amount
from harness.answers.parse.numerals import with_lists_spaced
from harness.answers.parse.vocabulary import NUMBERED, OTHERS, WORDS

# An empty group after each letter's patterns tells which of them matched.
_TABLES = {"numbered": NUMBERED, "words": WORDS, "others": OTHERS}
_LETTERS = {f"{name}{index}": letter for name, table in _TABLES.items() for index, letter in enumerate(table)}
_LETTERS["amount"] = "N"
_NUMBERED, _WORDS, _OTHERS = (
    "|".join(f"(?:{'|'.join(each)})(?P<{name}{index}>)" for index, each in enumerate(table.values()))
    for name, table in _TABLES.items()
)
_TOKEN = re.compile(
    rf" ?+ ?+(?:(?=\d)(?:{_NUMBERED})(?![a-z])"
    rf"|(?=[-+$€£¥₹\d]|\.\d|[a-z]{{1,3}}+[ $]?+\d){AMOUNT}(?P<amount>)"
    rf"|(?=[a-zα])(?:{_WORDS})(?![a-z]|'[a-z])"
    rf"|{_OTHERS})"
)

# Dropped from the shape.
_TERM = r"\({0,3}[NwVC]\){0,3}"
_NEEDLESS = re.compile(
    "(?!w[w,.])(?:"  # a quick way past prose
    rf"(?:(?!C){_TERM}(?:[-*/]{{1,2}}{_TERM}){{1,8}}(?<!C)|N)=(?=N|\({{1,3}}N[-*/])"  # 18.4 - 0.5 =
    rf"|N±N\*{_TERM}="  # 18.4 ± 1.96 × SE =
    r"|\([-*N]{3,7},[-*N]{3,7}\)="  # (11 - 3, 11 + 4) =
    r"|,(?=,)|(?<=N,)F:"  # the comma before "and"; a box around each number
    r"|(?<=\()\n|\n(?=\))|(?<=N,)\n(?=N))"  # line breaks within a list
)
_OPERAND = re.compile(r"N(?:(?=\*N)|(?<=N\*N))")  # of an unfinished sum, or of "25 or 27"
_ASIDE = re.compile(r"N\(N\)")


class Tokens(Struct):
    """A reply's shape, which starts and ends with a line break. `texts` and `amounts` go by place in it."""

    shape: str
    texts: list[str]
    amounts: dict[int, Amount]


def tokenize(text: str, question: Asked) -> Tokens:
    """The tokens of text that `plain_text` has cleaned."""
    if question.unit_with_digits:
        text = question.unit_with_digits.sub(" ", text)
    texts: list[str] = []
    letters, amounts = [], {}
    for match in _TOKEN.finditer(with_lists_spaced(f"\n{text.strip()}\n", question.scale)):
        if letter := _LETTERS[match.lastgroup or ""]:
            if letter == "N":
                amounts[len(texts)] = read_amount(match, question)
            letters.append(letter)
            texts.append(match[0].strip())
    return _simplified(Tokens("".join(letters), texts, amounts), question)


def _simplified(tokens: Tokens, question: Asked) -> Tokens:
    """Without working, asides and needless punctuation. A space marks each token to drop."""

    def one_of_two(aside: re.Match[str]) -> str:
        """Of `80 kg (176 lb)` or `0.17 (17%)`, the amount in the unit that was asked for."""
        first, second = (tokens.amounts[aside.start() + at].unit for at in (0, 2))
        if question.rules_out(second):
            return "N   "
        return "  N " if second.measure and (question.rules_out(first) or not first.measure) else aside[0]

    marked = _ASIDE.sub(one_of_two, _NEEDLESS.sub(lambda needless: " " * len(needless[0]), tokens.shape))
    kept = [at for at, letter in enumerate(marked) if letter != " "]
    shape = _OPERAND.sub("x", marked.replace(" ", ""))
    amounts = {found.start(): tokens.amounts[kept[found.start()]] for found in re.finditer("N", shape)}
    return Tokens(shape, [tokens.texts[at] for at in kept], amounts)
