"""What a reply's headers say about rate limits and waiting."""

import math
import time
from collections.abc import Mapping

from providers.types import Limits


def read_limits(headers: Mapping[str, str]) -> Limits | None:
    """The allowances per minute that `headers` (which ignores letter case) states, if any."""
    get = headers.get
    limits = Limits(
        rpm=number(get("x-ratelimit-limit-requests") or get("anthropic-ratelimit-requests-limit")) or None,
        tpm=number(get("x-ratelimit-limit-tokens") or get("anthropic-ratelimit-tokens-limit")) or None,
        input_tpm=number(get("anthropic-ratelimit-input-tokens-limit")) or None,
        output_tpm=number(get("anthropic-ratelimit-output-tokens-limit")) or None,
    )
    return limits if limits.rpm or limits.tpm or limits.input_tpm or limits.output_tpm else None


def read_wait(headers: Mapping[str, str]) -> float | None:
    """The seconds for which `headers` asks us to wait, if it does."""
    if (milliseconds := number(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    after = headers.get("retry-after")
    if (seconds := number(after)) is not None:
        return seconds
    if (moment := _unix_time(after)) is None:
        return None
    # Against the server's own clock where it gives it, since ours may be wrong.
    return max(0.0, moment - (_unix_time(headers.get("date")) or time.time()))


def number(text: str | None) -> float | None:
    """`text` as a finite number that is not negative; None for anything else."""
    if text is None:
        return None
    try:
        value = float(text)
    except ValueError:
        return None
    return value if 0 <= value < math.inf else None


def _unix_time(http_date: str | None) -> float | None:
    from email.utils import mktime_tz, parsedate_tz  # slow to import, and seldom needed

    try:
        parts = parsedate_tz(http_date)
        return float(mktime_tz(parts)) if parts else None
    except (ValueError, OverflowError):
        return None
