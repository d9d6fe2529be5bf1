"""Calls over HTTP: one session for each provider."""

import asyncio
import errno
import time
from dataclasses import dataclass

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from harness import __version__
from harness.engine.caller import Outcome
from harness.engine.deadlines import Deadlines
from harness.engine.secrets import Scrubber
from harness.environment import find_proxy
from harness.study import Arm, Provider
from providers.catalog import VENDOR_NAMES
from providers.limits import read_limits
from providers.types import Failure, HttpRequest, Limits, Reply, StreamReader, Wire
from providers.wires import join, wire

MAX_BODY_BYTES = 16 << 20
MAX_STREAM_BYTES = 128 << 20
MAX_BATCH_BYTES = 2 << 30
_MAX_CONTINUATIONS = 8
_CONTINUATION_ATTEMPTS = 4
_CONNECT_S = 30
_LIMITS_READ_EVERY_S = 0.5
_TRANSPORT_ERRORS = (aiohttp.ClientError, HttpProcessingError, OSError, UnicodeError)


class _TooLarge(OSError):
    pass


@dataclass(slots=True)
class _Route:
    wire: Wire
    url: URL
    session: aiohttp.ClientSession
    limits_due: float = 0.0

    def limits(self, response: aiohttp.ClientResponse) -> Limits | None:
        if (now := time.monotonic()) < self.limits_due or not (limits := read_limits(response.headers)):
            return None
        self.limits_due = now + _LIMITS_READ_EVERY_S
        return limits


