"""Each class of error, in the shapes that the vendors document."""

import pytest

from providers.limits import read_limits, read_wait
from providers.types import Limits
from providers.wires import wire
from tests.vendors.helpers import encoded


def openai(message="No.", code=None, type="invalid_request_error", **more):
    return {"error": {"message": message, "type": type, "param": None, "code": code, **more}}


def anthropic(type, message="No.", **more):
    return {"type": "error", "error": {"type": type, "message": message, **more}}


def google(status, message="No.", *details):
    return {"error": {"code": 400, "message": message, "status": status, "details": list(details)}}


def quota(name, value="250"):
    violations = [{"quotaId": "TokensPerMinute"}, {"quotaId": name, "quotaValue": value}]
    words = "You exceeded your current quota, please check your plan and billing details."
    return google("RESOURCE_EXHAUSTED", words, {"violations": violations}, {"retryDelay": "34s"})


def too_long(prompt, cap):
    sizes = f"({prompt} in the messages, {cap} in the completion)"
    return openai(f"This model's maximum context length is 8192 tokens. However, you requested more {sizes}.")


CASES = {
    "slow_down": [
        (429, openai("Rate limit reached on tokens per min (TPM).", "rate_limit_exceeded")),
        (429, anthropic("rate_limit_error", details={"error_code": "ramp_limit_exceeded"})),
        (429, quota("GenerateRequestsPerMinutePerProjectPerModel")),
        (429, b"<html>Too many requests</html>"),
        (402, openai(code=402, metadata={"reason": "in_flight_budget_exhausted"})),
    ],
    "unavailable": [
        (529, anthropic("overloaded_error")),
        (503, google("UNAVAILABLE")),
        (500, openai(code="server_is_overloaded")),
        (502, b"<html>Bad gateway</html>"),
        (504, b""),
    ],
    "retry": [(500, anthropic("api_error")), (408, b""), (409, openai()), (500, b"\xff\xfe")],
    "stop_provider": [
        (401, b"Unauthorized"),
        (400, [google("INVALID_ARGUMENT", "API key not valid.", {"reason": "API_KEY_INVALID"})]),
        (429, openai(type="insufficient_quota")),
        (429, openai(code="project_spend_limit_exceeded")),
        (400, openai(code="billing_hard_limit_reached")),
        (400, anthropic("invalid_request_error", "Your credit balance is too low to access the API.")),
        (400, anthropic("invalid_request_error", "You have reached your specified API usage limits.")),
        (429, anthropic("rate_limit_error", details={"error_code": "enforced_spend_limit_reached"})),
        (402, google("RESOURCE_EXHAUSTED")),
        (400, google("FAILED_PRECONDITION", "Enable billing on your project.")),
        (307, b""),
    ],
    "stop_model": [
        (400, openai(code="model_not_found")),
        (400, openai("The supported API model names are a or b, but you passed c.")),
        (404, anthropic("not_found_error", "model: claude-9")),
        (404, {"detail": "Not Found"}),
        (403, anthropic("permission_error")),
        (429, quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier")),
        (429, quota("GenerateRequestsPerMinutePerProjectPerModel-FreeTier", "0")),
        (429, openai("Rate limit reached on requests per day (RPD).", "rate_limit_exceeded")),
    ],
    "reject_prompt": [
        (400, openai(code="context_length_exceeded")),
        (400, openai(code="bio_policy")),
        (400, anthropic("invalid_request_error", "prompt is too long: 300000 tokens > 200000 maximum")),
        (400, google("INVALID_ARGUMENT", "The input token count (2000000) exceeds the maximum allowed.")),
        (400, too_long(9000, 100)),
        (403, openai(code=403, metadata={"flagged_input": "..."})),
        (413, anthropic("request_too_large", "Request too large.")),
    ],
    "bad_request": [
        (400, google("INVALID_ARGUMENT")),
        (400, anthropic("invalid_request_error", "max_tokens: too many")),
        (400, too_long(50, 16_000)),
        (422, {"detail": [{"loc": ["body", "seed"], "msg": "not an integer"}]}),
        (429, openai("Request too large for gpt-5.2: Limit 30000, Requested 32000.", "rate_limit_exceeded")),
    ],
}


def classify(status, body, headers=None):
    return wire("chat").classify(status, headers or {}, body if isinstance(body, bytes) else encoded(body))


@pytest.mark.parametrize(("verdict", "status", "body"), [(v, *case) for v in CASES for case in CASES[v]])
def test_an_error_is_classed_by_its_cause_not_only_its_status(verdict, status, body):
    failure = classify(status, body)
    assert (failure.verdict, failure.status) == (verdict, status)


def test_x_should_retry_is_obeyed_but_never_hides_spent_credit():
    assert classify(400, openai(), {"x-should-retry": "true"}).verdict == "retry"
    assert classify(500, openai(), {"x-should-retry": "false"}).verdict == "bad_request"
    assert (
        classify(429, openai(code="insufficient_quota"), {"x-should-retry": "true"}).verdict
        == "stop_provider"
    )


def test_a_message_has_the_vendors_words_and_the_cure_within_a_bound():
    assert classify(400, openai("Bad\n  seed.", "bad_value")).message == "HTTP 400 bad_value: Bad seed."
    assert "not an integer" in classify(422, {"detail": [{"msg": "not an integer"}]}).message
    assert "no such tag" in classify(404, {"error": "no such tag"}).message
    assert "base_url" in classify(404, b"<html>" + b"Not found. " * 10_000).message
    assert len(classify(500, openai("x" * 100_000)).message) == 2000
    moved = classify(308, b"", {"location": "https://new.example/v1?key=secret"}).message
    assert "https://new.example/v1" in moved and "secret" not in moved


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, 0.25),
        ({"retry-after-ms": "soon", "retry-after": "1.5"}, 1.5),
        ({"retry-after": "Sat, 02 Jan 2027 08:00:30 GMT", "date": "Sat, 02 Jan 2027 08:00:00 GMT"}, 30),
        ({"retry-after": "Thu, 01 Jan 2015 00:00:00 GMT"}, 0),
        *(
            ({"retry-after": junk}, None)
            for junk in ("-1", "nan", "inf", "", "a b c d e", "1 Jan 99999999999 0:0")
        ),
    ],
)
def test_a_wait_is_read_from_any_form_of_retry_after(headers, wait):
    assert read_wait(headers) == classify(429, openai(), headers).wait_s == wait


def test_geminis_wait_is_in_the_body_and_rounded_down():
    assert classify(429, quota("PerMinute")).wait_s == 35


def test_junk_in_limit_headers_is_ignored():
    for junk in ("0", "-5", "nan", "1e999", "many", ""):
        assert read_limits({"x-ratelimit-limit-requests": junk}) is None
        assert read_limits({"x-ratelimit-limit-requests": junk, "x-ratelimit-limit-tokens": "900"}) == Limits(
            tpm=900
        )
