"""A short way for `datetime.strptime` where the format has only the numbers of a date and a time."""

import re
from datetime import datetime
from typing import Any

# In the order of `datetime`'s parameters. A format must have the first three, and can leave out only the last ones.
_FIELDS = ("Y", "m", "d", "H", "M", "S")
_MOST_FORMATS = 64


def apply(module: Any) -> None:
    parse_as_usual = module._strptime_datetime_datetime
    # For a format that has been parsed once: the module's own pattern for it, and that pattern's groups.
    numeric: dict[str, tuple[re.Pattern[str], tuple[str, ...]]] = {}

    def learn(format: str) -> None:
        pattern = module._regex_cache.get(format)
        if pattern is not None and len(numeric) < _MOST_FORMATS:
            fields = _FIELDS[: max(3, len(pattern.groupindex))]
            if pattern.groupindex.keys() == set(fields):
                numeric[format] = pattern, fields

    def parse(cls: type[datetime], text: str, format: str = "%a %b %d %H:%M:%S %Y") -> Any:
        known = numeric.get(format) if cls is datetime and type(text) is type(format) is str else None
        if known and (found := known[0].match(text)) and found.end() == len(text):
            try:
                return datetime(*map(int, found.group(*known[1])))  # type: ignore[arg-type]
            except ValueError:
                pass
        try:
            parsed = parse_as_usual(cls, text, format)
        except BaseException as error:
            # Leaves this frame out.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        if not known and type(format) is str:
            learn(format)
        return parsed

    # `warnings` looks past frames with such a file name.
    parse.__code__ = parse.__code__.replace(co_filename="<frozen importlib._bootstrap_stepbox>")
    module._strptime_datetime_datetime = parse
    # A step that tries six formats in turn would otherwise translate each of them every time.
    module._CACHE_MAX_SIZE = _MOST_FORMATS
