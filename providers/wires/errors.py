"""What to do about an error. Gateways mix the vendors' error formats, so one reader knows them all."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.json import Decoder

from providers.limits import number, read_wait
from providers.types import Failure, Usage, Verdict
from providers.wires.decoding import decode

MAX_MESSAGE = 2_000
_MAX_BODY = 1_000_000  # no vendor's error is longer

_JSON: Decoder[Any] = Decoder()

_BAD_KEY = {"invalid_api_key", "authentication_error", "API_KEY_INVALID", "UNAUTHENTICATED"}
_NO_CREDIT = {
    *("insufficient_quota", "credit_balance_exhausted", "billing_not_active", "billing_hard_limit_reached"),
    *("organization_spend_limit_exceeded", "project_spend_limit_exceeded", "api_key_spend_limit_exceeded"),
    *("organization_usage_limit_exceeded", "billing_error"),
    *("enforced_spend_limit_reached", "contract_spend_limit_reached"),
}
_BAD_PROMPT = {
    *("context_length_exceeded", "exceed_context_size_error", "request_too_large"),
    *("invalid_prompt", "bio_policy", "content_policy_violation", "content_filter"),
}
# For errors inside a stream or a batch, which have no HTTP status.
_STATUS_OF = {
    **dict.fromkeys(("rate_limit_error", "rate_limit_exceeded", "slow_down", "RESOURCE_EXHAUSTED"), 429),
    **dict.fromkeys(("overloaded_error", "server_is_overloaded", "UNAVAILABLE"), 503),
    **dict.fromkeys(("invalid_request_error", "INVALID_ARGUMENT", "FAILED_PRECONDITION"), 400),
    **dict.fromkeys(("permission_error", "PERMISSION_DENIED"), 403),
    **dict.fromkeys(("not_found_error", "NOT_FOUND"), 404),
}

# Words are read only where a vendor has no code for the cause.
_NO_CREDIT_WORDS = "credit balance is too low|^you have reached your specified"
_UNKNOWN_MODEL_WORDS = "supported api model names|model not exist|is not a valid model id"
_LONG_PROMPT_WORDS = "prompt is too long|maximum context length|input token count.{0,40} exceeds"
_LARGE_CAP_WORDS = "max_(completion_)?tokens.{0,40} is too large"

_ROUTE_ADVICE = " The provider's base_url or api may be wrong."
_CAP_ADVICE = " Lower max_output_tokens."


def classify(status: int, headers: Mapping[str, str], body: bytes) -> Failure:
    """The failure that an HTTP status other than 200 stands for."""
    if 300 <= status < 400:
        target = headers.get("location", "another address").partition("?")[0]
        words = f"HTTP {status}: redirects are not followed. If you trust it, set base_url to match {target}"
        return Failure("stop_provider", _bounded(words), status)
    failure = from_error(decode(_JSON, body[:_MAX_BODY]), status, text=_text(body))
    if (wait := read_wait(headers)) is not None:
        failure.wait_s = wait
    match headers.get("x-should-retry"), failure.verdict:
        case "true", "bad_request":
            failure.verdict = "retry"
        case "false", "retry":
            failure.verdict = "bad_request"
    return failure


def not_a_reply(body: bytes) -> Failure:
    """The failure for an HTTP 200 body that holds no reply."""
    document = decode(_JSON, body[:_MAX_BODY])
    if isinstance(document, dict) and document.get("error"):
        return from_error(document)
    return Failure("retry", _bounded(f"The server's answer is not a reply: {_text(body) or '(empty)'}"))


def gave_up(vendor_finish: str, usage: Usage | None) -> Failure:
    """The failure for a reply that the vendor, not the model, broke off."""
    return Failure("retry", f"The vendor broke off the reply: {vendor_finish}", usage=usage)


def from_error(error: Any, status: int | None = None, usage: Usage | None = None, text: str = "") -> Failure:
    """The failure for an error in any vendor's format. `text` is quoted if the error has no message."""
    fields = _unwrapped(error)
    codes = [*_strings(fields, "code", "type", "status")]
    codes += _strings(fields.get("details"), "error_code", "reason")
    codes += _strings(fields.get("metadata"), "error_type", "reason")
    said = [*_strings(fields, "message", "error", "detail"), *_strings(fields.get("metadata"), "raw")]
    words = _bounded(" ".join(said) or text or "(no message)")
    verdict, advice = _verdict(status or _implied_status(fields, codes), set(codes), words.lower(), fields)
    label = " ".join([f"HTTP {status}" if status else "Error", *codes[:1]])
    head = f"{label}: {words}"[: MAX_MESSAGE - len(advice)]
    return Failure(verdict, head + advice, status, _retry_delay(fields), usage)