class HttpCaller:
    def __init__(self, provider: Provider, key: str | None) -> None:
        self._provider = provider
        self._key = key
        self.scrub = Scrubber(key)
        self._routes: dict[str, _Route] = {}
        self._sessions: dict[str, aiohttp.ClientSession] = {}
        # The lane bounds the calls. A bound here too would count the wait for a connection as call time.
        self._connector = aiohttp.TCPConnector(limit=0)
        self._deadlines = Deadlines(provider.timeout_s)

    async def call(self, arm: Arm, request: bytes, repeat: int) -> Outcome:
        result, limits = await self._post(self._route(arm), request)
        if isinstance(result, Reply):
            if result.finish == "paused":
                result = await self.carry_on(arm, request, result)
            elif _cut_off_unannounced(arm, result):
                result.finish = "truncated"
        return self.scrub(result), limits

    async def carry_on(self, arm: Arm, request: bytes, paused: Reply) -> Reply | Failure:
        """The whole of a reply that the vendor paused, with the usage of all its parts."""
        route, whole, last = self._route(arm), paused, paused
        for _ in range(_MAX_CONTINUATIONS):
            request = route.wire.continued(request, last)
            part = await self._post_patiently(route, request)
            if isinstance(part, Failure):
                part.usage = (
                    join(whole, Reply("", "unknown", "", part.usage)).usage if part.usage else whole.usage
                )
                return part
            whole, last = join(whole, part), part
            if part.finish != "paused":
                break
        whole.resume = None
        return whole

    async def send(self, api: str, step: HttpRequest) -> bytes | Failure:
        """One step of a batch exchange."""
        if URL(step.url).origin() != URL(self._provider.base_url).origin():
            return Failure("stop_provider", "the server named another address, where the key must not go")
        try:
            async with (
                asyncio.timeout(self._provider.timeout_s),
                self._session(api).request(
                    step.method, step.url, data=step.body, headers=step.headers, allow_redirects=False
                ) as response,
            ):
                body = await _whole(response, MAX_BATCH_BYTES)
        except _TRANSPORT_ERRORS as error:
            failure = self._broken(error)
        else:
            if 200 <= response.status < 300:
                return body
            failure = wire(api).classify(response.status, response.headers, body)
        self.scrub(failure)
        return failure

    async def aclose(self) -> None:
        for session in self._sessions.values():
            await session.close()
        await self._connector.close()

    def _route(self, arm: Arm) -> _Route:
        if (route := self._routes.get(arm.label)) is None:
            format = wire(arm.form.api)
            url = URL(format.url(self._provider.base_url, arm.model, self._provider.stream))
            route = self._routes[arm.label] = _Route(format, url, self._session(arm.form.api))
        return route

    def _session(self, api: str) -> aiohttp.ClientSession:
        """Headers cost less on a session than on each request, and differ only by format."""
        if api not in self._sessions:
            provider = self._provider
            ours = {"content-type": "application/json", "user-agent": f"elicit-harness/{__version__}"}
            headers = ours | wire(api).headers(self._key) | provider.headers
            idle_s = provider.idle_timeout_s if provider.stream else None
            self._sessions[api] = aiohttp.ClientSession(
                connector=self._connector,
                connector_owner=False,
                headers={name.lower(): value for name, value in headers.items()},
                timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_S, sock_read=idle_s),
                cookie_jar=aiohttp.DummyCookieJar(),
                proxy=find_proxy(provider),
            )
        return self._sessions[api]

    async def _post(self, route: _Route, request: bytes) -> Outcome:
        body = route.wire.streamed(request) if self._provider.stream else request
        reader, limits, timeout = None, None, asyncio.Timeout(None)
        try:
            async with timeout:
                self._deadlines.start(timeout)
                async with route.session.post(route.url, data=body, allow_redirects=False) as response:
                    limits = route.limits(response)
                    if response.status != 200:
                        error_body = await _whole(response, MAX_BODY_BYTES)
                        return route.wire.classify(response.status, response.headers, error_body), limits
                    if not self._provider.stream or "json" in response.headers.get("Content-Type", ""):
                        return route.wire.read(await _whole(response, MAX_BODY_BYTES)), limits
                    await _feed(reader := route.wire.stream_reader(), response)
                    return reader.finish(), limits
        except _TRANSPORT_ERRORS as error:
            # A connection that breaks after the stream's last event has still delivered a paid answer.
            result = reader.finish() if reader else None
            return result if isinstance(result, Reply) else self._broken(error), limits
        finally:
            self._deadlines.end(timeout)

    async def _post_patiently(self, route: _Route, request: bytes) -> Reply | Failure:
        """Starting over would pay again for the parts already made, so a passing refusal is waited out here."""
        for attempt in range(_CONTINUATION_ATTEMPTS):
            result, _ = await self._post(route, request)
            if isinstance(result, Reply) or result.verdict not in ("slow_down", "unavailable", "unreachable"):
                break
            await asyncio.sleep(min(result.wait_s or 2**attempt, 60))
        return result

    def _broken(self, error: Exception) -> Failure:
        provider = self._provider
        match error:
            case _TooLarge():
                return Failure("retry", str(error))
            case UnicodeError() | aiohttp.InvalidURL():
                return Failure("stop_provider", "its address, or the proxy's, is not a valid host name")
            case aiohttp.ClientConnectorCertificateError():
                return Failure("unreachable", f"{error}. For a private certificate, set SSL_CERT_FILE")
            case OSError(errno=errno.EMFILE | errno.ENFILE):
                return Failure(
                    "unreachable", "out of file descriptors: raise `ulimit -n`, or lower `concurrency`"
                )
            case aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError():
                return Failure("unreachable", str(error))
            case aiohttp.ClientHttpProxyError():
                return Failure("unreachable", f"the proxy refused with HTTP {error.status}")
            case aiohttp.SocketTimeoutError():
                return Failure("retry", f"silent for {provider.idle_timeout_s:g} s (idle_timeout_s)")
            case TimeoutError():
                return Failure("retry", f"no whole reply within {provider.timeout_s:g} s (timeout_s)")
            case _:
                return Failure("retry", f"the connection broke: {type(error).__name__}: {error}"[:2000])


def _cut_off_unannounced(arm: Arm, reply: Reply) -> bool:
    """llama.cpp's Responses API calls a reply completed when the cap has ended it, perhaps within a number."""
    if arm.form.api != "responses" or arm.provider in VENDOR_NAMES or reply.usage is None:
        return False
    return reply.finish == "stop" and reply.usage.output == arm.form.max_output_tokens


async def _whole(response: aiohttp.ClientResponse, limit: int) -> bytes:
    content, chunks, size = response.content, [], 0
    while not content.at_eof():
        chunks.append(chunk := content.read_nowait() or await content.readany())
        if (size := size + len(chunk)) > limit:
            raise _TooLarge(f"the reply passed the limit of {limit >> 20} MB")
    return b"".join(chunks)


async def _feed(reader: StreamReader, response: aiohttp.ClientResponse) -> None:
    size = 0
    while chunk := await response.content.readany():
        if (size := size + len(chunk)) > MAX_STREAM_BYTES:
            raise _TooLarge(f"the stream passed the limit of {MAX_STREAM_BYTES >> 20} MB")
        reader.feed(chunk)
