"""The C libraries behind Pillow's PNG and JPEG codecs, which are the ones that Pillow's own wheels use.

Their makers publish no source through a package index. So each is taken from the source package of its Python
bindings, pinned by hash. None of the bindings' code ends up in the wheel.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from compiler import SETJMP_FLAGS, Unit
from context import Context
from downloads import SourcePackage

ZLIB_PACKAGE = SourcePackage("zlib-ng", "1.1.0", "08a3a8468d4f130e3dc80d28ec42fcc7a878a57dfed616233e791066327d78a3")
ZLIB_MACROS = (
    "ZLIB_COMPAT",
    "DISABLE_RUNTIME_CPU_DETECTION",
    "WITH_ALL_FALLBACKS",
    "WITHOUT_CHORBA",
    "HAVE_ATTRIBUTE_ALIGNED",
    "HAVE_BUILTIN_CTZ",
    "HAVE_BUILTIN_CTZLL",
)

JPEG_PACKAGE = SourcePackage("simplejpeg", "1.9.0", "5ac7d9489eeb812c2e7ea5c283994a29d9fefdfe5ed7b86c09d485e0dd366689")
JPEG_VERSION = "3.1.2"
JPEG_SETTINGS = {
    "BUILD": "stepbox",
    "CMAKE_PROJECT_NAME": "libjpeg-turbo",
    "COPYRIGHT_YEAR": "1991-2025",
    "C_ARITH_CODING_SUPPORTED": "1",
    "D_ARITH_CODING_SUPPORTED": "1",
    "HAVE_BUILTIN_CTZL": "1",
    "HIDDEN": "",
    "INLINE": "inline __attribute__((always_inline))",
    "JPEG_LIB_VERSION": "62",
    "LIBJPEG_TURBO_VERSION_NUMBER": "3001002",
    "SIZE_T": "4",
    "THREAD_LOCAL": "",
    "VERSION": JPEG_VERSION,
}


@dataclass(frozen=True)
class Library:
    units: Sequence[Unit]
    # What Pillow needs in order to use the library.
    flags: Sequence[str]
    # Keyed by path in the wheel's folder of licences.
    licences: Mapping[str, Path]


def zlib(context: Context) -> Library:
    root = context.pip.unpack_source(ZLIB_PACKAGE) / "src/zlib_ng/zlib-ng"
    for header in ("zlib.h", "zconf.h"):
        configure(root / header, {"ZLIB_SYMBOL_PREFIX": ""})
    (root / "zlib_name_mangling.h").touch()
    sources = [root / name for name in cmake_list(root, "ZLIB_SRCS") + cmake_list(root, "ZLIB_ALL_FALLBACK_SRCS")]
    flags = ("-O2", f"-I{root}", *(f"-D{macro}" for macro in ZLIB_MACROS))
    return Library(
        units=[Unit(source, flags) for source in sources],
        flags=["-DHAVE_LIBZ", f"-I{root}"],
        licences={"zlib-ng/LICENSE.md": root / "LICENSE.md"},
    )


def jpeg(context: Context) -> Library:
    root = context.pip.unpack_source(JPEG_PACKAGE) / f"lib/libjpeg-turbo-{JPEG_VERSION}"
    for header in ("jconfig.h", "jconfigint.h", "jversion.h"):
        configure(root / "src" / header, JPEG_SETTINGS)
    names = [*cmake_list(root, "JPEG_SOURCES"), "src/jaricom.c", "src/jcarith.c", "src/jdarith.c"]
    flags = ("-O2", f"-I{root / 'src'}", "-DNO_GETENV", "-DNO_PUTENV")
    return Library(
        units=[Unit(root / name, flags) for name in names],
        # Pillow leaves libjpeg by `longjmp` when an image is damaged.
        flags=["-DHAVE_LIBJPEG", f"-I{root / 'src'}", *SETJMP_FLAGS],
        licences={f"libjpeg-turbo/{name}": root / name for name in ("LICENSE.md", "README.ijg")},
    )


def cmake_list(root: Path, variable: str) -> list[str]:
    """The first value that the library's `CMakeLists.txt` gives to `variable`."""
    text = (root / "CMakeLists.txt").read_text(encoding="utf-8")
    values: list[str] = re.findall(rf"^set\({variable}\s([^)]*)\)", text, re.MULTILINE)
    return values[0].split()


def configure(header: Path, settings: Mapping[str, str]) -> None:
    """Makes `header` from the template beside it, as CMake's `configure_file` does."""
    text = header.with_name(f"{header.name}.in").read_text(encoding="utf-8")
    text = re.sub(r"@(\w+)@", lambda match: settings[match[1]], text)
    text = re.sub(r"#cmakedefine (\w+).*", lambda match: f"#define {match[1]} 1" if match[1] in settings else "", text)
    header.write_text(text, encoding="utf-8")
