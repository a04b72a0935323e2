"""What most commands share: two options, and safe printing of users' words."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

Models = Annotated[
    Path | None, Option(metavar="DIR", help="A bundle's folder. [default: the shipped bundle]")
]
Workers = Annotated[
    int | None, Option(min=1, metavar="N", help="Worker processes. [default: one a CPU]")
]


def printable(text: str) -> str:
    """Escapes what could move the cursor or pass for another line, and what stdout cannot show."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
