"""numpy adds up integers in its default type, which has 32 bits here and 64 where most code is written."""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

_WIDER = {"i": "int64", "l": "int64", "I": "uint64", "L": "uint64"}


def widened(reduce: Callable[..., Any]) -> Callable[..., Any]:
    """`reduce`, with a 64-bit result where the 32-bit one is wrong. Only then, since indices must have 32 bits."""
    numpy = sys.modules["numpy"]

    @wraps(reduce)
    def checked(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, *more: Any, **options: Any) -> Any:
        result = reduce(a, axis, dtype, out, *more, **options)
        is_plain = type(a) in (list, tuple, range) or (type(a) is numpy.ndarray and a.dtype.kind in "iu")
        if is_plain and dtype is None and out is None and isinstance(result, numpy.ndarray | numpy.integer):
            wider = _WIDER.get(result.dtype.char)
            if wider and not numpy.array_equal(wide := reduce(a, axis, wider, None, *more, **options), result):
                return wide
        return result

    return checked
