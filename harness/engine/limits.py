"""Known limits on requests and tokens, kept by spacing calls evenly."""

from aiolimiter import AsyncLimiter
from msgspec.structs import astuple

from providers.types import Limits

_HEADROOM = 0.985  # the vendor's clock sees our calls with jitter
_BURST_S = 0.1  # a minute's bucket would open with a minute's calls at once
_MAX_CREDIT_S = 0.5


class Bucket:
    """A call goes first and is paid off afterwards, so one larger than the bucket neither starves nor bursts."""

    def __init__(self, per_second: float) -> None:
        self.per_second = per_second
        self._limiter = AsyncLimiter(per_second * _BURST_S, _BURST_S)
        self.owed = 0.0
        self._opening = self._limiter.max_rate

    def charge(self, amount: float) -> None:
        """A negative amount is a refund."""
        self.owed = max(self.owed + self._opening + amount, -self.per_second * _MAX_CREDIT_S)
        self._opening = 0.0

    async def pay_instalment(self) -> None:
        instalment = self._limiter.max_rate / 4
        await self._limiter.acquire(instalment)
        self.owed -= instalment


class Gate:
    """The limits of a provider or of one model: the lower of what the spec says and what the vendor says."""

    def __init__(self, stated: Limits) -> None:
        self._stated = stated
        self._announced: Limits | None = None
        self.buckets: dict[str, Bucket] = {}
        self.learn(Limits())

    def learn(self, announced: Limits) -> None:
        if announced == self._announced:
            return
        self._announced = announced
        for name, *both in zip(
            Limits.__struct_fields__, astuple(self._stated), astuple(announced), strict=True
        ):
            if known := [limit for limit in both if limit]:
                per_second, old = min(known) / 60 * _HEADROOM, self.buckets.get(name)
                if old is None or old.per_second != per_second:
                    self.buckets[name] = Bucket(per_second)
                    self.buckets[name].owed = old.owed if old else 0.0

    def charge(self, requests: int, input_tokens: float, output_tokens: float) -> None:
        for name, bucket in self.buckets.items():
            if name == "rpm":
                bucket.charge(requests)
            else:
                bucket.charge(input_tokens * (name != "output_tpm") + output_tokens * (name != "input_tpm"))

    def in_debt(self) -> tuple[str, Bucket] | None:
        """The limit that the next call must wait for."""
        for name, bucket in self.buckets.items():
            if bucket.owed > 0:
                return name, bucket
        return None
