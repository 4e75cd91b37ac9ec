"""There is only the C locale, but the C library takes any name and then carries on as before."""

import os
import re
from typing import Any

from _stepbox.errors import StepError, unsupported

# The library reports the locales of all categories joined by semicolons, and takes that back.
_AVAILABLE = re.compile(r"((C|POSIX|C\.(?i:UTF-?8))(;|$))*")


def apply(module: Any) -> None:
    set_locale = module._setlocale
    categories = {value: name for name, value in vars(module).items() if name.startswith("LC_")}

    class UnsupportedLocale(StepError, module.Error):  # type: ignore[misc]
        """What a script that falls back to another locale catches."""

    def from_environment(category: int) -> list[str]:
        names = categories.values() if category == module.LC_ALL else [categories.get(category, "LC_ALL")]
        return [os.getenv("LC_ALL") or os.getenv(name) or os.getenv("LANG", "") for name in names]

    def checked(category: int, locale: str | None = None) -> Any:
        if locale is not None:
            for name in [locale] if locale else from_environment(category):
                if not _AVAILABLE.fullmatch(name):
                    error = unsupported(f"the locale {name} (locale.setlocale)")
                    raise UnsupportedLocale(error.kind, error.name, f"{error}; there are C and C.UTF-8")
        return set_locale(category, locale)

    module._setlocale = checked
