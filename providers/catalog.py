"""Known vendors and models, and a spec's settings laid over them."""

import re
from datetime import date
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from providers.settings import Api, ModelSettings, Rules, VendorSettings
from providers.types import Unsupported

_RULES = Rules.__struct_fields__
_PORTABLE_RULES = ("levels", "effort_as", "thinks", "output_limit")  # true of a model whoever serves it
_KEY_HEADERS = ("authorization", "proxy-authorization", "x-api-key", "x-goog-api-key", "api-key")
_PARAMETERS = re.compile(
    r"[-:](?:(\d{1,4}(?:\.\d+)?)b|(\d{2,3})m)(?=[-:]|$)"
)  # 8b, 0.5b, 135m; 1m is a context


class Vendor(Struct, frozen=True, kw_only=True):
    """A provider with every default filled in. `key_env` lists the variables to try; empty means no key."""

    name: str
    like: str | None  # the built-in vendor whose dialect it speaks
    api: Api
    base_url: str
    base_url_env: str | None  # a variable that overrides `base_url`; None if the spec gave the address
    key_env: tuple[str, ...]
    stream: bool
    headers: dict[str, str]
    free: bool
    price_id: str | None
    concurrency: int | None
    has_batch_api: bool
    rules: Rules


class ModelFacts(Struct, frozen=True):
    """What is known of a model besides how to call it. `size` orders the models of a `family`."""

    family: str | None = None
    size: float | None = None
    retires: date | None = None
    successor: str | None = None


class _KnownVendor(Struct, forbid_unknown_fields=True):
    api: Api = "chat"
    base_url: str | None = None
    base_url_env: str | None = None
    key_env: tuple[str, ...] = ()
    price_id: str | None = None
    stream: bool = False
    batch: bool = False
    free: bool = False
    concurrency: int | None = None
    api_version: str | None = None
    rules: Rules = Rules()
    dialects: dict[Api, Rules] = {}


class _VendorFile(Struct):
    formats: dict[Api, Rules]
    vendors: dict[str, _KnownVendor]


class _KnownModel(Rules, kw_only=True, frozen=True):
    maker: str
    family: str
    size: float | None = None
    retires: date | None = None
    successor: str | None = None


_FILE = msgspec.toml.decode(Path(__file__).with_name("vendors.toml").read_bytes(), type=_VendorFile)
_CUSTOM = _KnownVendor()

# A server with no usual address, such as vLLM, is only a dialect for `like`.
VENDOR_NAMES = tuple(name for name, vendor in _FILE.vendors.items() if vendor.base_url)


def resolve_vendor(name: str, settings: VendorSettings) -> Vendor:
    """The provider that a spec calls `name`. Raises Unsupported.

    `like` lends a dialect only: never an address, a key or prices.
    """
    if settings.like and settings.like not in _FILE.vendors:
        raise Unsupported("like", f"'{settings.like}' is not one of: {', '.join(_FILE.vendors)}.")
    own = _FILE.vendors[name] if name in VENDOR_NAMES else _CUSTOM
    if not (base_url := settings.base_url or own.base_url):
        built_in = ", ".join(VENDOR_NAMES)
        raise Unsupported("base_url", f"'{name}' is not built in ({built_in}), so it needs a base_url.")
    like = settings.like or (name if name in VENDOR_NAMES else None)
    spoken = _FILE.vendors[like] if like else _CUSTOM
    api = settings.api or spoken.api
    return Vendor(
        name=name,
        like=like,
        api=api,
        base_url=base_url,
        base_url_env=None if settings.base_url else own.base_url_env,
        key_env=(settings.api_key_env,) if settings.api_key_env else own.key_env,
        stream=own.stream if settings.stream is None else settings.stream,
        headers=_headers(settings, api, spoken.api_version),
        free=own.free,
        price_id=own.price_id,
        concurrency=own.concurrency,
        has_batch_api=spoken.batch if like else api != "chat",
        rules=_layered(_FILE.formats[api], spoken.rules, spoken.dialects.get(api, Rules()), settings),
    )


