"""Windmill's client, served by stepbox. A name that it lacks fails when it is called, unless a test stubs it."""

from ._calls import lacking as __getattr__  # noqa: F401
from .client import *  # noqa: F403
from .client import __all__ as __all__
