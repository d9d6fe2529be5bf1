"""A spec with every default resolved: all that is needed to make a run's calls, or to read its log."""

from msgspec import Struct


class Arm(Struct, frozen=True, kw_only=True):
    """One model with every setting that changes its requests."""

    label: str
    provider: str
    model: str
    effort: str | None
    prompt: str


class Study(Struct, frozen=True, kw_only=True):
    seed: int
    repeats: int
    arms: tuple[Arm, ...]
