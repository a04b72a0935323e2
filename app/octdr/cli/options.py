"""Options that most commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

Models = Annotated[
    Path | None, Option(metavar="DIR", help="A bundle's folder. [default: the shipped bundle]")
]
Workers = Annotated[
    int | None, Option(min=1, metavar="N", help="Worker processes. [default: one a CPU]")
]
