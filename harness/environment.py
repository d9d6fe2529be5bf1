"""Keys, addresses and proxies from the environment and from .env files."""

import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from harness.errors import InputError
from harness.study import Provider


def read_environment(folder: Path) -> dict[str, str]:
    """The process's variables over those of the .env in `folder`, over those of the working folder's."""
    found: dict[str, str | None] = {}
    for path in (Path(".env"), folder / ".env"):
        if path.is_file():
            from dotenv import dotenv_values

            try:
                found |= dotenv_values(path, encoding="utf-8-sig")
            except (OSError, UnicodeDecodeError):
                raise InputError(f"Cannot read {path}. It must be readable, and saved as UTF-8.") from None
    return {
        name: value.strip()
        for name, value in [*found.items(), *os.environ.items()]
        if value and value.strip()
    }


def find_key(provider: Provider, environment: Mapping[str, str]) -> str | None:
    """The provider's own key, or None if it takes none. An error names the variable, never its value."""
    for name in provider.key_env:
        if key := environment.get(name):
            if not (key.isascii() and key.isprintable()) or " " in key:
                raise InputError(f"{name} holds a space or a character that no key has. Copy the key again.")
            return key
    if provider.key_env:
        raise InputError(
            f"The provider '{provider.name}' needs a key. Set {' or '.join(provider.key_env)} "
            "in the environment, or in a .env file beside the spec."
        )
    return None


def find_proxy(provider: Provider) -> str | None:
    """From the usual variables, once: aiohttp's `trust_env` would look again for every call."""
    url, proxies = urlsplit(provider.base_url), getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    if not proxy.startswith(("http://", "https://")):
        raise InputError(
            f"Only HTTP proxies work. Set {url.scheme.upper()}_PROXY to one, or add {url.hostname} to NO_PROXY."
        )
    return proxy
