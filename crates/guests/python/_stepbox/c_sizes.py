"""`ctypes.sizeof` for the stand-ins of `ctypes`. Some packages, such as sympy, import it for nothing else."""

import struct

from _stepbox.missing import refusal

# As `struct` writes them.
_FORMATS = {
    "c_bool": "?",
    "c_byte": "b",
    "c_char": "c",
    "c_double": "d",
    "c_float": "f",
    "c_int": "i",
    "c_long": "l",
    "c_longlong": "q",
    "c_short": "h",
    "c_size_t": "N",
    "c_ssize_t": "n",
    "c_ubyte": "B",
    "c_uint": "I",
    "c_ulong": "L",
    "c_ulonglong": "Q",
    "c_ushort": "H",
    "c_void_p": "P",
}


def sizeof(c_type: object, /) -> int:
    name = c_type.__name__.removeprefix("ctypes.") if isinstance(c_type, type) else ""
    if name not in _FORMATS:
        refusal("ctypes.sizeof of anything but a simple type")()
    return struct.calcsize(_FORMATS[name])
