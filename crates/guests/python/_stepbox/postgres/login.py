"""Proves to the server who the client is."""

import hashlib

from _stepbox.postgres import messages, scram
from _stepbox.postgres.errors import ConnectionFailure, Report, ServerError
from _stepbox.postgres.settings import refusal, startup_parameters
from _stepbox.postgres.stream import Stream

NO_PASSWORD = "fe_sendauth: no password supplied"
_BOUND_SECRET = "stepbox-secret-"
_MAX_MESSAGE_BYTES = 1 << 16
_OK, _CLEARTEXT, _MD5, _SASL, _SASL_CONTINUE, _SASL_FINAL = 0, 3, 5, 10, 11, 12
# By the server's first request, under the names that `require_auth` has for them.
_METHODS = {_OK: "none", _CLEARTEXT: "password", _MD5: "md5", 7: "gss", 9: "sspi", _SASL: "scram-sha-256"}
_NOT_BOUND = "channel binding required, but server authenticated client without channel binding"
_UNENCRYPTED = (
    "TLS failed, and the server asks for the password itself, which would travel unencrypted; "
    "trust the server's certificate with --ca-file, or accept that with sslmode=disable"
)


def log_in(stream: Stream, settings: dict[str, str], *, allows_cleartext: bool) -> bool:
    """Returns whether the server has asked for the password."""
    stream.unsent += messages.startup(startup_parameters(settings))
    request, data = _next_request(stream)
    _check_method(request, settings)
    if request == _OK:
        return False
    if "password" not in settings:
        raise ConnectionFailure(NO_PASSWORD)
    # The server would only say that the password is wrong.
    if settings["password"].startswith(_BOUND_SECRET):
        raise refusal("logging in to PostgreSQL with a secret that is bound to hosts, which serves only HTTP,")
    password = settings["password"].encode(errors="surrogateescape")
    if request == _SASL:
        _scram(stream, password, data.split(b"\0"), settings["channel_binding"])
    elif request == _MD5:
        stored = md5_verifier(password, settings["user"].encode(errors="surrogateescape"))
        _answer(stream, md5_verifier(stored.removeprefix(b"md5"), data) + b"\0")
    elif allows_cleartext:
        _answer(stream, password + b"\0")
    else:
        raise ConnectionFailure(_UNENCRYPTED)
    _expect(stream, _OK)
    return True


def md5_verifier(password: bytes, salt: bytes) -> bytes:
    return b"md5" + hashlib.md5(password + salt).hexdigest().encode()


def _check_method(request: int, settings: dict[str, str]) -> None:
    method = _METHODS.get(request, str(request))
    if request not in (_OK, _CLEARTEXT, _MD5, _SASL):
        raise refusal(f"PostgreSQL's authentication method {method}")
    if settings["channel_binding"] == "require" and request != _SASL:
        raise ConnectionFailure(_NOT_BOUND)
    if required := settings.get("require_auth"):
        is_negated = required.startswith("!")
        known = {f"!{name}" if is_negated else name: name for name in _METHODS.values()}
        listed = [known.get(entry) for entry in required.split(",")]
        if None in listed:
            raise ConnectionFailure(f'invalid require_auth value: "{required}"')
        if (method in listed) == is_negated:
            raise ConnectionFailure(f'authentication method requirement "{required}" failed: server chose {method}')


def _scram(stream: Stream, password: bytes, mechanisms: list[bytes], channel_binding: str) -> None:
    binding = None
    if stream.tls is not None and channel_binding != "disable":
        binding = scram.certificate_hash(stream.tls.getpeercert(binary_form=True) or b"")
    exchange = scram.Exchange(password, mechanisms, binding)
    if channel_binding == "require" and not exchange.is_bound:
        raise ConnectionFailure(_NOT_BOUND)
    _answer(stream, exchange.first_message())
    _answer(stream, exchange.final_message(_expect(stream, _SASL_CONTINUE)))
    exchange.verify(_expect(stream, _SASL_FINAL))


def _answer(stream: Stream, body: bytes) -> None:
    stream.unsent += messages.message(b"p", body)


def _expect(stream: Stream, expected: int) -> bytes:
    request, data = _next_request(stream)
    if request != expected:
        raise ConnectionFailure("the server did not complete the authentication that it began")
    return data


def _next_request(stream: Stream) -> tuple[int, bytes]:
    kind, body = stream.take_message(_MAX_MESSAGE_BYTES)
    if kind == b"E":
        raise ServerError(Report(body))
    if kind != b"R" or len(body) < 4:
        raise ConnectionFailure(f"expected authentication request from server, but received {kind!r}")
    return int.from_bytes(body[:4]), body[4:]
