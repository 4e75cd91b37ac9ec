"""Builds pandas from its unpatched source.

This does what pandas's `meson.build` files do, without meson. Compare it with them when the version changes.
"""

import sys
import zipfile
from pathlib import Path

from commands import Command, run_all
from compiler import Unit
from context import Context
from errors import BuildError
from wheel_file import Contents

CYTHON_VERSION = "3.3.2"
# Holds Cython's support code once, for all the modules.
SHARED_MODULE = "pandas._libs._cyutility"
CXX_MODULES = {"pandas._libs.window.aggregations"}

TOKENIZER = ["src/parser/fast_float_wrappers.cpp", "src/parser/tokenizer.cpp"]
# The sources that Cython does not generate, inside `pandas/_libs`.
PLAIN_SOURCES = {
    "pandas._libs.algos": ["simd/moments_scalar.cpp"],
    "pandas._libs.lib": TOKENIZER,
    "pandas._libs.parsers": [*TOKENIZER, "src/parser/io.c"],
    "pandas._libs.tslibs.parsing": TOKENIZER,
    "pandas._libs.pandas_parser": [*TOKENIZER, "src/parser/io.c", "src/parser/pd_parser.c"],
    "pandas._libs.pandas_datetime": [
        "src/vendored/numpy/datetime/np_datetime.c",
        "src/vendored/numpy/datetime/np_datetime_strings.c",
        "src/datetime/date_conversions.c",
        "src/datetime/pd_datetime.c",
    ],
    "pandas._libs._ujson": [
        "src/vendored/ujson/python/ujson.c",
        "src/vendored/ujson/python/objToJSON.c",
        "src/vendored/ujson/python/JSONtoObj.c",
        "src/vendored/ujson/lib/ultrajsonenc.c",
        "src/vendored/ujson/lib/ultrajsondec.c",
    ],
}
ENTRY_POINTS = b"[pandas_plotting_backends]\nmatplotlib = pandas:plotting._matplotlib\n"


def build(context: Context) -> Contents:
    include = context.work / "include"
    unpack_numpy_headers(context.wheels, include)
    (include / "pandas_simd_config.h").write_text("#define PANDAS_HAVE_SCALAR 1\n")
    generated = run_cython(context, include)

    libs = context.source / "pandas/_libs"
    (fast_float,) = context.source.glob("subprojects/fast_float-*/include")
    flags = (
        "-w",
        "-DNPY_NO_DEPRECATED_API=0",
        "-DNPY_TARGET_VERSION=NPY_1_21_API_VERSION",
        *(f"-I{folder}" for folder in (include, include / "numpy/_core/include", libs / "include", fast_float)),
    )
    modules: dict[str, list[Unit]] = {}
    for name, source in generated.items():
        type_specs = [] if name in CXX_MODULES else ["-DCYTHON_USE_TYPE_SPECS=1"]
        # Generated code is large, and every byte of it is compiled again when it is installed.
        modules[name] = [Unit(source, ("-Os", *type_specs, *flags))]
    for name, sources in PLAIN_SOURCES.items():
        modules.setdefault(name, []).extend(Unit(libs / source, ("-O2", *flags)) for source in sources)

    files = python_files(context.source) | context.compiler.build("pandas", modules)
    return Contents(context.source, files, {"entry_points.txt": ENTRY_POINTS})


def unpack_numpy_headers(wheels: Path, include: Path) -> None:
    """The host's numpy will not do: its headers hold the sizes of the host's types."""
    found = sorted(wheels.glob("numpy-*_wasm32.whl"))
    if len(found) != 1:
        raise BuildError(f"pandas is built against one wasm32 wheel of numpy, but {wheels} holds {len(found)}")
    with zipfile.ZipFile(found[0]) as wheel:
        wheel.extractall(include, [name for name in wheel.namelist() if name.endswith((".h", ".pxd"))])


def run_cython(context: Context, include: Path) -> dict[str, Path]:
    """Returns the generated source of each module."""
    environment = {"PYTHONPATH": str(context.pip.install_tool("cython", CYTHON_VERSION))}

    def python(*arguments: str | Path) -> Command:
        return Command([sys.executable, *arguments], context.source, environment)

    libs = context.source / "pandas/_libs"
    for template in sorted(libs.glob("*.pxi.in")):
        python("generate_pxi.py", template, "-o", include).run(f"expand {template.name}")

    folder = context.work / "generated"
    folder.mkdir(exist_ok=True)
    cython = ["-m", "cython", "-3", "--fast-fail", "-X", "freethreading_compatible=true"]
    generated = {SHARED_MODULE: folder / "_cyutility.c"}
    commands = {f"generate {SHARED_MODULE}": python(*cython, f"--generate-shared={generated[SHARED_MODULE]}")}
    cython += ["-I", str(include), "-X", "always_allow_keywords=true", f"--shared={SHARED_MODULE}"]
    for path in sorted(libs.rglob("*.pyx")):
        source = path.relative_to(context.source)
        name = ".".join(source.with_suffix("").parts)
        language, suffix = (["--cplus"], "cpp") if name in CXX_MODULES else ([], "c")
        generated[name] = folder / f"{name}.{suffix}"
        commands[f"translate {source}"] = python(*cython, *language, source, "-o", generated[name])
    run_all("pandas", "running Cython", commands)
    return generated


def python_files(source: Path) -> dict[str, Path]:
    files = {"pandas/_version_meson.py": source / "_version_meson.py"}
    for path in (source / "pandas").rglob("*"):
        name = path.relative_to(source).as_posix()
        is_test = name.startswith(("pandas/tests/", "pandas/conftest.py"))
        if path.suffix in (".py", ".pyi", ".tpl") and not is_test:
            files[name] = path
    return files
