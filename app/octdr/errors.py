"""Every error that octdr raises on purpose. The message says what to do about it."""

import traceback
from http import HTTPStatus
from pathlib import Path
from typing import Self


class OctdrError(Exception):
    """`code` is stable for programs to match on; `status` is the HTTP status to answer with."""

    code = "error"
    status = HTTPStatus.INTERNAL_SERVER_ERROR
    origin: str | None = None
    """For a bug: its type and where it was raised. Never its message, which may quote the file."""

    def problem_details(self) -> dict[str, str | int]:
        """RFC 9457, as clients see it over HTTP and in a JSON line."""
        return {
            "type": "about:blank",
            "title": self.status.phrase,
            "status": int(self.status),
            "code": self.code,
            "detail": str(self),
        }


class InputError(OctdrError):
    """The file or the options cannot be used, and sending them again will not help."""

    code = "invalid_input"
    status = HTTPStatus.UNPROCESSABLE_ENTITY


class UnreadableFileError(InputError):
    """Damaged, cut short, or in no format that is known."""

    code = "unreadable_file"


class VendorFileError(InputError):
    """A scan in a form that only its maker's software reads."""

    code = "vendor_file"


class NotAScanError(InputError):
    """A sound DICOM object that is no B-scan. A run over a folder skips these."""

    code = "not_a_scan"


class TooLargeError(InputError):
    """Past one of the limits in `octdr.reading.limits`."""

    code = "too_large"
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class SeveralScansError(InputError):
    """One ZIP holds more than one series, eye or patient."""

    code = "several_scans"

    @classmethod
    def of(cls, count: int, kind: str) -> Self:
        return cls(
            f"These files hold B-scans of {count} {kind}. Send each scan in a ZIP of its own; "
            "`visit` takes one patient's scans together."
        )


class DifferentPatientsError(InputError):
    code = "different_patients"


class NoSuchFrameError(InputError):
    code = "no_such_frame"


class LateralityConflictError(InputError):
    """The file, or the file and the caller, name both eyes."""

    code = "laterality_conflict"


class InvalidParameterError(InputError):
    code = "invalid_parameter"


class FileAccessError(InputError):
    code = "file_access"


class MissingFileError(InputError):
    code = "missing_file"


class MalformedUploadError(InputError):
    code = "malformed_upload"
    status = HTTPStatus.BAD_REQUEST


class UnavailableError(OctdrError):
    """The same request may succeed later."""

    status = HTTPStatus.SERVICE_UNAVAILABLE


class WorkerLostError(UnavailableError):
    code = "worker_lost"

    def __str__(self) -> str:
        return (
            "The worker process stopped before it finished. Try again; if this file fails every "
            "time, export it again."
        )


class TimedOutError(UnavailableError):
    code = "timed_out"


class NotReadyError(UnavailableError):
    code = "not_ready"


class OverloadedError(UnavailableError):
    code = "overloaded"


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


class ForbiddenError(OctdrError):
    code = "forbidden"
    status = HTTPStatus.FORBIDDEN


class BundleError(OctdrError):
    code = "bad_bundle"


class DatasetError(OctdrError):
    """A manifest or a folder of labelled scans cannot be trained or evaluated on."""

    code = "bad_dataset"


class SettingsError(OctdrError):
    code = "bad_settings"


class OutputError(OctdrError):
    code = "bad_output"


class ClusterError(OctdrError):
    code = "bad_cluster"


class InternalError(OctdrError):
    code = "internal_error"


def as_octdr_error(error: Exception) -> OctdrError:
    """Anything that was not raised on purpose is a bug."""
    if isinstance(error, OctdrError):
        return error
    bug = InternalError("octdr failed unexpectedly. Report this, with the request's log line.")
    bug.origin = origin_of(error)
    return bug


def origin_of(error: BaseException) -> str:
    frames = reversed(traceback.extract_tb(error.__traceback__))
    places = (f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return " < ".join([type(error).__name__, *places])
