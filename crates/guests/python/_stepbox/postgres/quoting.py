"""Writes values and names into a statement, so that the server reads them as just that."""

from _stepbox.errors import unsupported

# In these, the last byte of a character may be a backslash, and a broken character may swallow a quote.
_UNSAFE_ENCODINGS = ("BIG5", "GB18030", "GBK", "JOHAB", "SHIFT_JIS_2004", "SJIS", "UHC")


def require_safe_encoding(text: bytes, parameters: dict[str, str]) -> None:
    """Raises an `unsupported` error where quoting byte by byte would not be safe."""
    encoding = parameters.get("client_encoding")
    if encoding in _UNSAFE_ENCODINGS and not text.isascii():
        raise unsupported(f"quoting text other than ASCII under client_encoding={encoding}, rather than UTF8,")


def has_standard_strings(parameters: dict[str, str]) -> bool:
    """Whether a backslash in '…' is known to be an ordinary character."""
    return parameters.get("standard_conforming_strings") == "on"


def _without_nul(text: bytes) -> bytes:
    if 0 in text:
        raise ValueError("A string literal cannot contain NUL (0x00) characters.")
    return text


def escaped(text: bytes, *, standard_strings: bool) -> bytes:
    """What goes between the quotes of '…'."""
    text = _without_nul(text).replace(b"'", b"''")
    return text if standard_strings else text.replace(b"\\", b"\\\\")


def literal(text: bytes, *, standard_strings: bool = False) -> bytes:
    """Without `standard_strings`, it means the same under either setting of the server."""
    if standard_strings or b"\\" not in text:
        return b"'%b'" % escaped(text, standard_strings=True)
    return b"E'%b'" % escaped(text, standard_strings=False)


def identifier(name: bytes) -> bytes:
    if 0 in name:
        raise ValueError("An identifier cannot contain NUL (0x00) characters.")
    return b'"%b"' % name.replace(b'"', b'""')
