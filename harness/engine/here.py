"""The fleet of one: calls made by this process."""

from collections.abc import Sequence

from harness.engine.caller import Caller
from harness.engine.descriptors import share_descriptors
from harness.errors import InputError
from harness.study import LOCAL, Arm, Provider
from providers.types import Unsupported

DEFAULT_CEILING = 2048


class Here:
    def __init__(self, arms: Sequence[Arm]) -> None:
        """Fetches the local models among `arms`, so that a refusal comes before any spending."""
        self._local_arms = [arm for arm in arms if arm.weights]
        for weights, revision in sorted({(arm.weights, arm.form.revision) for arm in arms if arm.weights}):
            from providers.local.files import prepare

            try:
                prepare(weights, revision)
            except Unsupported as error:
                raise InputError(str(error)) from None

    def ceilings(self, providers: Sequence[Provider]) -> dict[str, int]:
        hosted = [provider for provider in providers if provider.name != LOCAL]
        ceilings = share_descriptors({provider.name: wanted_ceiling(provider) for provider in hosted})
        if self._local_arms:
            ceilings[LOCAL] = local_ceiling(self._local_arms)
        return ceilings

    async def caller(self, provider: Provider, key: str | None) -> Caller:
        return make_caller(provider, key)


def wanted_ceiling(provider: Provider) -> int:
    return provider.concurrency or provider.max_concurrency or DEFAULT_CEILING


def local_ceiling(arms: Sequence[Arm]) -> int:
    """Enough open calls to fill a chunk for each local model."""
    from providers.local.model import BATCH_SIZE

    return BATCH_SIZE * len({arm.model for arm in arms if arm.weights})


def make_caller(provider: Provider, key: str | None, threads: int | None = None) -> Caller:
    if provider.name == LOCAL:
        from harness.engine.local import LocalCaller

        return LocalCaller(threads)
    from harness.engine.http import HttpCaller

    return HttpCaller(provider, key)
