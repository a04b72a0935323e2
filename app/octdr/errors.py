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
    code = "unreadable_file"


class BundleError(OctdrError):
    code = "bad_bundle"


class DatasetError(OctdrError):
    """A manifest or a folder of labelled scans cannot be trained or evaluated on."""

    code = "bad_dataset"
