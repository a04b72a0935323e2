"""Prints text that may hold users' words."""


def printable(text: str) -> str:
    """A file's name could otherwise move the cursor, or pass for another line."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
