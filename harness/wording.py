"""Times and money as people read them."""


def duration(seconds: float) -> str:
    seconds = max(seconds, 0)
    if seconds < 99.5:
        return f"{seconds:.0f} s"
    if seconds < 99.5 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86400:,.0f} days"


def dollars(usd: float) -> str:
    """Small sums get more digits, and never read as nothing."""
    if 0 < usd < 0.1:
        return f"${usd:.4f}" if usd >= 0.00005 else "<$0.0001"
    return f"${usd:,.2f}"
