import traceback
from datetime import datetime


class Moment(datetime):
    pass


def parsed(text, format, kind=datetime):
    try:
        value = kind.strptime(text, format)
    except ValueError as error:
        return [frame.name for frame in traceback.extract_tb(error.__traceback__)][1]
    return f"{type(value).__name__} {value}"


def main():
    texts = [
        "2024-02-29 1:2:3",
        "2023-02-29 01:02:03",
        "2024-01-01 00:00:61",
        "2024-01-01 00:00:00x",
        "٢٠٢٤-01- 1 0:0:0",
    ]
    found = [parsed(text, "%Y-%m-%d %H:%M:%S") for text in texts]
    found += [parsed("5/6/2024", "%d/%m/%Y", kind) for kind in (datetime, Moment)]
    return found + [parsed("2024 5 6 7", format) for format in ("%Y %m %d %M", "%Y %m %d %M", "%Y %d %m %H")]
