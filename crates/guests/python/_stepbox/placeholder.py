"""What takes the place of a module that cannot be imported, and of all that is in it.

It can be named, annotated with, derived from and caught. Whatever would give a value fails as `unsupported`.
"""

import sys
from types import FrameType
from typing import Any, NoReturn

from _stepbox import abi, importer
from _stepbox.errors import StepError

_USES = (
    "abs add and bool bytes contains delitem enter exit float floordiv format fspath ge gt index int invert iter le "
    "len lt mod mul neg radd rand rmul rsub rtruediv setitem str sub truediv xor"
)
# Other names that start with an underscore are only probed for, apart from classes such as lxml's `_Element`.
_WANTED_BY_USERS = ("__all__", "__version__")


def _is_importing_package() -> bool:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame is not None and frame.f_code.co_filename.startswith(importer.PACKAGES)


def _refuse(placeholder: Any, *_operands: object) -> NoReturn:
    message = f"{placeholder.__lacking__} is not available in stepbox: {placeholder.__reason__}"
    # A step may catch the error with all others, and go on as if its work had only failed.
    if not _is_importing_package():
        abi.call(abi.WARN, 0, 0, message.encode())
    raise StepError("unsupported", "Unsupported", message)


class Placeholder(type):
    """Its instances are exception classes, since those also serve in `isinstance`, as bases and in `except`."""

    __lacking__: str
    __reason__: str
    __parts__: dict[str, Any]

    def __part__(cls, name: str) -> Any:
        if name not in cls.__parts__:
            cls.__parts__[name] = placeholder_for(f"{cls.__lacking__}.{name}", cls.__reason__)
        return cls.__parts__[name]

    def __getattr__(cls, name: str) -> Any:
        if name in _WANTED_BY_USERS:
            _refuse(cls)
        if name.startswith("_") and not name[1:2].isupper():
            raise AttributeError(name)
        return cls.__part__(name)

    def __call__(cls, /, *_arguments: object, **_keywords: object) -> Any:
        """Packages make constants when they are imported, which most of their users never touch."""
        return cls if _is_importing_package() else _refuse(cls)

    def __getitem__(cls, _parameters: object) -> Any:
        return cls

    def __eq__(cls, other: object) -> bool:
        return cls is other if isinstance(other, type) else _refuse(cls)

    def __ne__(cls, other: object) -> bool:
        return not cls == other

    __hash__ = type.__hash__


for _use in _USES.split():
    setattr(Placeholder, f"__{_use}__", _refuse)


def placeholder_for(name: str, reason: str) -> Any:
    return Placeholder(name, (Exception,), {"__lacking__": name, "__reason__": reason, "__parts__": {}})
