"""A spec's models x efforts x prompts, as arms with their requests."""

import datetime
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

import msgspec
import orjson

from harness.errors import nearest
from harness.prompts import template_fault
from harness.spec.conversation import conversation
from harness.spec.labels import DEFAULT_PROMPT, Draft, label_arms
from harness.spec.providers import Host, limits_of, stated
from harness.spec.types import ModelSpec, PromptSpec, Spec
from harness.study import FREE, PROMPT_SLOT, Arm, Form, Pins, Pricing
from harness.tariffs import tariff
from harness.toml_file import Place, TomlFile
from providers.catalog import describe_model
from providers.local import request as local_request
from providers.request import build_request
from providers.settings import ModelSettings, VendorSettings
from providers.types import Limits, Unsupported

MAX_ARMS = 10_000
_NOT_IN_A_REQUEST = {"family", "size", "base_url", "api_key_env", "stream", "headers"}
_LOCAL_SETTINGS = {"id", "temperature", "max_output_tokens", "family", "size"}


class ArmMaker:
    def __init__(self, file: TomlFile, spec: Spec, hosts: dict[str, Host], pins: Pins) -> None:
        self.notes: list[str] = []
        self._file = file
        self._spec = spec
        self._hosts = hosts
        self._pins = pins
        self._entries: dict[str, list[ModelSpec]] = {}
        for model in spec.models:
            self._entries.setdefault(model.id, []).append(model)

    def arms(self) -> tuple[Arm, ...]:
        self._check_prompts()
        drafts: list[Draft] = []
        for index, model in enumerate(self._spec.models):
            try:
                count = len(model.efforts or [None]) * len(model.prompts or self._spec.prompts or [None])
                if len(drafts) + count > MAX_ARMS:
                    raise Unsupported("id", f"a run holds at most {MAX_ARMS:,} arms. Split the spec.")
                drafts += self._drafts(index, model)
            except Unsupported as error:
                raise self._file.error(("models", index, error.key), str(error)) from None
        self.notes = list(dict.fromkeys(self.notes))
        return label_arms(self._file, drafts)

    def _drafts(self, index: int, model: ModelSpec) -> Iterator[Draft]:
        provider, _, name = model.id.partition("/")
        host = self._hosts[provider]
        family, size = self._family_and_size(host, model, name)
        weights = None if host.vendor else self._weights(name)
        pricing = _pricing(host, model)
        limits = _shared_limits(self._entries[model.id])
        for effort in model.efforts or (None,):
            for prompt_name, prompt in self._prompts(model):
                arm = Arm(
                    label=model.id,
                    provider=provider,
                    model=name,
                    effort=effort,
                    web_search=bool(model.web_search),
                    prompt=prompt_name,
                    template=prompt.template,
                    variant=None,
                    form=self._pinned_form(host, model, effort, prompt, weights),
                    sample=model.sample,
                    pricing=pricing,
                    limits=limits,
                    weights=weights,
                    family=model.family or family,
                    size=size if model.size is None else model.size,
                )
                yield Draft(index, model, arm)

    def _pinned_form(
        self, host: Host, model: ModelSpec, effort: str | None, prompt: PromptSpec, weights: str | None
    ) -> Form:
        asked = {*ModelSettings.__struct_fields__, *VendorSettings.__struct_fields__} - _NOT_IN_A_REQUEST
        written = [{k: v for k, v in stated(part).items() if k in asked} for part in (host.settings, model)]
        # A folder's weights can change under the same name, and then they are another model.
        revision = _revision(weights) if weights and Path(weights).is_absolute() else None
        settings = [written, effort, prompt.system, prompt.examples, revision]
        digest = sha256(msgspec.json.encode(settings, order="sorted")).hexdigest()[:32]
        if digest not in self._pins.forms:
            self._pins.forms[digest] = _form(host, model, effort, prompt, weights)
        return self._pins.forms[digest]

    def _prompts(self, model: ModelSpec) -> Iterator[tuple[str, PromptSpec]]:
        shared, named = self._spec.prompt, self._spec.prompts
        for name in model.prompts or named or (DEFAULT_PROMPT,):
            if name not in named and name != DEFAULT_PROMPT:
                raise Unsupported(
                    "prompts", f"there is no [prompts.{name}]. {nearest(name, {*named, DEFAULT_PROMPT})}"
                )
            yield name, msgspec.structs.replace(shared, **stated(named.get(name, PromptSpec())))

    def _check_prompts(self) -> None:
        prompts: dict[Place, PromptSpec] = {("prompt",): self._spec.prompt}
        prompts |= {("prompts", name): prompt for name, prompt in self._spec.prompts.items()}
        for place, prompt in prompts.items():
            if prompt.template is not None and (fault := template_fault(prompt.template)):
                raise self._file.error((*place, "template"), fault)
            for index, example in enumerate(prompt.examples or ()):
                if not example.lower <= example.value <= example.upper:
                    raise self._file.error((*place, "examples", index), "it needs lower <= value <= upper.")

    def _weights(self, name: str) -> str:
        folder = self._file.path.parent / Path(name).expanduser()
        is_path = folder.is_dir() or name.startswith((".", "~")) or Path(name).is_absolute()
        return str(folder.resolve()) if is_path else name

    def _family_and_size(self, host: Host, model: ModelSpec, name: str) -> tuple[str | None, float | None]:
        if host.vendor is None:
            return local_request.model_facts(name)
        facts = describe_model(host.vendor, model)
        if facts.retires:
            tense = "was retired on" if facts.retires <= datetime.date.today() else "will retire on"
            successor = f" Its successor is {facts.successor}." if facts.successor else ""
            self.notes.append(f"{model.id} {tense} {facts.retires}.{successor}")
        return facts.family, facts.size


