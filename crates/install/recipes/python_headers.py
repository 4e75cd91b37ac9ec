"""Finds CPython's headers, and sets them up for the sandbox's interpreter.

Only `pyconfig.h` differs between platforms, so the headers of any CPython 3.14 will do. The sandbox's
interpreter comes without them.
"""

import os
import re
import runpy
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from commands import Command, report
from errors import BuildError

VERSION = "3.14"
VARIABLE = "STEPBOX_PYTHON_HEADERS"
# Tells the macros of pyconfig.h from the Makefile's variables, which sysconfig lists with them.
MACRO = re.compile(r"(HAVE|SIZEOF|ALIGNOF|DOUBLE|ENABLE|PTHREAD|STDC|SYS|WITH|PY|Py)_\w+")


def prepare(package: str, sysconfig: Path, work: Path) -> Path:
    """Returns a folder of headers whose `pyconfig.h` matches the `_sysconfigdata` file `sysconfig`."""
    folder = work / "python-headers"
    originals = find(package, work)
    # `copytree` would also copy the modes, which may be read-only.
    for header in originals.rglob("*.h"):
        copy = folder / header.relative_to(originals)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(header, copy)
    (folder / "pyconfig.h").write_text(make_pyconfig(sysconfig))
    return folder


def make_pyconfig(sysconfig: Path) -> str:
    variables = runpy.run_path(str(sysconfig))["build_time_vars"]
    # sysconfig leaves out names that start with an underscore, and gives 0 for a macro that is not defined.
    lines = ["#pragma once", "#ifndef _GNU_SOURCE", "#define _GNU_SOURCE 1", "#endif"]
    for name, value in sorted(variables.items()):
        if MACRO.fullmatch(name) and isinstance(value, int) and value != 0:
            lines.append(f"#define {name} {value}")
    return "\n".join(lines) + "\n"


def find(package: str, work: Path) -> Path:
    if named := os.environ.get(VARIABLE):
        try:
            return checked(Path(named))
        except BuildError as error:
            raise BuildError(f"{error}; set {VARIABLE} to the folder that holds its Python.h") from error
    failures = []
    for source in sources(package, work):
        try:
            return checked(source())
        except BuildError as error:
            failures.append(f"\n{error}")
    raise BuildError(
        f"the build needs the C headers of CPython {VERSION}. Put python{VERSION} (with its headers), uv, micromamba "
        f"or conda on the PATH, or set {VARIABLE} to the folder that holds Python.h.{''.join(failures)}"
    )


def checked(folder: Path) -> Path:
    patchlevel = folder / "patchlevel.h"
    text = patchlevel.read_text(errors="replace") if patchlevel.is_file() else ""
    if not re.search(rf'#define PY_VERSION\s+"{re.escape(VERSION)}\.', text):
        raise BuildError(f"{folder} does not hold the headers of CPython {VERSION}")
    return folder


def sources(package: str, work: Path) -> Iterator[Callable[[], Path]]:
    """The ways to get headers on this machine. Those that download nothing come first."""
    if python := shutil.which(f"python{VERSION}"):
        yield partial(of_interpreter, python)
    if uv := shutil.which("uv"):
        yield partial(found_by_uv, uv)
        yield partial(installed_by_uv, package, uv, work / "uv-python")
    for name in ("micromamba", "mamba", "conda"):
        if conda := shutil.which(name):
            yield partial(installed_by_conda, package, conda, work / f"{name}-python")


def of_interpreter(python: str) -> Path:
    command = Command([python, "-I", "-c", "import sysconfig; print(sysconfig.get_path('include'))"])
    return Path(command.run(f"ask {python} for its headers").strip())


def found_by_uv(uv: str) -> Path:
    command = Command([uv, "python", "find", "--no-project", VERSION])
    return of_interpreter(command.run(f"find Python {VERSION} with uv").strip())


def installed_by_uv(package: str, uv: str, folder: Path) -> Path:
    report(package, f"getting the headers of Python {VERSION} with uv")
    # Keeps uv from adding a program to the user's PATH, or an entry to the Windows registry.
    environment = {
        "UV_PYTHON_INSTALL_DIR": str(folder),
        "UV_PYTHON_INSTALL_BIN": "0",
        "UV_PYTHON_INSTALL_REGISTRY": "0",
    }
    Command([uv, "python", "install", VERSION], environment=environment).run(f"install Python {VERSION} with uv")
    return inside(folder)


def installed_by_conda(package: str, conda: str, folder: Path) -> Path:
    name = Path(conda).name
    report(package, f"getting the headers of Python {VERSION} with {name}")
    options = ["--yes", "--quiet", "--no-deps", "--override-channels", "--channel", "conda-forge"]
    command = Command([conda, "create", *options, "--prefix", folder, f"python={VERSION}"])
    command.run(f"install Python {VERSION} with {name}")
    return inside(folder)


def inside(installation: Path) -> Path:
    for header in installation.rglob("patchlevel.h"):
        return header.parent
    raise BuildError(f"the Python in {installation} came without headers")
