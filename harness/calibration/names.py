"""Question ids as variable names that are valid in both Python and Stan."""

import keyword
import re
import unicodedata
from collections.abc import Iterable
from itertools import count

RAW = "_raw"  # ends the name of the standardised variable behind a shifted or scaled one

_STAN = """
    array auto break cholesky_factor_corr cholesky_factor_cov column_stochastic_matrix complex complex_matrix
    complex_row_vector complex_vector continue corr_matrix cov_matrix data export extern false fatal_error
    functions generated int jacobian lower matrix model multiplier offset ordered parameters positive_ordered
    print profile quantities real reject repeat row_stochastic_matrix row_vector simplex static struct
    sum_to_zero_matrix sum_to_zero_vector target then transformed true tuple typedef unit_vector until upper
    var vector void
"""
_RESERVED = {*keyword.kwlist, *_STAN.split(), "pm", "chain", "draw"}
_RESERVED_ENDINGS = (RAW, "_lupdf", "_lupmf", "_model")
_LONGEST = 60


def variable_names(ids: Iterable[str]) -> list[str]:
    """A distinct ASCII name for each id: the id itself, wherever that is allowed."""
    wanted = [(text, _identifier(text)) for text in ids]
    taken = {text for text, name in wanted if text == name}
    names, given, numbers = [], set[str](), count(2)
    for text, stem in wanted:
        name = stem
        while name in given or (name in taken and name != text):
            name = f"{stem}_{next(numbers)}"
        names.append(name)
        given.add(name)
    return names


def _identifier(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = "_".join(re.findall("[A-Za-z0-9]+", letters))[:_LONGEST].rstrip("_")
    if not name[:1].isalpha():
        name = f"q_{name}".rstrip("_")
    return f"{name}_q" if name in _RESERVED or name.endswith(_RESERVED_ENDINGS) else name