def _shared_limits(entries: list[ModelSpec]) -> Limits:
    """A model that is listed twice has one allowance."""
    all_stated = [msgspec.structs.astuple(limits_of(entry)) for entry in entries]
    return Limits(*(min(filter(None, limits), default=None) for limits in zip(*all_stated, strict=True)))


def _pricing(host: Host, model: ModelSpec) -> Pricing:
    price = model.price or host.settings.price or (FREE if not host.vendor or host.vendor.free else None)
    listed = Pricing(model.name, None, host.vendor.price_id if host.vendor else None)
    if price and price.search is None and model.web_search and (rates := tariff(listed)):
        # A price for tokens alone does not make searches free.
        price = msgspec.structs.replace(price, search=rates.worst_case(0, 0, 1000) - rates.worst_case(0, 0))
    return msgspec.structs.replace(listed, stated=price)


def _form(host: Host, model: ModelSpec, effort: str | None, prompt: PromptSpec, weights: str | None) -> Form:
    if host.vendor is None:
        return _local_form(model, effort, prompt, weights or "")
    request = build_request(
        host.vendor, model, effort, conversation(prompt, structured=bool(model.structured))
    )
    return Form(
        api=host.vendor.api,
        body=_encoded(request.body),
        max_output_tokens=request.max_output_tokens,
        thinking=request.thinking,
        search_capped=request.search_capped,
    )


def _local_form(model: ModelSpec, effort: str | None, prompt: PromptSpec, weights: str) -> Form:
    if effort not in (None, "none"):
        raise Unsupported(
            "efforts", "a local model does not think, so its only level is 'none'. Remove the others."
        )
    for key in stated(model).keys() & set(ModelSettings.__struct_fields__) - _LOCAL_SETTINGS:
        raise Unsupported(key, "a local model cannot honour this. Remove it.")
    if isinstance(model.max_output_tokens, dict):
        raise Unsupported("max_output_tokens", "a local model has no efforts, so give one number.")
    body = local_request.build_request(
        conversation(prompt, default_examples=local_request.DEFAULT_EXAMPLES),
        temperature=model.temperature,
        max_output_tokens=model.max_output_tokens,
    )
    return Form(
        api="local",
        body=_encoded(body),
        max_output_tokens=body["max_tokens"],
        revision=_revision(weights),
        thinking=False,
    )


def _revision(weights: str) -> str:
    from providers.local.files import resolve_revision

    return resolve_revision(weights)


def _encoded(body: dict[str, object]) -> str:
    """Keys keep the order that they were built in: a model fills in a schema's fields in the order sent."""
    text = orjson.dumps(body).decode()
    if text.count(PROMPT_SLOT) != 1:
        raise Unsupported(
            "id", f"'{PROMPT_SLOT}' is reserved. Remove it from this model's settings and prompts."
        )
    return text
