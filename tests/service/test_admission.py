import pytest

from octdr.errors import OverloadedError, TooLargeError
from octdr.service.admission import Admission


def test_bytes_are_shared_and_given_back():
    admission = Admission(max_requests=9, max_bytes=100, max_upload_bytes=80)
    with admission.memory() as first, admission.memory() as second:
        first(70)
        second(30)
        with pytest.raises(OverloadedError):
            second(1)
        with pytest.raises(OverloadedError):
            admission.screen(1)
    assert admission.bytes == 0


def test_a_file_that_could_never_fit_is_not_told_to_retry():
    with pytest.raises(TooLargeError):
        Admission(max_requests=1, max_bytes=100, max_upload_bytes=1000).screen(101)


def test_a_place_is_checked_again_once_the_body_is_in():
    admission = Admission(max_requests=1, max_bytes=100, max_upload_bytes=100)
    admission.screen(10)
    with admission.place(), pytest.raises(OverloadedError), admission.place():
        pass
    assert admission.requests == 0
