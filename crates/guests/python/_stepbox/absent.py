"""What the stand-ins for missing modules hold."""

from functools import cache
from types import ModuleType

from _stepbox import c_sizes
from _stepbox.missing import refusal


@cache
def module_named(name: str) -> ModuleType:
    """Whatever is taken from it can be named, and fails as `unsupported` when it is called."""
    module = ModuleType(name)
    namespace = vars(module)

    def attribute(wanted: str) -> object:
        if wanted.startswith("__"):
            raise AttributeError(wanted)
        # An exception, since that also serves in `isinstance`, as a base class and in `except`.
        refuse = refusal(f"{name}.{wanted}")
        return namespace.setdefault(wanted, type(wanted, (Exception,), {"__new__": refuse, "__module__": name}))

    namespace["__getattr__"] = attribute
    if name == "ctypes":
        namespace["sizeof"] = c_sizes.sizeof
    return module
