"""The part of Windmill's client that stepbox serves itself. Any other name fails when it is called."""

import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any, NoReturn

from _stepbox import host, waiting
from _stepbox.errors import StepError, unsupported

type _Arguments = dict[str, Any] | None
type _Timeout = timedelta | float | None


def _ask(kind: str, **fields: object) -> Any:
    return host.request_now({"kind": kind, **fields})[0]


def _bare(path: str, prefix: str) -> str:
    """A path may be written as a reference, `$var:f/a/x` or `var://f/a/x`."""
    return path.removeprefix(f"${prefix}:").removeprefix(f"{prefix}://")


def _unsupported_function(owner: str, name: str) -> Callable[..., NoReturn]:
    if name.startswith("_"):
        raise AttributeError(f"{owner} has no attribute {name!r}")

    def refuse(*_arguments: object, **_keywords: object) -> NoReturn:
        raise unsupported(f"{owner}.{name}")

    return refuse


def __getattr__(name: str) -> Callable[..., NoReturn]:
    return _unsupported_function("wmill", name)


def get_workspace() -> str:
    return os.environ["WM_WORKSPACE"]


def get_variable(path: str) -> str:
    return str(_ask("get_variable", path=_bare(path, "var")))


def set_variable(path: str, value: str, is_secret: bool = False) -> None:
    _ask("set_variable", path=_bare(path, "var"), value=value, secret=is_secret)


def get_resource(path: str, none_if_undefined: bool = False, interpolated: bool = True) -> Any:
    if not interpolated:
        raise unsupported("wmill.get_resource with interpolated=False")
    try:
        return _ask("get_resource", path=_bare(path, "res"))
    except StepError as error:
        if none_if_undefined and error.name == "NotFound":
            return None
        raise


def set_resource(path: str, value: Any, resource_type: str = "any") -> None:
    _ask("set_resource", path=_bare(path, "res"), value=value)


def get_state(path: str | None = None) -> Any:
    return get_resource(path, none_if_undefined=True) if path else _ask("get_state")


def set_state(value: Any, path: str | None = None) -> None:
    if path:
        set_resource(path, value)
    else:
        _ask("set_state", value=value)


def get_resume_urls(approver: str | None = None, flow_level: bool | None = None) -> Any:
    if flow_level:
        raise unsupported("wmill.get_resume_urls with flow_level=True")
    return _ask("get_resume_urls", approver=approver)


def run_script(
    path: str | None = None,
    hash_: str | None = None,
    args: _Arguments = None,
    timeout: _Timeout = None,
    verbose: bool = False,
    cleanup: bool = True,
    assert_result_is_not_none: bool = True,
    tag: str | None = None,
) -> Any:
    """`verbose`, `cleanup` and `tag` concern a job queue, and there is none."""
    if bool(path) == bool(hash_):
        raise ValueError("give either the path or the hash of a script")
    request = {"kind": "run_script", "args": args or {}, **({"path": path} if path else {"hash": hash_})}
    seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
    result, _ = waiting.request_within(seconds, request) if seconds else host.request_now(request)
    if result is None and assert_result_is_not_none:
        raise ValueError(f"{path or hash_} returned None; pass assert_result_is_not_none=False to accept that")
    return result


def run_script_by_path(path: str, *arguments: Any, **options: Any) -> Any:
    return run_script(path, None, *arguments, **options)


def run_script_by_hash(hash_: str, *arguments: Any, **options: Any) -> Any:
    return run_script(None, hash_, *arguments, **options)


def run_script_by_path_sync(
    path: str,
    args: _Arguments = None,
    verbose: bool = False,
    assert_result_is_not_none: bool = True,
    cleanup: bool = True,
    timeout: _Timeout = None,
    tag: str | None = None,
) -> Any:
    return run_script(path, None, args, timeout, assert_result_is_not_none=assert_result_is_not_none)


def run_script_sync(
    hash: str,
    args: _Arguments = None,
    verbose: bool = False,
    assert_result_is_not_none: bool = True,
    cleanup: bool = True,
    timeout: _Timeout = None,
    tag: str | None = None,
) -> Any:
    return run_script(None, hash, args, timeout, assert_result_is_not_none=assert_result_is_not_none)


class Windmill:
    """The same calls as methods. A few have other defaults or another order, as in Windmill's client."""

    get_variable = staticmethod(get_variable)
    set_variable = staticmethod(set_variable)
    get_resource = staticmethod(get_resource)
    get_state = staticmethod(get_state)
    set_state = staticmethod(set_state)
    get_resume_urls = staticmethod(get_resume_urls)
    get_workspace = staticmethod(get_workspace)
    run_script_sync = staticmethod(run_script_sync)
    run_script_by_path_sync = staticmethod(run_script_by_path_sync)

    def __init__(
        self, base_url: str | None = None, token: str | None = None, workspace: str | None = None, verify: bool = True
    ) -> None:
        own_url = os.environ.get("WM_BASE_URL")
        if base_url not in (None, own_url) or workspace not in (None, os.environ.get("WM_WORKSPACE")):
            raise unsupported("a wmill.Windmill client for another server or workspace")
        self.workspace = get_workspace()
        self.token = token or os.environ.get("WM_TOKEN")
        self.base_url = f"{own_url}/api"

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        return _unsupported_function("wmill.Windmill", name)

    @property
    def state(self) -> Any:
        return get_state()

    @state.setter
    def state(self, value: Any) -> None:
        set_state(value)

    def set_resource(self, value: Any, path: str, resource_type: str = "any") -> None:
        set_resource(path, value, resource_type)

    def run_script(
        self,
        path: str | None = None,
        hash_: str | None = None,
        args: _Arguments = None,
        timeout: _Timeout = None,
        verbose: bool = False,
        cleanup: bool = True,
        assert_result_is_not_none: bool = False,
        tag: str | None = None,
    ) -> Any:
        return run_script(path, hash_, args, timeout, assert_result_is_not_none=assert_result_is_not_none)

    def run_script_by_path(self, path: str, *arguments: Any, **options: Any) -> Any:
        return self.run_script(path, None, *arguments, **options)

    def run_script_by_hash(self, hash_: str, *arguments: Any, **options: Any) -> Any:
        return self.run_script(None, hash_, *arguments, **options)
