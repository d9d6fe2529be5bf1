"""Whether an interval is at the 95% level. One that names no level is, since that is what was asked."""

import re
from bisect import bisect
from collections.abc import Iterable

from harness.answers.parse.tokens import Tokens
from harness.answers.parse.vocabulary import SPREAD, names_95

# A label, after the shape that leads up to it.
_OF_AN_INTERVAL = re.compile(r"ci|cr[ie]|interval|confidence|level|range|bounds|cover|alpha|α|±|N\(.*tile")


class Levels:
    """The levels that a reply names. `intervals` are the spans that keep their levels to themselves."""

    def __init__(self, tokens: Tokens, intervals: Iterable[range]) -> None:
        self._tokens = tokens
        kept = {at for span in intervals for at in span}
        labels = (label.start() for label in re.finditer("C", tokens.shape))
        self._loose = [at for at in labels if at not in kept and self._is_level(at)]

    def _is_level(self, at: int) -> bool:
        """True of "90% interval" and "± SD", but not of "70% sure" or "2 SD above the mean"."""
        label = self._tokens.texts[at]
        lead = self._tokens.shape[max(at - 8, 0) : at]
        return bool(_OF_AN_INTERVAL.search(lead + label)) and names_95(label) is not None

    def is_95(self, span: range) -> bool:
        """Goes by the labels within the span, or else by the nearest level that no interval keeps."""
        shape, texts = self._tokens.shape, self._tokens.texts
        labels = [texts[at] for at in span if shape[at] in "CLU"]
        if shape[span.start] in "LU":  # "lower: 24 (2 SE below)" only explains a bound
            labels = [label for label in labels if not SPREAD.search(label)]
        named = [level for level in map(names_95, labels) if level is not None]
        if named or not self._loose:
            return all(named)
        index = bisect(self._loose, span.start)
        nearest = min(self._loose[max(index - 1, 0) : index + 1], key=lambda at: abs(at - span.start))
        return bool(names_95(self._tokens.texts[nearest]))
