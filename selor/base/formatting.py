"""Values as tables show them. It imports no package, so that `selor --help` stays instant."""

import math


def cell_text(value: object) -> str:
    """A value as a table shows it: numbers short, with thousands marks."""
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        if 1000 <= abs(value) < 1e15:
            return f"{value:,.0f}"
        return f"{value:.3f}" if 0.01 <= abs(value) < 100 or not value else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else str(value).replace("\n", "\\n")


def amount_texts(amount: float, spread: float | None) -> tuple[str, str]:
    """An amount and its spread, if it has one: to four digits, or the spread's second."""
    known = spread is not None and not math.isnan(spread)
    spread = spread if spread and known else 0.0
    sizes = [(max(abs(amount), spread), 3), (spread, 1)]
    decimals = max((more - math.floor(math.log10(size)) for size, more in sizes if size), default=0)

    def text(value: float) -> str:
        full = f"{round(value, decimals):z,.{max(0, decimals)}f}"
        return full.rstrip("0").rstrip(".") if decimals > 0 else full

    return text(amount), text(spread) if known else ""
