"""Takes a key out of whatever a server sends back."""

import re

import msgspec

from providers.types import Failure, Reply

_HIDDEN = "[hidden]"
_TELLING_LENGTH = 8  # a shorter key is a placeholder such as "none", and may be an ordinary word of a reply
_WORD = re.compile(r"[\w*%+/=.-]+")
_URL_LOGIN = re.compile(r"(?<=://)[^/@\s]+(?=@)")


class Scrubber:
    def __init__(self, key: str | None) -> None:
        self._key = key if key and len(key) >= _TELLING_LENGTH else ""
        self._encoded = msgspec.json.encode(self._key)[1:-1]
        self._pieces = [
            self._key[at : at + _TELLING_LENGTH] for at in range(len(self._key) - _TELLING_LENGTH + 1)
        ]

    def __call__(self, result: Reply | Failure) -> Reply | Failure:
        if isinstance(result, Failure):
            # Header bytes that are not UTF-8 arrive as lone surrogates, which the log cannot hold.
            result.message = _URL_LOGIN.sub(_HIDDEN, result.message.encode(errors="replace").decode())
            if self._key:
                result.message = _WORD.sub(self._word, result.message.replace(self._key, _HIDDEN))
        elif self._key and self._encoded in (encoded := msgspec.json.encode(result)):
            return msgspec.json.decode(encoded.replace(self._encoded, _HIDDEN.encode()), type=Reply)
        return result

    def _word(self, match: re.Match[str]) -> str:
        """Vendors quote keys in part, or with the middle starred out."""
        word = match[0]
        return _HIDDEN if "***" in word or any(piece in word for piece in self._pieces) else word
