"""Messages to tokens and back, by the model's own chat template and tokenizer."""

import re
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import msgspec
from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from providers.local.config import read_json
from providers.local.request import Message
from providers.types import Unsupported

# Fences off text that spells a special token. No user can know it, and it never reaches the model.
_FENCE = uuid.uuid4().hex


class _Token(msgspec.Struct):
    content: str


class _NamedTemplate(msgspec.Struct):
    name: str
    template: str


class _TokenizerConfig(msgspec.Struct):
    chat_template: str | list[_NamedTemplate] | None = None
    bos_token: str | _Token | None = None
    eos_token: str | _Token | None = None
    pad_token: str | _Token | None = None
    unk_token: str | _Token | None = None


class Chat:
    """The chat format of the model in `folder`. Raises Unsupported if it has none that works."""

    def __init__(self, folder: Path) -> None:
        settings = read_json(folder / "tokenizer_config.json", _TokenizerConfig)
        named_tokens = {
            name: token.content if isinstance(token, _Token) else token
            for name, token in msgspec.structs.asdict(settings).items()
            if name.endswith("_token") and token
        }
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        except Exception as error:  # the library raises nothing more specific
            raise Unsupported("id", f"its tokenizer.json cannot be read ({error})") from None
        special = {id_: token.content for id_, token in self._tokenizer.added_tokens.items() if token.special}
        self._special_text = re.compile("|".join(map(re.escape, special.values())) or "(?!)")
        # Whichever token ends a turn, it is a special one, and none belongs inside an answer.
        self.end_tokens = {*special, self._tokenizer.token_to_id(named_tokens.get("eos_token", ""))}
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        names = {**named_tokens, "raise_exception": _raise_template_error, "add_generation_prompt": True}
        try:
            self._template = sandbox.from_string(_template_source(folder, settings), names)
        except (TemplateError, UnicodeError) as error:
            raise Unsupported("id", f"its chat template cannot be read ({error})") from None
        self.encode([Message(role="user", content="Hello")], "")

    def encode(self, messages: Sequence[Message], reply_start: str) -> list[int]:
        """The prompt that asks for the rest of a reply. Only the template can write special tokens.

        Raises Unsupported if the template refuses the messages.
        """
        fenced = [
            {**message, "content": self._special_text.sub(rf"{_FENCE}\g<0>{_FENCE}", message["content"])}
            for message in messages
        ]
        try:
            text = self._template.render(messages=fenced) + reply_start
        except Exception as error:  # a template is a program, and can fail in any way
            raise Unsupported("id", f"its chat template fails ({error})") from None
        return [
            token
            for index, piece in enumerate(text.split(_FENCE))
            for token in self._tokenizer.encode(
                piece,
                add_special_tokens=False,
                encode_special_tokens=index % 2 == 1,
                padding=None,
                truncation=None,
            ).ids
        ]

    def decode_after(self, before: int, tokens: Sequence[int]) -> str:
        """The text that `tokens` add to the token `before`: on their own, some lose a leading space."""
        decode = self._tokenizer.decode
        return decode([before, *tokens]).removeprefix(decode([before]))


def _template_source(folder: Path, settings: _TokenizerConfig) -> str:
    if (path := folder / "chat_template.jinja").exists():
        return path.read_text(encoding="utf-8")
    source = settings.chat_template
    if isinstance(source, list):
        source = next((named.template for named in source if named.name == "default"), None)
    if not source:
        raise Unsupported("id", "it has no chat template, so it is not an instruction-tuned model")
    return source


def _raise_template_error(message: str) -> NoReturn:
    raise TemplateError(message)
