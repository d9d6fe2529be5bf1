"""How many calls each provider may have open, given the limit on file descriptors."""

import contextlib
import sys

_KEPT_FREE = 56  # for the log, imports, DNS and sockets that are closing


def share_descriptors(wanted: dict[str, int]) -> dict[str, int]:
    """Each provider's wish if all fit, raising the soft limit if need be; else fair shares of what there is."""
    room = _raise_limit(sum(wanted.values()) + _KEPT_FREE) - _KEPT_FREE
    shares: dict[str, int] = {}
    for name in sorted(wanted, key=wanted.__getitem__):
        shares[name] = max(min(wanted[name], room // (len(wanted) - len(shares))), 1)
        room -= shares[name]
    return shares


def _raise_limit(needed: int) -> int:
    if sys.platform == "win32":
        return needed
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return needed
    if soft < needed:
        with contextlib.suppress(ValueError, OSError):
            raised = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            return raised
    return soft
