"""The keywords of a sandbox or a run, and the settings that the native module takes for them."""

import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal, TypeAlias, TypedDict

from ._errors import BadArgsError
from ._json import dumps, loads
from ._tool import Tool


@dataclass(frozen=True)
class Secret:
    """A secret that is bound to `hosts`: steps hold a placeholder, which becomes the value in requests to them."""

    value: str = field(repr=False)
    hosts: Sequence[str]


@dataclass(frozen=True)
class Question:
    """Something that is about to run. It comes from a step or a model, so treat it as data."""

    kind: Literal["step", "tool"]
    name: str
    args: dict[str, Any]
    code: str | None
    """The source of a step that is not one of the workspace's own."""


_Decision: TypeAlias = bool | str | Mapping[str, Any] | None


class Options(TypedDict, total=False):
    """The keywords that `Sandbox` takes for all runs, and that one run can replace."""

    # Limits: a number of units, seconds or bytes, or text such as "200ms" and "64MiB".
    fuel: int | str
    timeout: float | str | timedelta
    memory: int | str
    max_args: int | str
    max_result: int | str
    max_logs: int | str
    max_calls: int | str
    max_body: int | str
    max_traffic: int | str
    max_tmp: int | str
    max_writes: int | str

    allow_net: Sequence[str]
    allow_private: Sequence[str]
    allow_tcp: Sequence[str]
    allow_var: Sequence[str]
    mounts: Sequence[str]
    env: Mapping[str, str]
    extra_certificates: str | None
    s3: str | os.PathLike[str] | None
    resume_url: str | None

    variables: Mapping[str, str]
    secrets: Mapping[str, str | Secret]
    resources: Mapping[str, Any]
    trusted_args: bool
    seed: int | None
    now: datetime | None
    compile: Literal["auto", "never", "always"]
    decode_bytes: bool | None

    tools: Sequence[Tool | Callable[..., object]]
    approve: Callable[[Question], _Decision | Awaitable[_Decision]] | None
    approval_timeout: float | timedelta
    on_event: Callable[[dict[str, Any]], object] | None

    store: bool
    strict: bool
    triggered: bool
    test: bool
    stubs: Mapping[str, Mapping[str, Any]]
    answers: Mapping[str, Any]
    skip_waits: bool


_LIMITS = ("fuel", "timeout", "memory", *(name for name in Options.__annotations__ if name.startswith("max_")))
_LISTS = ("allow_net", "allow_private", "allow_tcp", "allow_var")
_CALLBACKS = ("tools", "approve", "on_event")


def listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__iter__"):
        raise TypeError(f"`{name}` takes a list, not {type(values).__name__}")
    return list(values)


def amount(value: object) -> str:
    """A count, a size or a duration, as the text that the native module reads."""
    if isinstance(value, timedelta):
        value = value.total_seconds()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def texts(name: str, values: Iterable[object]) -> list[str]:
    checked = []
    for value in values:
        if not isinstance(value, str):
            raise TypeError(f"`{name}` holds text, not {type(value).__name__}")
        checked.append(value)
    return checked


def _secret(path: str, secret: object) -> tuple[str, list[str]]:
    value, hosts = (secret.value, listed("hosts", secret.hosts)) if isinstance(secret, Secret) else (secret, [])
    if not isinstance(value, str):
        raise TypeError(f"the secret `{path}` is text or a Secret, not {type(value).__name__}")
    if isinstance(secret, Secret) and not hosts:
        raise BadArgsError(f"the secret `{path}` is bound to no host; name one, or give the value as text")
    return value, hosts


def _tools(functions: Any) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    for function in listed("tools", functions):
        tool = function if isinstance(function, Tool) else Tool(function)
        if tool.name in tools:
            raise BadArgsError(f"two tools are named `{tool.name}`; rename one with Tool(..., name=...)")
        tools[tool.name] = tool
    return tools


def _normal(name: str, value: Any) -> object:
    if name not in Options.__annotations__:
        raise TypeError(f"there is no option `{name}`; there are {', '.join(Options.__annotations__)}")
    if name == "tools":
        return _tools(value)
    if name in _CALLBACKS:
        if value is not None and not callable(value):
            raise TypeError(f"`{name}` takes a function, not {type(value).__name__}")
        return value
    if name in _LIMITS:
        return amount(value)
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if name == "decode_bytes" and not (value is None or isinstance(value, bool)):
        raise TypeError(f"`decode_bytes` takes a bool, not {type(value).__name__}")
    if name in _LISTS:
        return texts(name, listed(name, value))
    if name in ("env", "variables"):
        return dict(zip(texts(name, value), texts(name, dict(value).values()), strict=True))
    if name == "seed" and value is not None and not (isinstance(value, int) and 0 <= value < 2**64):
        raise BadArgsError(f"`seed` is a whole number from 0 to 2**64 - 1, not {value!r}")
    if name == "mounts":
        # The current folder may change. What names no folder is left for the native module to refuse.
        mounts = texts(name, listed(name, value))
        return [os.path.join(os.getcwd(), mount) if mount.find(":") > 0 else mount for mount in mounts]
    if name == "s3" and value is not None:
        storage = os.fspath(value)
        return storage if not storage or "://" in storage else os.path.join(os.getcwd(), storage)
    if name == "secrets":
        return {path: _secret(path, secret) for path, secret in value.items()}
    if name == "now" and value is not None:
        if not isinstance(value, datetime):
            raise TypeError(f"`now` takes a datetime, not {type(value).__name__}")
        return value.timestamp()
    return loads(dumps(value))


def normalised(options: Mapping[str, Any]) -> dict[str, Any]:
    """A checked copy, which later changes to the caller's lists and dicts do not reach."""
    return {name: _normal(name, value) for name, value in options.items()}


def settings_json(options: Mapping[str, Any]) -> str:
    """`Given` of `bindings/src/options.rs`, from normalised options."""
    settings = {name: value for name, value in options.items() if name not in _CALLBACKS}
    settings["limits"] = {name: settings.pop(name) for name in _LIMITS if name in settings}
    settings["certificates"] = settings.pop("extra_certificates", None)
    decode_bytes = bool(settings.pop("decode_bytes", None))
    settings["tools"] = [tool._settings(decode_bytes) for tool in options.get("tools", {}).values()]
    test = {
        "stubs": settings.pop("stubs", {}),
        "answers": {step: {"value": value} for step, value in settings.pop("answers", {}).items()},
        "skip_waits": settings.pop("skip_waits", False),
    }
    pretends = any(test.values())
    if settings.pop("test", pretends):
        settings["test"] = test
    elif pretends:
        raise BadArgsError("only a test run takes `stubs`, `answers` and `skip_waits`, and `test` is off")
    return dumps(settings)
