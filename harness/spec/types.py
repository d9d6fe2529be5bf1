"""The spec as users write it. docs/spec.md explains each key."""

from typing import Annotated

from msgspec import Meta, Struct

from providers.prices import Price
from providers.settings import ModelSettings, VendorSettings

Name = Annotated[str, Meta(min_length=1, max_length=200)]
Count = Annotated[int, Meta(ge=1, le=1_000_000_000)]
PerMinute = Annotated[float, Meta(ge=0.001, le=1e15)]
Seconds = Annotated[float, Meta(gt=0, le=30 * 86400)]
Finite = Annotated[float, Meta(ge=-1e300, le=1e300)]


class _Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class QuestionsSpec(_Table, frozen=True, kw_only=True):
    bank: str | None = None
    file: Annotated[str, Meta(min_length=1)] | None = None
    dataset: Name | None = None
    sample: Count | None = None


class Example(_Table, frozen=True, kw_only=True):
    question: str
    unit: str | None = None
    value: Finite
    lower: Finite
    upper: Finite


class PromptSpec(_Table, frozen=True, kw_only=True):
    system: str | None = None
    template: str | None = None
    examples: tuple[Example, ...] | None = None


class ModelSpec(ModelSettings, frozen=True, kw_only=True):
    efforts: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    prompts: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    label: Name | None = None
    sample: Count | None = None
    price: Price | None = None
    rpm: PerMinute | None = None
    tpm: PerMinute | None = None
    input_tpm: PerMinute | None = None
    output_tpm: PerMinute | None = None


class ProviderSpec(VendorSettings, frozen=True, kw_only=True):
    price: Price | None = None
    batch: bool = False
    concurrency: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    rpm: PerMinute | None = None
    tpm: PerMinute | None = None
    input_tpm: PerMinute | None = None
    output_tpm: PerMinute | None = None
    timeout_s: Seconds | None = None
    idle_timeout_s: Seconds | None = None
    attempts: Annotated[int, Meta(ge=1, le=100)] = 6
    outage_s: Seconds = 6 * 3600


class Spec(_Table, frozen=True, kw_only=True):
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    repeats: Count = 1
    budget_usd: Annotated[float, Meta(ge=0, le=1e9)] | None = None
    questions: Annotated[tuple[QuestionsSpec, ...], Meta(min_length=1)]
    models: Annotated[tuple[ModelSpec, ...], Meta(min_length=1)]
    providers: dict[str, ProviderSpec] = {}
    prompt: PromptSpec = PromptSpec()
    prompts: dict[str, PromptSpec] = {}
