import pytest
from hypothesis import given
from hypothesis import strategies as st

from octdr.errors import InputError
from octdr.service.form import FormReader

END = b"--edge--\r\n"


def part(name, value, filename=""):
    disposition = f'form-data; name="{name}"' + (f'; filename="{filename}"' if filename else "")
    return f"--edge\r\nContent-Disposition: {disposition}\r\n\r\n".encode() + value + b"\r\n"


def read(body, step=2**16):
    file = bytearray()
    form = FormReader(b"edge", file.extend)
    for start in range(0, len(body), step):
        form.write(body[start : start + step])
    return bytes(file), form.finish()


@given(st.lists(st.sampled_from([b"\r\n", b"--", b"\r\n--edg", b"\0", b"x"])), st.integers(1, 90))
def test_the_file_survives_any_chunking(pieces, step):
    file = b"".join(pieces)
    body = part("frame", b"") + part("file", file, "a.png") + part("subject", "Zoë".encode()) + END
    assert read(body, step) == (file, [("frame", ""), ("subject", "Zoë")])


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (part("file", b"cut short"), "malformed_upload"),
        (b"--edge\r\nno header\r\n\r\n", "malformed_upload"),
        (part("image", b"scan", "a.png") + END, "missing_file"),
        (part("file", b"one") + part("file", b"two") + END, "invalid_parameter"),
        (part("subject", b"x" * 2000) + END, "invalid_parameter"),
        (part("subject", b"\xff") + END, "invalid_parameter"),
        (b"".join(part(name, b"x") for name in range(50)) + END, "invalid_parameter"),
    ],
    ids=["cut", "bad header", "wrong field", "two files", "long", "not UTF-8", "many fields"],
)
def test_a_bad_form_is_refused(body, code):
    with pytest.raises(InputError) as caught:
        read(body)
    assert caught.value.code == code
