"""Serves the review page, which reaches the service through `/diagnose`, like any other client."""

import asyncio
import json
import subprocess
import sys
from dataclasses import asdict
from functools import cache
from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse, Response

from octdr.reporting import palette, wording

ASSETS = {path.name: path for path in (Path(__file__).parent / "assets").iterdir()}
HEADERS = {
    # No outside request can be made, and no text that reaches the page can run.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
"""Stated, because the system's own table can give scripts a type that browsers will not run."""
SAMPLES = ("healthy", "oedema", "other", "weak", "volume", "left", "earlier")

_simulating = asyncio.Lock()
router = APIRouter(include_in_schema=False)


@router.get("/")
async def page() -> FileResponse:
    return await asset("index.html")


@router.get("/review/vocabulary.json")
async def words_and_colours() -> Response:
    """The constants of the reports, so that the page never disagrees with them."""
    constants = {
        key: {name: value for name, value in vars(module).items() if name.isupper()}
        for key, module in (("words", wording), ("colours", palette))
    }
    content = json.dumps(constants, default=asdict)
    return Response(content, headers=HEADERS, media_type="application/json")


@router.get("/review/{name}")
async def asset(name: str) -> FileResponse:
    if name not in ASSETS:
        raise HTTPException(404)
    return FileResponse(ASSETS[name], headers=HEADERS, media_type=MEDIA_TYPES[ASSETS[name].suffix])


@router.get("/review/samples/{name}")
async def simulated_scan(name: str) -> Response:
    if name not in SAMPLES:
        raise HTTPException(404)
    async with _simulating:  # The route needs no key, so a crowd must cost no more than one caller.
        scan = await asyncio.to_thread(_simulate, name)
    return Response(scan, headers=HEADERS, media_type="application/dicom")


@cache
def _simulate(name: str) -> bytes:
    return subprocess.check_output([sys.executable, "-Pm", f"{__package__}.samples", name])
