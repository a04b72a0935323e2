"""Serves the page. It reaches the service through `/diagnose`, like any other client."""

from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

ASSETS = {path.name: path for path in (Path(__file__).parent / "assets").iterdir()}
HEADERS = {
    # No outside request can be made, and no text that reaches the page can run.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def page() -> FileResponse:
    return await asset("index.html")


@router.get("/review/{name}")
async def asset(name: str) -> FileResponse:
    if name not in ASSETS:
        raise HTTPException(404)
    return FileResponse(ASSETS[name], headers=HEADERS)
