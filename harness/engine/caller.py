"""The seam between deciding to make a call and making it."""

from collections.abc import Sequence
from typing import Protocol

from harness.study import Arm, Provider
from providers.types import Failure, Limits, Reply

# The limits are those that the vendor announced with this reply, if they were read.
Outcome = tuple[Reply | Failure, Limits | None]


class Caller(Protocol):
    """Makes one provider's calls. It knows nothing of the plan, limits, retries, budget or log."""

    async def call(self, arm: Arm, request: bytes, repeat: int) -> Outcome:
        """One attempt. Whatever goes wrong comes back as a Failure, in bounded time, with no secret in it."""

    async def aclose(self) -> None: ...


class Fleet(Protocol):
    """Where a run's calls are made: in this process, or on a cluster."""

    def ceilings(self, providers: Sequence[Provider]) -> dict[str, int]:
        """The most calls that each provider may have open."""

    async def caller(self, provider: Provider, key: str | None) -> Caller:
        """Returns once calls can go out at once."""