def _unwrapped(error: Any) -> dict[str, Any]:
    if isinstance(error, str):
        return {"message": error}
    fields = next(iter(_tables(error)), {})
    return next(iter(_tables(fields.get("error"))), fields)


def _verdict(status: int, codes: set[str], words: str, error: dict[str, Any]) -> tuple[Verdict, str]:
    if "in_flight_budget_exhausted" in codes:
        return "slow_down", ""
    if status in (401, 407) or codes & _BAD_KEY:
        return "stop_provider", ""
    if status == 402 or codes & _NO_CREDIT or re.search(_NO_CREDIT_WORDS, words):
        return "stop_provider", ""
    if "FAILED_PRECONDITION" in codes and re.search("billing|location", words):
        return "stop_provider", ""
    # No wait cures these, but the cause is the arm's cap or the account's tier rather than one prompt.
    if (status == 400 and _cap_too_large(words)) or (status == 429 and words.startswith("request too large")):
        return "bad_request", _CAP_ADVICE
    if status == 429:
        return ("stop_model" if _quota_spent(error, words) else "slow_down"), ""
    if status == 413 or codes & _BAD_PROMPT or any(_strings(error.get("metadata"), "flagged_input")):
        return "reject_prompt", ""
    if status == 400 and re.search(_LONG_PROMPT_WORDS, words):
        return "reject_prompt", ""
    if status == 403 or "model_not_found" in codes or re.search(_UNKNOWN_MODEL_WORDS, words):
        return "stop_model", ""
    if status in (404, 405, 410, 501):
        return "stop_model", _ROUTE_ADVICE
    if (
        status in (502, 503, 504)
        or 520 <= status <= 530
        or codes & {"overloaded_error", "server_is_overloaded"}
    ):
        return "unavailable", ""
    return ("bad_request" if 400 <= status < 500 and status not in (408, 409, 499) else "retry"), ""


def _cap_too_large(words: str) -> bool:
    """Whether the output cap alone overruns the context window."""
    sizes = re.search(r"context length is (\d{1,9}) .{0,200}?\b(\d{1,9}) in the (completion|output)", words)
    return bool(re.search(_LARGE_CAP_WORDS, words) or (sizes and int(sizes[2]) >= int(sizes[1])))


def _quota_spent(error: dict[str, Any], words: str) -> bool:
    """Whether a 429 is for a daily quota, or one of zero."""
    quotas = [
        quota for detail in _tables(error.get("details")) for quota in _tables(detail.get("violations"))
    ]
    if quotas:
        return "PerDay" in " ".join(_strings(quotas, "quotaId")) or "0" in _strings(quotas, "quotaValue")
    return bool(re.search("per[ -]day", words))


def _implied_status(error: dict[str, Any], codes: list[str]) -> int:
    if isinstance(code := error.get("code"), int) and 400 <= code < 600:
        return code
    return next((_STATUS_OF[code] for code in codes if code in _STATUS_OF), 500)


def _retry_delay(error: dict[str, Any]) -> float | None:
    for delay in _strings(error.get("details"), "retryDelay"):
        if (seconds := number(delay.removesuffix("s"))) is not None:
            return seconds + 1 if delay[:-1].isdigit() else seconds  # whole seconds are rounded down
    return None


def _tables(value: Any) -> list[dict[str, Any]]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _strings(tables: Any, *names: str) -> Iterator[str]:
    values = (table.get(name) for table in _tables(tables) for name in names)
    return (value for value in values if value and isinstance(value, str))


def _text(body: bytes) -> str:
    return body[: 4 * MAX_MESSAGE].decode(errors="replace").strip()


def _bounded(message: str) -> str:
    return " ".join(message[: 4 * MAX_MESSAGE].split())[:MAX_MESSAGE]
