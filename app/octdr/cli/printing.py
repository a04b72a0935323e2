"""Prints text that may hold users' words."""

import sys


def printable(text: str) -> str:
    """Escapes what could move the cursor or pass for another line, and what stdout cannot show."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
