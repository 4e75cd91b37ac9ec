"""Runs other scripts and flows. `verbose`, `cleanup` and `tag` concern a queue of workers, and there is none."""

import functools
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from _stepbox import host, waiting
from _stepbox.errors import StepError, unsupported

from ._calls import ask, warn

type Arguments = dict[str, Any] | None
type Timeout = timedelta | float | None


def _script_request(path: str | None, hash_: str | None, args: Arguments) -> dict[str, Any]:
    if bool(path) == bool(hash_):
        raise ValueError("give either the path or the hash of a script")
    return {"kind": "run_script", "args": args or {}, **({"path": path} if path else {"hash": hash_})}


def _result(request: dict[str, Any], timeout: Timeout, refuses_none: bool, name: str | None) -> Any:
    seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
    result, _ = waiting.request_within(seconds, request) if seconds else host.request_now(request)
    if result is None and refuses_none:
        raise ValueError(f"{name} returned None; pass assert_result_is_not_none=False to accept that")
    return result


def run_script(
    path: str | None = None,
    hash_: str | None = None,
    args: Arguments = None,
    timeout: Timeout = None,
    verbose: bool = False,
    cleanup: bool = True,
    assert_result_is_not_none: bool = True,
    tag: str | None = None,
) -> Any:
    return _result(_script_request(path, hash_, args), timeout, assert_result_is_not_none, path or hash_)


def run_script_by_path(path: str, args: Arguments = None, *others: Any, **options: Any) -> Any:
    return run_script(path, None, args, *others, **options)


def run_script_by_hash(hash_: str, args: Arguments = None, *others: Any, **options: Any) -> Any:
    return run_script(None, hash_, args, *others, **options)


def run_script_by_path_sync(
    path: str,
    args: Arguments = None,
    verbose: bool = False,
    assert_result_is_not_none: bool = True,
    cleanup: bool = True,
    timeout: Timeout = None,
    tag: str | None = None,
) -> Any:
    return run_script(path, None, args, timeout, assert_result_is_not_none=assert_result_is_not_none)


def run_script_sync(
    hash: str,
    args: Arguments = None,
    verbose: bool = False,
    assert_result_is_not_none: bool = True,
    cleanup: bool = True,
    timeout: Timeout = None,
    tag: str | None = None,
) -> Any:
    return run_script(None, hash, args, timeout, assert_result_is_not_none=assert_result_is_not_none)


def run_flow(path: str, args: Arguments = None, timeout: Timeout = None) -> Any:
    """As `runFlow` of the client for TypeScript."""
    return _result({"kind": "run_flow", "path": path, "args": args or {}}, timeout, False, path)


def start_job(request: dict[str, Any], scheduled_in_secs: float | None, retry: object = None) -> str:
    if scheduled_in_secs:
        raise unsupported("a job that is scheduled for later (scheduled_in_secs)")
    if retry:
        raise unsupported("a job with its own retries (retry)")
    return str(ask(**request, as_job=True))


def start_script(
    path: str | None, hash_: str | None, args: Arguments, scheduled_in_secs: float | None, retry: object = None
) -> str:
    return start_job(_script_request(path, hash_, args), scheduled_in_secs, retry)


def run_script_async(
    hash_or_path: str, args: Arguments = None, scheduled_in_secs: float | None = None, tag: str | None = None
) -> str:
    path, hash_ = (hash_or_path, None) if "/" in hash_or_path else (None, hash_or_path)
    return start_script(path, hash_, args, scheduled_in_secs)


def run_script_by_path_async(
    path: str,
    args: Arguments = None,
    scheduled_in_secs: float | None = None,
    tag: str | None = None,
    retry: object = None,
) -> str:
    return start_script(path, None, args, scheduled_in_secs, retry)


def run_script_by_hash_async(
    hash_: str,
    args: Arguments = None,
    scheduled_in_secs: float | None = None,
    tag: str | None = None,
    retry: object = None,
) -> str:
    return start_script(None, hash_, args, scheduled_in_secs, retry)


def run_flow_async(
    path: str,
    args: Arguments = None,
    scheduled_in_secs: float | None = None,
    do_not_track_in_parent: bool = True,
    tag: str | None = None,
) -> str:
    request = {"kind": "run_flow", "path": path, "args": args or {}, "detached": bool(do_not_track_in_parent)}
    return start_job(request, scheduled_in_secs)


def _job_request(action: str, job_id: str) -> dict[str, Any]:
    return {"kind": "job", "action": action, "name": str(job_id)}


def wait_job(
    job_id: str,
    timeout: Timeout = None,
    verbose: bool = False,
    cleanup: bool = True,
    assert_result_is_not_none: bool = False,
) -> Any:
    try:
        return _result(_job_request("wait", job_id), timeout, assert_result_is_not_none, f"the job {job_id}")
    except TimeoutError:
        cancel_job(job_id, "the step that waited for it reached its timeout")
        raise


def get_job(job_id: str) -> Any:
    return ask(**_job_request("get", job_id))


def get_job_status(job_id: str) -> str:
    job = ask(**_job_request("status", job_id))
    return "COMPLETED" if job["type"] == "CompletedJob" else "RUNNING" if job["running"] else "WAITING"


def get_result(job_id: str, assert_result_is_not_none: bool = True) -> Any:
    """As in Windmill's client, a job that failed gives `{"error": …}`, and None is never refused."""
    job = get_job(job_id)
    if "result" not in job:
        raise StepError("exception", "NotFound", f"the job {job_id} has not ended; wait for it with wait_job")
    return job["result"]


def cancel_job(job_id: str, reason: str | None = None) -> str:
    return str(ask(**_job_request("cancel", job_id), reason=reason))


def task(_func: Callable[..., Any] | None = None, **options: object) -> Any:
    """Windmill would run the function as a job of its own."""
    if _func is None:
        return task

    @functools.wraps(_func)
    def run_in_place(*positional: object, **keywords: object) -> Any:
        warn(f"the task {_func.__name__} ran inside this step, without a job, retries or other options of its own")
        return _func(*positional, **keywords)

    return run_in_place
