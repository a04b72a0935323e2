"""Every error that octdr raises on purpose. The message says what to do about it."""

from http import HTTPStatus


class OctdrError(Exception):
    """`code` is stable for programs to match on; `status` is the HTTP status to answer with."""

    code = "error"
    status = HTTPStatus.INTERNAL_SERVER_ERROR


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


class NoSuchFrameError(InputError):
    code = "no_such_frame"


class LateralityConflictError(InputError):
    """The file, or the file and the caller, name both eyes."""

    code = "laterality_conflict"


class BundleError(OctdrError):
    code = "bad_bundle"


class DatasetError(OctdrError):
    """A manifest or a folder of labelled scans cannot be trained or evaluated on."""

    code = "bad_dataset"
