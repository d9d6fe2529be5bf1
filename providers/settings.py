"""What a spec may say about a provider or a model. The built-in catalog is written in the same terms."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Api = Literal["chat", "responses", "messages", "gemini"]
Name = Annotated[str, Meta(min_length=1)]
Tokens = Annotated[int, Meta(ge=1, le=10_000_000)]
Fragment = dict[str, Any]  # part of a request body


class Rules(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """What a model takes, and how to write it. None leaves a rule to the more general layer below."""

    levels: tuple[Name, ...] | None = None  # its efforts; "none" if thinking can be off
    effort_as: Literal["level", "budget", "cap"] | None = None
    thinks: bool | None = None  # when no effort is sent
    output_limit: Tokens | None = None
    default_cap: Tokens | None = None  # where it is not known whether the model thinks
    refuses: tuple[Name, ...] | None = None  # settings, or combinations such as "temperature+thinking"

    cap_field: Name | None = None  # a dotted path into the body
    temperature_field: Name | None = None
    effort_body: Fragment | None = None  # holds "$effort" or "$EFFORT"
    budget_body: Fragment | None = None  # holds "$budget"
    no_thinking_body: Fragment | None = None
    search_body: Fragment | None = None  # may hold "$max_searches"
    structured_body: Fragment | None = None  # may hold "$schema"


class VendorSettings(Rules, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """A `[providers.NAME]` table. Its rules hold for those of its models that have none of their own."""

    api: Api | None = None
    base_url: Name | None = None
    api_key_env: Name | None = None
    stream: bool | None = None
    like: Name | None = None  # a built-in vendor whose dialect this one speaks
    api_version: Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\d\Z")] | None = None
    headers: dict[str, str] = {}


class ModelSettings(Rules, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """A `[[models]]` table."""

    id: Name  # provider/model
    web_search: bool = False
    structured: bool = False
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    extra_body: Fragment = {}
    max_output_tokens: Tokens | dict[str, Tokens] | None = None  # one cap, or one per effort
    thinking_budgets: dict[str, Tokens] = {}
    family: Name | None = None
    size: Annotated[float, Meta(gt=0, le=1e15)] | None = None  # orders the models of a family
    like: Name | None = None  # a known model whose rules this one follows

    @property
    def name(self) -> str:
        """The model's id at its provider."""
        return self.id.partition("/")[2]
