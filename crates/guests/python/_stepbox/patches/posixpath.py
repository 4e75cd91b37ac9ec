"""There is no user database, so the home folder is /tmp unless HOME says otherwise."""

import os
from typing import Any


def apply(module: Any) -> None:
    expand_from_environment = module.expanduser

    def expanduser(path: Any) -> Any:
        path = expand_from_environment(path)
        text = os.fsdecode(path)
        if text != "~" and not text.startswith("~/"):
            return path
        return (b"/tmp" if isinstance(path, bytes) else "/tmp") + path[1:]

    module.expanduser = expanduser
