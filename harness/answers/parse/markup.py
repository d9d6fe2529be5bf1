"""Turns Markdown, LaTeX, XML and JSON into plain lower-case lines."""

import re
import unicodedata

CITED = "†"  # left where a numbered citation was

_PLAIN_CHARACTERS = (
    dict.fromkeys("−–‒‑‐", "-")
    | dict.fromkeys("‘’", "'")
    | dict.fromkeys('"“”`', " ")
    | {"—": "--", "·": "×", "。": ". ", "、": ", ", "\r": "\n", "\t": "  ", "\u200b": ""}
)
_UNUSUAL_CHARACTER = re.compile(r"[^\n !#-_a-~]")
_SUPERSCRIPT = re.compile(r"[⁻⁺⁰¹²³⁴-⁹][⁻⁺⁰¹²³⁴-⁹]*")
_LATEX = {"pm": "±", "times": "×", "cdot": "×", "approx": "≈", "boxed": " final answer: ", "to": " to "}
_LATEX |= {"frac": " ÷ ", "dfrac": " ÷ ", "sqrt": " ÷ ", "mu": "μ"}
_OPENING = "(?:it's|(?:it|the (?:rate|prevalence|percentage|share|figure)) (?:is|was))(?: probably)?"
_STYLE_TAGS = "b|i|u|em|strong|code|span|td|th"

# In order. A fixed first character makes a pattern several times as quick to search for.
# Each pattern is bounded or cannot start inside its own match, which keeps the time linear.
_REWRITES = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        # Links, citations and what was struck out
        (r"\]\([^()\s]{0,8}://[^)\s]{0,2000}\)", "]"),
        (r"https?://[^\s)\]]*|www\.[^\s)\]]*|doi:\s?\S+|【[^【】]*】|\ue200[^\ue200\ue201]*\ue201", " "),
        (r"(?:source|reference)s? ?:?\s{0,3}\[[\d, -]{1,40}\]", CITED),
        (r"\[(?:cite: ?[\d, ]*|(?<![:=] \[)(?:\^|web:|source )?\d{1,2})\]", CITED),
        (r"\[\d\d?(?:[,-] ?\d\d?)+\](?= \((?:95% ci:? )?\d[\d.]*+%?(?:-| to))", CITED),
        (r"~~[^~\n]*~~", ""),
        # LaTeX
        (r"\$(?<!\\\$)(?! )((?:[^$\n\\]|\\.){1,300}+)\$(?! ?-?\.?\d)", r" \1 "),
        (r"\{,\}", ","),
        (r"\\(?:,(?=\d{3}\b)|!|(?=[%$_&#~]))", ""),
        (r"\\\\|\\n(?![a-z]{2})", "\n"),
        (r"\\(?:begin|end)\{[a-z*]*\}|\\[ ,;:()\[\]]|&nbsp;|&(?==)", " "),
        (r"\\([a-z]+)", lambda command: _LATEX.get(command[1], " ")),
        (r"(?:\}\^|\^|<sup>) ?\{?", "^"),
        (r"\$(?! ?-?\.?\d)", " "),
        # XML: a tag labels what it holds
        (r"<([-\d., %]{5,60})>", r"(\1)"),
        (rf"</?(?:{_STYLE_TAGS}|sup)>", " "),
        (r"</[a-z][\w-]*>|</?(?:br|p|li|ul|tr|div) ?/?>|<\|\w*\|>", "\n"),
        (r"<([a-z][\w-]*)>", r" \1: "),
        # Markdown: bullets, list numbers, headings and quotes; then emphasis, but not multiplication
        (r"^(?:[ #>•]|[-*+] )+", ""),
        (r"\*(?:(?<=\w\*)(?=[\w(])|(?<=\)\*)(?=[\w(])|(?<= \*)(?= ))", "×"),
        (r"\*\**", ""),
        (r"^(?:step )?\(?\d{1,2}[.)] +(?=\S)|^step \d+|^[-=]{3,}$", ""),
        (r"_(?<=\d_)(?=5(?!\d))", "."),
        (r"_|\{|\}|'(?:(?<!\w')|(?!\w))(?!000)", " "),
        # Other spellings of signs, and of "value" at the start of a reply
        (r"\+ ?/ ?-|\+-|plus or minus", "±"),
        (r"(?:minus|negative) (?<![\d%] minus )(?=\$?\.?\d)", "-"),
        (r"\)e(?=[-+]?\d)", ") ×10^"),
        (r"≈(?:(?<=[\d%)]≈)|(?<=[\d%)] ≈))", "="),
        (r"~(?<=[\d%]~)(?=\d)", "-"),
        (r"[~≈]", ""),
        (r"([ (\[\n]\d[\d.]{0,9}%?)--(?=\d)", r"\1-"),
        (r"×(?<=[a-z]×)([a-z]{1,3}\^)-", r"/\1"),
        (r"  +", "  "),
        (rf"\A\s*+{_OPENING}(?=(?: \w+ly| about| around)? \$?\d[\d.,]*+\S{{0,9}}(?: \(|, with))", "value"),
    )
]
_KEY_IN_CAMEL_CASE = re.compile(r"[A-Z](?<=[a-z\d].)(?=[a-z]{2})")
_CAPITAL_SCALE = re.compile(r"[MT](?<=\d[MT])\b")
_TABLE = re.compile(r"^(?:[^\n|]*+\|[^\n]*+\n?){2,}", re.MULTILINE)
_RULE = re.compile(r"[-:| ]*")
_HAS_NUMBER_CELL = re.compile(r"\| *[-$]?(?!97\.5|2\.5|50%)[\d.,]+%? *(?:\||$)")
_NAMES_BOUNDS = re.compile(r"\b(?:lower|upper|low|high|min|max|ci|cri|interval|range)\b|97\.5")


def plain_text(reply: str) -> str:
    """The reply's words and numbers, with its line breaks."""
    text = _SUPERSCRIPT.sub(r"^\g<0>", reply.replace("\r\n", "\n"))
    text = _UNUSUAL_CHARACTER.sub(_plain_character, text)
    text = _CAPITAL_SCALE.sub(r"\g<0>n", text)  # 2M is two million; 2m may be metres
    text = _KEY_IN_CAMEL_CASE.sub(r" \g<0>", text).lower()
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return _TABLE.sub(_table_as_lines, text) if "|" in text else text


def _plain_character(match: re.Match[str]) -> str:
    # One at a time, because normalizing a whole text is quadratic in a run of accents.
    normal = unicodedata.normalize("NFKC", match[0])
    return _PLAIN_CHARACTERS.get(normal, normal if len(normal) <= 3 else " ")


def _table_as_lines(table: re.Match[str]) -> str:
    """A line for each row. Its cells take their columns' names if those name bounds."""
    lines = [line for line in table[0].splitlines() if not _RULE.fullmatch(line)]
    rows = [[cell.strip() for cell in line.strip(" |").split("|")] for line in lines]
    if len(rows) > 1 and _NAMES_BOUNDS.search(lines[0]) and not _HAS_NUMBER_CELL.search(lines[0]):
        names = [name[:60] for name in rows[0]]
        return "".join(", ".join(map(": ".join, zip(names, row, strict=False))) + "\n" for row in rows[1:])
    labelled = (", ".join(row).replace(", ", ": ", row[0][-1:] not in "0123456789%") for row in rows)
    return "\n".join(labelled) + "\n"
