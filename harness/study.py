"""A spec with every default resolved: all that is needed to make a run's calls, or to read its log.

Run folders and saved calibrations store these structs, so a new field needs a default.
"""

from msgspec import Struct

from providers.prices import Price
from providers.types import Limits

LOCAL = "local"
FREE = Price(input=0, output=0)
PROMPT_SLOT = "@@the-prompt-goes-here@@"


class Provider(Struct, frozen=True, kw_only=True):
    """Where calls go and how hard it may be pressed. Holds the names of secrets, never their values."""

    name: str
    base_url: str
    redirected: bool = False  # a built-in vendor's name, at another address than the vendor's
    key_env: tuple[str, ...] = ()
    headers: dict[str, str] = {}
    stream: bool = False
    batch: bool = False
    concurrency: int | None = None  # stated, so it opens at once
    max_concurrency: int | None = None  # the most that an unstated one may grow to
    limits: Limits = Limits()
    timeout_s: float
    idle_timeout_s: float
    attempts: int
    outage_s: float


class Form(Struct, frozen=True, kw_only=True):
    """An arm's request, with PROMPT_SLOT where each question's prompt goes."""

    api: str
    body: str
    max_output_tokens: int
    revision: str = ""
    thinking: bool | None = None
    search_capped: bool = True


class Pricing(Struct, frozen=True):
    """Where a model's rates come from: the spec's price, else the price list under `listed_as`."""

    model: str
    stated: Price | None = None
    listed_as: str | None = None


class Arm(Struct, frozen=True, kw_only=True):
    """One model with every setting that changes its requests."""

    label: str
    provider: str
    model: str
    effort: str | None
    web_search: bool
    prompt: str
    template: str | None  # None: each dataset's own
    variant: str | None
    form: Form
    sample: int | None
    pricing: Pricing
    limits: Limits
    weights: str | None = None  # a local model's hub id or folder
    family: str | None = None
    size: float | None = None

    @property
    def model_id(self) -> str:
        return f"{self.provider}/{self.model}"


class Study(Struct, frozen=True, kw_only=True):
    seed: int
    repeats: int
    budget_usd: float | None
    providers: dict[str, Provider]
    arms: tuple[Arm, ...]
    templates: dict[str, dict[str, str]]  # by dataset ("" for all others), then by sort of question


class Pins(Struct, kw_only=True):
    """What a folder's specs have resolved to, so that an upgrade changes no request."""

    forms: dict[str, Form] = {}  # by a digest of the settings as the user wrote them
    templates: dict[str, dict[str, str]] = {}
