"""Rows of Markdown tables."""


def row(*cells: object) -> str:
    return "| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells) + " |"


def header(*titles: str) -> str:
    return row(*titles) + "\n" + "|---" * len(titles) + "|"
