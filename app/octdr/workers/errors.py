"""Ways in which work can fail, other than through the content of a file."""

from http import HTTPStatus

from octdr.errors import InputError, OctdrError


class InvalidParameterError(InputError):
    code = "invalid_parameter"


class SettingsError(OctdrError):
    code = "bad_settings"


class OutputError(OctdrError):
    code = "bad_output"


class ClusterError(OctdrError):
    code = "bad_cluster"


class UnavailableError(OctdrError):
    """The same request may succeed later."""

    status = HTTPStatus.SERVICE_UNAVAILABLE


class WorkerLostError(UnavailableError):
    code = "worker_lost"


class TimedOutError(UnavailableError):
    code = "timed_out"


class NotReadyError(UnavailableError):
    code = "not_ready"


class FileAccessError(InputError):
    code = "file_access"


class InternalError(OctdrError):
    code = "internal_error"
