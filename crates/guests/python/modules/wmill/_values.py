"""Variables, resources and the kinds of state."""

import json
from typing import Any

from _stepbox.errors import StepError, unsupported

from ._calls import ask, warn

_SHARED_FOLDER = "/tmp/shared"


def _after_prefix(text: str | None, *prefixes: str) -> str | None:
    return next((text.removeprefix(prefix) for prefix in prefixes if text and text.startswith(prefix)), None)


def parse_resource_syntax(s: str | None) -> str | None:
    return _after_prefix(s, "$res:", "res://")


def parse_variable_syntax(s: str) -> str | None:
    return _after_prefix(s, "var://")


def _bare(path: str, prefix: str) -> str:
    """A path may be written as a reference, `$var:f/a/x` or `var://f/a/x`."""
    return path.removeprefix(f"${prefix}:").removeprefix(f"{prefix}://")


def get_variable(path: str) -> str:
    return str(ask("get_variable", path=_bare(path, "var")))


def set_variable(path: str, value: str, is_secret: bool = False) -> None:
    ask("set_variable", path=_bare(path, "var"), value=value, secret=is_secret)


def get_resource(path: str, none_if_undefined: bool = False, interpolated: bool = True) -> Any:
    if not interpolated:
        raise unsupported("wmill.get_resource with interpolated=False")
    try:
        return ask("get_resource", path=_bare(path, "res"))
    except StepError as error:
        if none_if_undefined and error.name == "NotFound":
            return None
        raise


def set_resource(path: str, value: Any, resource_type: str = "any") -> None:
    ask("set_resource", path=_bare(path, "res"), value=value)


def get_state(path: str | None = None) -> Any:
    return get_resource(path, none_if_undefined=True) if path else ask("get_state")


def set_state(value: Any, path: str | None = None) -> None:
    if path:
        set_resource(path, value)
    else:
        ask("set_state", value=value)


def _ask_in_flow(kind: str, **fields: object) -> Any:
    """Outside a flow, Windmill's client complains and goes on."""
    try:
        return ask(kind, **fields)
    except StepError as error:
        if error.name != "NotInFlow":
            raise
        warn(str(error))
        return None


def get_flow_user_state(key: str) -> Any:
    return _ask_in_flow("get_user_state", name=str(key))


def set_flow_user_state(key: str, value: Any) -> None:
    _ask_in_flow("set_user_state", name=str(key), value=value)


def get_shared_state(path: str = "state.json") -> Any:
    with open(f"{_SHARED_FOLDER}/{path}", "rb") as file:
        return json.load(file)


def set_shared_state(value: Any, path: str = "state.json") -> None:
    with open(f"{_SHARED_FOLDER}/{path}", "w", encoding="utf-8") as file:
        json.dump(value, file)


def get_shared_state_pickle(path: str = "state.pickle") -> Any:
    import pickle

    with open(f"{_SHARED_FOLDER}/{path}", "rb") as file:
        return pickle.load(file)


def set_shared_state_pickle(value: Any, path: str = "state.pickle") -> None:
    import pickle

    with open(f"{_SHARED_FOLDER}/{path}", "wb") as file:
        pickle.dump(value, file)
