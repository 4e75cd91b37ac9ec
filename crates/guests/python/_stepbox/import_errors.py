"""Says why a module, or a name in one, is missing, and whether the sandbox is the cause."""

import os
import sys
import traceback

from _stepbox import importer

NOT_INSTALLED = "if it is a package, it is not installed"
FOREIGN = "it is native code for another platform, and only that of pyemscripten wheels runs here"
# What scripts commonly use of these modules on Linux. It stays absent, since libraries test for it with `hasattr`.
_ONLY_ON_LINUX = {
    "os": """chown dup2 environb fchmod fork fwalk getegid geteuid getgid getloadavg getlogin getppid kill killpg mkfifo
        nice pipe sched_getaffinity setsid setuid statvfs sync umask wait waitpid""",
    "shutil": "disk_usage",
    "signal": "alarm pause pthread_kill pthread_sigmask setitimer siginterrupt",
    "time": "thread_time thread_time_ns",
}


def _is_foreign(name: str) -> bool:
    folder, stem = os.path.split(f"{importer.PACKAGES}/{name.replace('.', '/')}")
    files = os.listdir(folder) if os.path.isdir(folder) else []
    return any(file.startswith(f"{stem}.") and file.endswith((".so", ".pyd")) for file in files)


def _missing_module(name: str) -> tuple[str, str]:
    """The kind of a failed import, and its cause."""
    top, _, _ = name.partition(".")
    if _is_foreign(name):
        return "unsupported", FOREIGN
    if top in sys.stdlib_module_names:
        return "unsupported", "this part of the standard library does not exist in a sandbox"
    if top in ("f", "u"):
        return "exception", "there is no such script in the workspace"
    if top != name:
        return "exception", f"the installed version of {top} does not have it"
    return "exception", NOT_INSTALLED


def package_without_its_native_code(error: BaseException) -> str | None:
    """The package in which `error` was raised, if it has native code for another platform, which is an empty file."""
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    if not files or not files[-1].startswith(f"{importer.PACKAGES}/"):
        return None
    package = files[-1].removeprefix(f"{importer.PACKAGES}/").partition("/")[0]
    for folder, _, names in os.walk(f"{importer.PACKAGES}/{package}"):
        if any(name.endswith(".so") and os.path.getsize(f"{folder}/{name}") == 0 for name in names):
            return package
    return None


def system_function(error: BaseException) -> str | None:
    """The name that `error` did not find, if it is one that Python has on Linux."""
    if isinstance(error, AttributeError) and type(error.obj) is type(os):
        module, name = getattr(error.obj, "__name__", ""), error.name
    elif isinstance(error, ImportError):
        module, name = error.name or "", error.name_from
    else:
        return None
    return f"{module}.{name}" if name in _ONLY_ON_LINUX.get(module, "").split() else None


def _explain_one(error: BaseException | None) -> tuple[str, str] | None:
    if not isinstance(error, ImportError) or not error.name:
        return None
    if isinstance(error, importer.NativeCodeError):
        return "unsupported", str(error)
    if isinstance(error, ModuleNotFoundError):
        kind, why = _missing_module(error.name)
        return kind, f"{error}: {why}"
    if _is_foreign(module := f"{error.name}.{error.name_from}"):
        return "unsupported", f"No module named {module!r}: {FOREIGN}"
    # The module is a placeholder, which has no file, and lacks most private names.
    if error.path is None and _is_foreign(error.name):
        return "unsupported", f"No module named {error.name!r}: {FOREIGN}"
    return None


def explain(chain: list[BaseException]) -> tuple[str, str] | None:
    """The kind and message for a failed import. `chain` is an error and those that led to it, the latest first."""
    error = chain[0]
    if not isinstance(error, ImportError):
        kind, message = _explain_one(error.__cause__) or ("", "")
        return (kind, f"{error} ({message})") if kind == "unsupported" else None
    failures = list(filter(None, map(_explain_one, chain)))
    if not failures:
        return None
    (kind, message), (first_kind, first_message) = failures[0], failures[-1]
    # A package has tried another library, because the one that it prefers cannot be loaded here.
    if first_kind == "unsupported" and kind != "unsupported":
        message = f"{first_message}. The import that was tried in its place failed too: {message}"
    return kind, message
