"""Quoting, for `psycopg.sql` and `ClientCursor`. Other parameters are sent apart from their statement."""

from collections.abc import Buffer

from _stepbox.errors import StepError
from _stepbox.postgres import bytea, quoting
from _stepbox.psycopg.connection import PGconn
from _stepbox.psycopg.package import errors


class Escaping:
    def __init__(self, conn: PGconn | None = None) -> None:
        self.conn = conn

    def _checked(self, data: Buffer, action: str) -> bytes:
        if self.conn is None:
            raise errors.OperationalError(f"{action} failed: no connection provided")
        text = _without_nul(data)
        try:
            quoting.require_safe_encoding(text, self.conn.client.parameters)
        except StepError as error:
            raise errors.NotSupportedError(str(error)) from error
        return text

    def _has_standard_strings(self) -> bool:
        # Without a connection, psycopg doubles the backslashes itself.
        return self.conn is None or quoting.has_standard_strings(self.conn.client.parameters)

    def escape_literal(self, data: Buffer) -> bytes:
        literal = quoting.literal(self._checked(data, "escape_literal"))
        # The space keeps the E from joining a word before it.
        return b" " + literal if literal.startswith(b"E") else literal

    def escape_identifier(self, data: Buffer) -> bytes:
        return quoting.identifier(self._checked(data, "escape_identifier"))

    def escape_string(self, data: Buffer) -> bytes:
        text = _without_nul(data) if self.conn is None else self._checked(data, "escape_string")
        return quoting.escaped(text, standard_strings=self._has_standard_strings())

    def escape_bytea(self, data: Buffer) -> bytes:
        if self.conn is None:
            # psycopg doubles the backslashes only if it finds this form, which is libpq's without a connection.
            return b"".join(b"\\%03o" % byte for byte in bytes(data))
        return quoting.escaped(bytea.to_text(data), standard_strings=self._has_standard_strings())

    def unescape_bytea(self, data: Buffer) -> bytes:
        return bytea.from_text(bytes(data))


def _without_nul(data: Buffer) -> bytes:
    """libpq would cut the text there."""
    text = bytes(data)
    if 0 in text:
        raise errors.DataError("PostgreSQL text fields cannot contain NUL (0x00) bytes")
    return text
