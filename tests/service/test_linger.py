from tests.service.wire import KEY, answer, posting

CLOSE = {"Connection": "close"}


def test_a_refusal_reaches_a_client_that_sends_everything_first(guarded):
    with posting(guarded, bytes(30_000_000), headers=CLOSE) as connection:
        assert answer(connection)[0] == 401


def test_an_answer_is_followed_by_the_close(guarded, png):
    with posting(guarded, png, headers=CLOSE | KEY) as connection:
        everything = b"".join(iter(lambda: connection.sock.recv(2**16), b""))
    assert everything.startswith(b"HTTP/1.1 200")
    assert everything.endswith(b"}")
