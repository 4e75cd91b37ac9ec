"""Reads the text form of an array."""

import re

type Array = list[Array | bytes | None]

_MAX_DEPTH = 16
_TOKEN = re.compile(rb'(\{)|(\})|"((?:[^"\\]|\\.)*+)"|([^{},"]+)|(")', re.DOTALL)
_ESCAPE = re.compile(rb"\\(.)", re.DOTALL)


def parse(text: bytes) -> Array:
    """Nested lists of each element's text. Raises `ValueError` if it is malformed."""
    # Bounds come first where they do not start at 1, as in `[0:1]={a,b}`.
    if text.startswith(b"["):
        text = text.partition(b"=")[2]
    if not text.startswith(b"{"):
        raise ValueError("array does not start with '{'")
    if text.endswith(b"}") and b'"' not in text and text.count(b"{") == text.count(b"}") == 1:
        return [None if item == b"NULL" else item for item in text[1:-1].split(b",") if item]
    outermost: Array = []
    open_arrays = [outermost]
    for opening, closing, quoted, bare, stray_quote in _TOKEN.findall(text, 1):
        if stray_quote or not open_arrays:
            raise ValueError("malformed array")
        if opening:
            if len(open_arrays) == _MAX_DEPTH:
                raise ValueError("excessive array dimensions")
            inner: Array = []
            open_arrays[-1].append(inner)
            open_arrays.append(inner)
        elif closing:
            open_arrays.pop()
        elif bare:
            open_arrays[-1].append(None if bare == b"NULL" else bare)
        else:
            open_arrays[-1].append(_ESCAPE.sub(lambda escape: escape[1], quoted) if b"\\" in quoted else quoted)
    if open_arrays:
        raise ValueError("unbalanced braces in array")
    return outermost
