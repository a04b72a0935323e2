"""The errors that only the service raises."""

from http import HTTPStatus

from octdr.errors import InputError, OctdrError
from octdr.workers.errors import UnavailableError


class MissingFileError(InputError):
    code = "missing_file"


class MalformedUploadError(InputError):
    code = "malformed_upload"
    status = HTTPStatus.BAD_REQUEST


class SlowUploadError(OctdrError):
    code = "slow_upload"
    status = HTTPStatus.REQUEST_TIMEOUT


class HungUpError(OctdrError):
    """Only the log sees this one."""

    code = "client_hung_up"
    status = HTTPStatus.BAD_REQUEST


class UnauthorizedError(OctdrError):
    code = "unauthorized"
    status = HTTPStatus.UNAUTHORIZED


class OverloadedError(UnavailableError):
    code = "overloaded"
