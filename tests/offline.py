import psutil


def is_offline():
    """Whether loopback is the only network, as under .ci/offline."""
    return {name for name, stats in psutil.net_if_stats().items() if stats.isup} == {"lo"}