def model_rules(vendor: Vendor, model: ModelSettings) -> Rules:
    """The vendor's rules, under those of the known model, under the spec's. Raises Unsupported."""
    known = _model_like(model.like) if model.like else _model_served(vendor, model.name)
    if known is None:
        return _layered(vendor.rules, model)
    at_home = vendor.like == known.maker or (vendor.like is None and _speaks_as_maker(vendor, known))
    return _layered(vendor.rules, Rules(**_stated(known, _RULES if at_home else _PORTABLE_RULES)), model)


def describe_model(vendor: Vendor, model: ModelSettings) -> ModelFacts:
    """Family and size, the spec's if it gives them, and the day on which the vendor retires the model."""
    known, named = _model_served(vendor, model.name), _facts_in_name(model.name)
    if known is None:
        return ModelFacts(model.family or named.family, model.size or named.size)
    retirement = (known.retires, known.successor) if vendor.name == known.maker else (None, None)
    return ModelFacts(model.family or known.family, model.size or known.size or named.size, *retirement)


def undated(model: str) -> str:
    """The model of which `model` is a dated snapshot, or else `model` itself."""
    return re.sub(r"-20\d\d-?\d\d-?\d\d$", "", model)


def _facts_in_name(model: str) -> ModelFacts:
    """Names that differ in nothing but a count of parameters are a family. The size is in billions."""
    match _PARAMETERS.split(model.lower().rpartition("/")[2]):
        case [before, billions, millions, after]:
            return ModelFacts(before + after, float(billions) if billions else int(millions) / 1000)
    return ModelFacts()


def _headers(settings: VendorSettings, api: Api, usual_version: str | None) -> dict[str, str]:
    headers = {name.lower(): value for name, value in settings.headers.items()}
    for name, value in headers.items():
        if name in _KEY_HEADERS:
            raise Unsupported("headers", "A key does not belong in a spec. Name its variable in api_key_env.")
        if not re.fullmatch(r"[a-z0-9_-]+", name) or not (value.isascii() and value.isprintable()):
            raise Unsupported("headers", f"The header {name!r} must be one line of plain ASCII.")
    if settings.api_version and api != "messages":
        raise Unsupported("api_version", 'Only api = "messages" has versions.')
    if api == "messages" and (version := settings.api_version or usual_version):
        headers.setdefault("anthropic-version", version)
    return headers


def _stated(rules: Rules, names: tuple[str, ...] = _RULES) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(rules, name)) is not None}


def _layered(*layers: Rules) -> Rules:
    return Rules(**{name: value for layer in layers for name, value in _stated(layer).items()})


def _plain_name(model: str) -> str:
    """One spelling for `anthropic/claude-haiku-4.5:beta` and `claude-haiku-4-5-20251001`."""
    return undated(model.lower().rpartition("/")[2].partition(":")[0]).replace(".", "-")


@cache
def _models() -> dict[str, _KnownModel]:
    models: dict[str, _KnownModel] = {}
    for maker, entries in msgspec.toml.decode(Path(__file__).with_name("models.toml").read_bytes()).items():
        for name, entry in entries.items():
            like = entry.pop("like", None)
            inherited = _stated(models[_plain_name(like)], (*_RULES, "family")) if like else {}
            models[_plain_name(name)] = msgspec.convert({"maker": maker, **inherited, **entry}, _KnownModel)
    return models


def _speaks_as_maker(vendor: Vendor, model: _KnownModel) -> bool:
    return model.maker in _FILE.vendors and _FILE.vendors[model.maker].api == vendor.api


def _model_served(vendor: Vendor, name: str) -> _KnownModel | None:
    """A server of unknown make is taken to serve a known model only if it speaks that model's own format."""
    known = _models().get(_plain_name(name))
    return known if known and (vendor.like or _speaks_as_maker(vendor, known)) else None


def _model_like(name: str) -> _KnownModel:
    if known := _models().get(_plain_name(name)):
        return known
    closest = ", ".join(get_close_matches(_plain_name(name), _models(), cutoff=0))
    raise Unsupported("like", f"'{name}' is not a known model. The closest are: {closest}.")
