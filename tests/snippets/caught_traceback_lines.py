import json
import traceback


class ConfigError(Exception):
    pass


def parse_config(text):
    try:
        return json.loads(text)
    except json.JSONDecodeError as e:
        raise ConfigError(f"bad config at column {e.colno}") from e


def start():
    return parse_config('{"debug": tru}')


try:
    start()
except ConfigError as e:
    e.add_note("check settings.json")
    for frame in traceback.extract_tb(e.__traceback__):
        print(f"line {frame.lineno} in {frame.name}: {frame.line}")
    print("".join(traceback.format_exception_only(e)), end="")
    print("caused by:", repr(e.__cause__))

try:
    1 / 0
except ZeroDivisionError:
    print(traceback.format_exc().splitlines()[-1])
