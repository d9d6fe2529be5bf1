"""What every wire format takes and gives. Nothing here touches the network."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeVar

from msgspec import Struct

Finish = Literal["stop", "truncated", "refused", "paused", "unknown"]

Verdict = Literal[
    "slow_down",  # throttled: pause the provider and ask again
    "retry",  # passing, and perhaps particular to this call
    "unavailable",  # the service is down or overloaded
    "unreachable",  # no connection could be made, so nothing was sent
    "reject_prompt",  # this prompt will never be accepted: too long, or against policy
    "bad_request",  # refused for a cause that may be the arm's settings; a resume asks again
    "stop_model",  # unknown id, no access, or the model's daily quota
    "stop_provider",  # bad key, no credit
]


class Unsupported(Exception):
    """A setting that a vendor or model cannot honour. `key` is its name in the spec."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Conversation(Struct, frozen=True):
    """What to say. `examples` are (question, reply) turns that come before `prompt`."""

    prompt: str
    system: str | None = None
    examples: tuple[tuple[str, str], ...] = ()


class Usage(Struct, gc=False):
    """Tokens billed. `cached` and `cache_write` are parts of `input`; `reasoning` is part of `output`."""

    input: int = 0
    output: int = 0
    reasoning: int | None = None
    cached: int = 0
    cache_write: int = 0
    searches: int = 0
    billed_usd: float | None = None  # where the vendor states the charge itself


class Reply(Struct, gc=False, omit_defaults=True):
    """What a model said. It goes into the log as it is."""

    text: str
    finish: Finish
    vendor_finish: str
    usage: Usage | None  # None: the server did not report it
    served_model: str | None = None
    thinking: str = ""
    narration: str = ""  # text that came before the last search result, and is not the answer
    sources: tuple[str, ...] = ()
    resume: Any = None  # only while paused: what `Wire.continued` needs
    refusal: str = ""  # the words of a refusal that the vendor sends apart from the text


class Failure(Struct, gc=False, omit_defaults=True):
    """A call that brought no reply from the model."""

    verdict: Verdict
    message: str
    status: int | None = None
    wait_s: float | None = None
    usage: Usage | None = None  # what was billed all the same, if known


class Limits(Struct, frozen=True, omit_defaults=True):
    """Allowances per minute; None is not known."""

    rpm: float | None = None
    tpm: float | None = None
    input_tpm: float | None = None
    output_tpm: float | None = None


class StreamReader(Protocol):
    """Builds one reply from an event stream that arrives in arbitrary pieces. Never raises on bad input."""

    def feed(self, chunk: bytes) -> None: ...

    def finish(self) -> Reply | Failure: ...


class Wire(Protocol):
    """One wire format. Bodies are canonical JSON without any streaming field."""

    def url(self, base_url: str, model: str, stream: bool) -> str: ...

    def headers(self, key: str | None) -> dict[str, str]: ...

    def streamed(self, body: bytes) -> bytes:
        """The same request, asking for an event stream."""

    def read(self, body: bytes) -> Reply | Failure:
        """A whole HTTP 200 body. Never raises on bad input."""

    def stream_reader(self) -> StreamReader: ...

    def classify(self, status: int, headers: Mapping[str, str], body: bytes) -> Failure:
        """Any other status. `headers` ignores letter case."""

    def continued(self, body: bytes, paused: Reply) -> bytes:
        """The request that carries on from `paused`, which was the reply to `body`."""


class HttpRequest(Struct):
    """A step of a batch exchange. The sender adds `Wire.headers`, which `headers` overrides."""

    method: str
    url: str
    body: bytes | None = None
    headers: dict[str, str] = {}


T = TypeVar("T")

# Yields requests and is sent each 2xx body; the driver handles every other status.
# A body that makes no sense raises ValueError or msgspec.DecodeError.
Steps = Generator[HttpRequest, bytes, T]


class BatchResults(Struct):
    """A batch that is over. Lines may be missing; `failure` says why if the whole batch failed."""

    lines: dict[str, Reply | Failure]
    failure: Failure | None = None


class BatchApi(Protocol):
    """One vendor's batch API, for one model at a time."""

    @property
    def max_requests(self) -> int: ...

    @property
    def max_bytes(self) -> int: ...

    def prepare(
        self, base_url: str, model: str, label: str, lines: Sequence[tuple[str, bytes]]
    ) -> Steps[HttpRequest]:
        """Do what is free and safe to repeat with (id, body) lines; return the call that makes the batch."""

    def created(self, body: bytes) -> str:
        """The batch's id, from the reply to that call."""

    def find(self, base_url: str, label: str, count: int, since: float) -> Steps[list[str]]:
        """Ids of the batches that a create call, cut off at Unix time `since`, may have made."""

    def poll(self, base_url: str, batch_id: str) -> Steps[BatchResults | None]:
        """The results, or None while the batch is running."""
