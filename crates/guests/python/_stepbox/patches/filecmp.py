"""All files in /tmp have one date, and `filecmp` takes two of the same size and date to be equal, unread."""

import os
from typing import Any

# The start of 1980.
_DATE_IN_MEMORY = 315_532_800


def apply(module: Any) -> None:
    usual_signature = module._sig

    def signature(status: os.stat_result) -> tuple[object, ...]:
        """That of such a file equals no other, which also keeps an earlier outcome from being used again."""
        return (*usual_signature(status), object() if status.st_mtime == _DATE_IN_MEMORY else None)

    module._sig = signature
