"""Formatting values for tables. Only `math` is imported, so that `selor --help` stays instant."""

import math


def cell_text(value: object) -> str:
    """Format a value for a table. Numbers are rounded, and get thousands separators."""
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        if 1000 <= abs(value) < 1e15:
            return f"{value:,.0f}"
        return f"{value:.3f}" if 0.01 <= abs(value) < 100 or not value else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else str(value).replace("\n", "\\n")


def amount_texts(amount: float, spread: float | None) -> tuple[str, str]:
    """Format an amount and its spread to four digits, or to the spread's second if finer."""
    has_spread = spread is not None and not math.isnan(spread)
    spread = spread if spread and has_spread else 0.0
    sizes = [(max(abs(amount), spread), 3), (spread, 1)]
    decimals = max((more - math.floor(math.log10(size)) for size, more in sizes if size), default=0)

    def text(value: float) -> str:
        full = f"{round(value, decimals):z,.{max(0, decimals)}f}"
        return full.rstrip("0").rstrip(".") if decimals > 0 else full

    return text(amount), text(spread) if has_spread else ""
