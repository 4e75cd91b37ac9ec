"""What a step can learn and tell about its own run."""

import os
from collections.abc import Iterable
from typing import Any

from _stepbox.errors import StepError, unsupported

from ._calls import ask

# The job and the percentage that were sent last.
_sent_progress: tuple[str, int] | None = None


def get_workspace() -> str:
    return os.environ["WM_WORKSPACE"]


def whoami() -> dict[str, Any]:
    """There are no accounts, so there is only the user that the environment names."""
    return {"username": os.environ["WM_USERNAME"], "email": os.environ["WM_EMAIL"], "workspace_id": get_workspace()}


def username_to_email(username: str) -> str:
    if username != os.environ["WM_USERNAME"]:
        message = f"stepbox knows no user {username}; a test can answer with the stub wmill.username_to_email"
        raise StepError("unsupported", "Unsupported", message)
    return os.environ["WM_EMAIL"]


def get_root_job_id(job_id: str | None = None) -> str:
    return str(ask("job", action="root", name=job_id or None))


def set_progress(value: float, job_id: str | None = None) -> None:
    """A loop may report on each of its items, so only a change is worth one of the step's calls."""
    global _sent_progress
    progress = (job_id or os.environ.get("WM_JOB_ID", ""), int(min(max(value, 0), 100)))
    if progress != _sent_progress:
        ask("progress", name=job_id, percent=progress[1])
        _sent_progress = progress


def get_progress(job_id: str | None = None) -> Any:
    return ask("progress", name=job_id)


def worker_is_draining(job_id: str | None = None) -> bool:
    """Nothing asks a step to wind down: it runs until it ends or is stopped."""
    return False


def get_resume_urls(approver: str | None = None, flow_level: bool | None = None) -> Any:
    if flow_level:
        raise unsupported("wmill.get_resume_urls with flow_level=True")
    return ask("get_resume_urls", approver=approver)


def append_to_result_stream(text: str) -> None:
    print("WM_STREAM:", text.replace("\n", "\\n"))


def stream_result(stream: Iterable[str]) -> None:
    for text in stream:
        append_to_result_stream(text)
