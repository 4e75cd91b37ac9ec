"""Compiles C and C++ into Wasm side modules with the clang and wasm-ld inside Zig.

The headers are WASI's, but the modules are linked as Emscripten's. So they may use only the parts of the C library in
which the two agree: not `stat`, `open`, `fcntl`, `mmap` or `clock_gettime`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from commands import Command, run_all

EXTENSION_SUFFIX = ".cpython-314-wasm32-emscripten.so"

COMMON_FLAGS = (
    "--target=wasm32-wasip1",
    "-mcpu=generic",
    "-mextended-const",
    "-fPIC",
    "-fvisibility=hidden",
    # CPython passes this on to every extension.
    "-fno-strict-overflow",
    "-DNDEBUG",
    "-nostdinc",
)
C_HEADERS = ("include", "libc/include/wasm-wasi-musl", "libc/include/generic-musl")
CXX_HEADERS = ("libcxx/include", "libcxxabi/include")
# Emscripten's ABI has the legacy instructions for exceptions.
LEGACY_EXCEPTIONS = ("-mexception-handling", "-mllvm", "-wasm-use-legacy-eh=true")
SETJMP_FLAGS = (*LEGACY_EXCEPTIONS, "-mllvm", "-wasm-enable-sjlj")
# Zig's libc++ has no `__config_site`, so its settings are given here. The first two are the ABI of the sandbox's.
LIBCXX_SETTINGS = (
    "ABI_VERSION=2",
    "ABI_NAMESPACE=__2",
    "ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
    "DISABLE_VISIBILITY_ANNOTATIONS",
    "HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE",
    "HAS_FILESYSTEM=0",
    "HAS_LOCALIZATION=1",
    "HAS_MONOTONIC_CLOCK=1",
    "HAS_MUSL_LIBC=1",
    "HAS_RANDOM_DEVICE=1",
    "HAS_TERMINAL=1",
    "HAS_THREADS=0",
    "HAS_UNICODE=1",
    "HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0",
    "HAS_WIDE_CHARACTERS=1",
    "PSTL_BACKEND_SERIAL",
)
CXX_FLAGS = ("-std=c++20", "-fwasm-exceptions", *LEGACY_EXCEPTIONS, *(f"-D_LIBCPP_{each}" for each in LIBCXX_SETTINGS))
LINK_FLAGS = (
    "--experimental-pic",
    "-shared",
    "-Bsymbolic",
    "--unresolved-symbols=import-dynamic",
    "--strip-all",
    # A call with the wrong signature gets only a warning, and then traps.
    "--fatal-warnings",
)


@dataclass(frozen=True)
class Unit:
    """A source file and its own flags. Modules that list the same unit share one compilation."""

    source: Path
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Compiler:
    zig: Path
    zig_lib: Path
    python_headers: Path
    work: Path

    def build(self, package: str, modules: Mapping[str, Sequence[Unit]]) -> dict[str, Path]:
        """Builds `modules`, which are keyed by dotted name. Returns their files, keyed by path in the wheel."""
        folder = self.work / "objects"
        folder.mkdir(exist_ok=True)
        units = dict.fromkeys(unit for units in modules.values() for unit in units)
        objects = {unit: folder / f"{index}-{unit.source.stem}.o" for index, unit in enumerate(units)}
        # The largest start first, so that the build does not end with one core at work.
        by_size = sorted(units, key=lambda unit: unit.source.stat().st_size, reverse=True)
        run_all(package, "compiling", {f"make {objects[u].name}": self._compile(u, objects[u]) for u in by_size})

        files = {}
        for name, members in modules.items():
            output = folder / f"{name}.so"
            inputs = [objects[unit] for unit in members]
            Command([self.zig, "wasm-ld", *LINK_FLAGS, *inputs, "-o", output]).run(f"link {name}")
            files[name.replace(".", "/") + EXTENSION_SUFFIX] = output
        return files

    def _compile(self, unit: Unit, output: Path) -> Command:
        is_cxx = unit.source.suffix == ".cpp"
        # libc++ wraps the C headers, so it must come before them.
        headers = (*CXX_HEADERS, *C_HEADERS) if is_cxx else C_HEADERS
        flags = [*COMMON_FLAGS, *(CXX_FLAGS if is_cxx else ["-std=gnu17"]), *unit.flags]
        flags += [f"-isystem{self.zig_lib / folder}" for folder in headers]
        # `__FILE__` would otherwise put the scratch folder's name into the module.
        flags += [f"-I{self.python_headers}", f"-ffile-prefix-map={self.work}=."]
        return Command([self.zig, "clang", *flags, "-c", unit.source, "-o", output])
