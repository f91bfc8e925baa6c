"""Values as tables show them. It imports nothing, so that `selor --help` stays instant."""


def cell_text(value: object) -> str:
    """A value as a table shows it: numbers short, with thousands marks."""
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        if 1000 <= abs(value) < 1e15:
            return f"{value:,.0f}"
        return f"{value:.3f}" if 0.01 <= abs(value) < 100 or not value else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else str(value).replace("\n", "\\n")
