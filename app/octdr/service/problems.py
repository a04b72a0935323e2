"""Turns every kind of error into one kind of response."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from octdr.errors import OctdrError
from octdr.service.record import RequestRecord, record_of
from octdr.workers.messages import Failure
from octdr.workers.problem import Problem

PROBLEM_JSON = "application/problem+json"
HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.REQUEST_TIMEOUT: {"Connection": "close"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
}


def problem_response(
    record: RequestRecord, failure: Failure, headers: Mapping[str, str] | None = None
) -> Response:
    record.failure = failure
    body = Problem.of(failure).model_dump_json()
    return Response(body, failure.status, headers or HEADERS.get(failure.status), PROBLEM_JSON)


def answer_errors_with_problems(app: FastAPI) -> None:
    @app.exception_handler(OctdrError)
    async def own_error(request: Request, error: OctdrError) -> Response:
        return problem_response(record_of(request), Failure.of(error))

    @app.exception_handler(HTTPException)
    async def bad_route(request: Request, error: HTTPException) -> Response:
        status = HTTPStatus(error.status_code)
        failure = Failure(status.name.lower(), status, "See /docs for the routes and methods.")
        return problem_response(record_of(request), failure, error.headers)
