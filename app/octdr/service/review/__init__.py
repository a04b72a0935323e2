"""The review page at `/`, with its assets and its simulated samples."""

from octdr.service.review.routes import router

__all__ = ["router"]
