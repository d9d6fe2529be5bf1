"""A spec's providers, resolved against the catalog and the environment."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

import msgspec

from harness.errors import nearest
from harness.spec.types import ModelSpec, ProviderSpec, Spec
from harness.study import LOCAL, Arm, Provider
from harness.toml_file import TomlFile
from providers.catalog import VENDOR_NAMES, Vendor, resolve_vendor
from providers.types import Limits, Unsupported

_STREAM_TIMEOUT_S = 3600
_PLAIN_TIMEOUT_S = 600
_IDLE_TIMEOUT_S = 300
_SLOW_TOKENS_PER_S = 20
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_LOOKS_LIKE_A_KEY = re.compile(r"(?=.*[a-z])(?=.*[A-Z0-9]).{30,}")


@dataclass(frozen=True)
class Host:
    settings: ProviderSpec
    provider: Provider
    vendor: Vendor | None  # None: the embedded model


def resolve_providers(file: TomlFile, spec: Spec, environment: Mapping[str, str]) -> dict[str, Host]:
    built_in = [*VENDOR_NAMES, LOCAL]
    for index, model in enumerate(spec.models):
        name, _, rest = model.id.partition("/")
        if not rest or rest != rest.strip():
            raise file.error(
                ("models", index, "id"),
                'write it as provider/model with no spaces, such as "openai/gpt-5.2".',
            )
        if name not in (known := [*built_in, *spec.providers]):
            raise file.error(
                ("models", index, "id"),
                f"there is no provider '{name}'. {nearest(name, known)} "
                f"A server of your own needs [providers.{name}] with its base_url.",
            )
    hosts = {}
    for name in dict.fromkeys([*spec.providers, *(model.id.partition("/")[0] for model in spec.models)]):
        settings = spec.providers.get(name, ProviderSpec())
        if name not in built_in and not settings.base_url:
            message = f"'{name}' is not built in, so it needs a base_url. {nearest(name, built_in)}"
            raise file.error(("providers", name), message)
        try:
            hosts[name] = _local(settings) if name == LOCAL else _hosted(name, settings, environment)
        except Unsupported as error:
            raise file.error(("providers", name, error.key), str(error)) from None
    return hosts


def with_time_to_think(host: Host, arms: Sequence[Arm]) -> Provider:
    """Default timeouts never cut off a paid call that is only using its cap. A stream may think in silence."""
    provider, forms = host.provider, [arm.form for arm in arms if arm.provider == host.provider.name]
    whole_s = max(form.max_output_tokens for form in forms) / _SLOW_TOKENS_PER_S
    silent_s = (
        max(form.max_output_tokens * (form.thinking is not False) for form in forms) / _SLOW_TOKENS_PER_S
    )
    return msgspec.structs.replace(
        provider,
        timeout_s=host.settings.timeout_s or max(provider.timeout_s, whole_s),
        idle_timeout_s=host.settings.idle_timeout_s or max(provider.idle_timeout_s, silent_s),
    )


def limits_of(settings: ProviderSpec | ModelSpec) -> Limits:
    return Limits(settings.rpm, settings.tpm, settings.input_tpm, settings.output_tpm)


def stated(settings: msgspec.Struct) -> dict[str, object]:
    """The settings that differ from their defaults."""
    return {
        field.name: value
        for field in msgspec.structs.fields(settings)
        if (value := getattr(settings, field.name)) != field.default and value != {}
    }


def _local(settings: ProviderSpec) -> Host:
    for key in stated(settings).keys() - {"price", *Limits.__struct_fields__}:
        raise Unsupported(key, "the embedded model has no such setting. Remove it, or rename this provider.")
    return Host(settings, _provider(LOCAL, settings, base_url=LOCAL, stream=False), None)


def _hosted(name: str, settings: ProviderSpec, environment: Mapping[str, str]) -> Host:
    variable = settings.api_key_env
    if variable is not None and (not _VARIABLE.fullmatch(variable) or _LOOKS_LIKE_A_KEY.fullmatch(variable)):
        raise Unsupported(
            "api_key_env", "give the name of a variable, such as LAB_KEY, and put the key in that."
        )
    vendor = resolve_vendor(name, settings)
    if settings.batch and not vendor.has_batch_api:
        raise Unsupported("batch", f"'{name}' has no batch API that is known here. Remove it.")
    address = settings.base_url or environment.get(vendor.base_url_env or "") or vendor.base_url
    base_url = _checked_address(address, "base_url" if settings.base_url else vendor.base_url_env)
    provider = msgspec.structs.replace(
        _provider(name, settings, base_url=base_url, stream=vendor.stream),
        redirected=name in VENDOR_NAMES and base_url != resolve_vendor(name, ProviderSpec()).base_url,
        key_env=vendor.key_env,
        headers=vendor.headers,
        max_concurrency=vendor.concurrency,
    )
    return Host(settings, provider, vendor)


def _provider(name: str, settings: ProviderSpec, *, base_url: str, stream: bool) -> Provider:
    return Provider(
        name=name,
        base_url=base_url,
        stream=stream,
        batch=settings.batch,
        concurrency=settings.concurrency,
        limits=limits_of(settings),
        timeout_s=settings.timeout_s or (_STREAM_TIMEOUT_S if stream else _PLAIN_TIMEOUT_S),
        idle_timeout_s=settings.idle_timeout_s or _IDLE_TIMEOUT_S,
        attempts=settings.attempts,
        outage_s=settings.outage_s,
    )


def _checked_address(address: str, origin: str | None) -> str:
    """The address is written to the log, so no message quotes one that may hold a secret."""
    address = address.strip().rstrip("/")
    try:
        url = urlsplit(address)
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0 and " " not in address
    except ValueError:
        valid = False
    if not valid or not address.isprintable():
        raise Unsupported("base_url", f"{origin} must be an address such as http://127.0.0.1:8000/v1.")
    if "@" in url.netloc or url.query or url.fragment:
        raise Unsupported(
            "base_url", f"{origin} cannot hold a login or a query. Name a key with api_key_env."
        )
    if url.path.endswith(("/chat/completions", "/responses", "/messages")):
        raise Unsupported("base_url", f"{origin} names an endpoint. End it where the vendor's SDK would.")
    return address
