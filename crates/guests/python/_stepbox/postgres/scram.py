"""SCRAM-SHA-256 (RFC 5802 and 7677), with channel binding by the server's certificate (RFC 5929)."""

import hashlib
import hmac
import os
from binascii import a2b_base64, b2a_base64

from _stepbox.postgres.errors import ConnectionFailure

PLAIN = b"SCRAM-SHA-256"
BOUND = b"SCRAM-SHA-256-PLUS"
_VERIFIER_ITERATIONS = 4096
_MAX_ITERATIONS = 10_000_000
_RSA, _ECDSA, _HASH = "06092a864886f70d0101", "06082a8648ce3d0403", "06096086480165030402"
# The object identifiers in a signature's algorithm that tell its hash. SHA-256 stands in for MD5 and SHA-1.
_SIGNATURE_HASHES = {
    "sha256": (f"{_RSA}0b", f"{_ECDSA}02", f"{_HASH}01", f"{_RSA}04", f"{_RSA}05", "06072a8648ce3d0401"),
    "sha384": (f"{_RSA}0c", f"{_ECDSA}03", f"{_HASH}02"),
    "sha512": (f"{_RSA}0d", f"{_ECDSA}04", f"{_HASH}03"),
    "sha224": (f"{_RSA}0e", f"{_ECDSA}01", f"{_HASH}04"),
}


def _base64(data: bytes) -> bytes:
    return b2a_base64(data, newline=False)


def _sign(key: bytes, text: bytes) -> bytes:
    return hmac.digest(key, text, "sha256")


def _der_content(der: bytes, start: int) -> tuple[int, int]:
    """Where the content of the element at `start` begins and ends."""
    length = int.from_bytes(der[start + 1 : start + 2])
    if length < 0x80:
        return start + 2, start + 2 + length
    content = start + 2 + length - 0x80
    return content, content + int.from_bytes(der[start + 2 : content])


def certificate_hash(der: bytes) -> bytes | None:
    """What binds a login to its TLS connection. A signature without a hash, such as Ed25519, gives none."""
    signed_part, _ = _der_content(der, 0)
    _, algorithm = _der_content(der, signed_part)
    start, end = _der_content(der, algorithm)
    for name, identifiers in _SIGNATURE_HASHES.items():
        if any(bytes.fromhex(identifier) in der[start:end] for identifier in identifiers):
            return hashlib.new(name, der).digest()
    return None


def _prepared(password: bytes) -> bytes:
    """SASLprep (RFC 4013). PostgreSQL takes a password as it is where that would refuse it."""
    if password.isascii():
        return password
    import stringprep
    import unicodedata

    text = password.decode(errors="surrogateescape")
    text = "".join(" " if stringprep.in_table_c12(character) else character for character in text)
    text = "".join(character for character in text if not stringprep.in_table_b1(character))
    tables = ("a1", "c21_c22", "c3", "c4", "c5", "c6", "c7", "c8", "c9")
    if not text or any(any(map(getattr(stringprep, f"in_table_{table}"), text)) for table in tables):
        return password
    is_right_to_left = stringprep.in_table_d1
    if any(map(is_right_to_left, text)) and (
        any(map(stringprep.in_table_d2, text)) or not is_right_to_left(text[0]) or not is_right_to_left(text[-1])
    ):
        return password
    return unicodedata.normalize("NFKC", text).encode()


def _keys(password: bytes, salt: bytes, iterations: int) -> tuple[bytes, bytes]:
    salted = hashlib.pbkdf2_hmac("sha256", _prepared(password), salt, iterations)
    return _sign(salted, b"Client Key"), _sign(salted, b"Server Key")


def verifier(password: bytes) -> bytes:
    """What the server stores of a password."""
    salt = os.urandom(16)
    client_key, server_key = _keys(password, salt, _VERIFIER_ITERATIONS)
    stored_key = hashlib.sha256(client_key).digest()
    return b"%b$%d:%b$%b:%b" % (PLAIN, _VERIFIER_ITERATIONS, _base64(salt), _base64(stored_key), _base64(server_key))


class Exchange:
    """One login. `binding` is the certificate's hash, if the client can bind."""

    def __init__(self, password: bytes, mechanisms: list[bytes], binding: bytes | None) -> None:
        self.is_bound = binding is not None and BOUND in mechanisms
        if not self.is_bound and PLAIN not in mechanisms:
            raise ConnectionFailure("none of the server's SASL authentication mechanisms are supported")
        # With `y`, a server that can bind learns that its offer was removed on the way.
        self._header = b"p=tls-server-end-point,," if self.is_bound else b"y,," if binding else b"n,,"
        self._binding = binding if binding and self.is_bound else b""
        self._password = password
        self._nonce = _base64(os.urandom(18))
        self._first = b"n=,r=" + self._nonce
        self._server_signature = b""

    def first_message(self) -> bytes:
        text = self._header + self._first
        return (BOUND if self.is_bound else PLAIN) + b"\0" + len(text).to_bytes(4) + text

    def final_message(self, challenge: bytes) -> bytes:
        try:
            attributes = {part[:2]: part[2:] for part in challenge.split(b",")}
            nonce = attributes[b"r="]
            salt = a2b_base64(attributes[b"s="], strict_mode=True)
            iterations = int(attributes[b"i="])
        except KeyError, ValueError:
            raise ConnectionFailure("malformed SCRAM message") from None
        if not nonce.startswith(self._nonce) or nonce == self._nonce:
            raise ConnectionFailure("invalid SCRAM response (nonce mismatch)")
        if not 0 < iterations <= _MAX_ITERATIONS:
            raise ConnectionFailure(f"the server's SCRAM iteration count is not between 1 and {_MAX_ITERATIONS}")
        client_key, server_key = _keys(self._password, salt, iterations)
        final = b"c=" + _base64(self._header + self._binding) + b",r=" + nonce
        signed = b",".join((self._first, challenge, final))
        self._server_signature = b"v=" + _base64(_sign(server_key, signed))
        proof = int.from_bytes(client_key) ^ int.from_bytes(_sign(hashlib.sha256(client_key).digest(), signed))
        return final + b",p=" + _base64(proof.to_bytes(32))

    def verify(self, outcome: bytes) -> None:
        """Fails unless the server has proved that it knows the password too."""
        if not self._server_signature or not hmac.compare_digest(outcome.split(b",")[0], self._server_signature):
            raise ConnectionFailure("incorrect server signature")
