"""Builds Pillow with PNG, JPEG and the formats that need no library.

This does what Pillow's `setup.py` does. Compare it with that when the version changes.
"""

from pathlib import Path

import image_libraries
from compiler import Unit
from context import Context
from wheel_file import Contents

# The sources of `_imaging` that are outside `libImaging`.
BINDINGS = ("_imaging", "decode", "encode", "map", "display", "outline", "path")
# These are declared without the second parameter that CPython calls them with.
SHORT_METHODS = ("ExportArrowSchemaPyCapsule", "ExportArrowArrayPyCapsule")


def build(context: Context) -> Contents:
    src = context.source / "src"
    add_missing_parameters(src / "_imaging.c")
    libraries = [image_libraries.zlib(context), image_libraries.jpeg(context)]
    flags = (
        "-O2",
        f'-DPILLOW_VERSION="{context.version}"',
        # Wasm traps on a call through a pointer of another type, such as a method that lacks a parameter.
        "-Werror=cast-function-type-mismatch",
        *(flag for library in libraries for flag in library.flags),
    )
    core = [*(src / f"{name}.c" for name in BINDINGS), *sorted(src.glob("libImaging/*.c"))]
    mode = Unit(src / "libImaging/Mode.c", flags)
    modules = {
        "PIL._imaging": [
            *(Unit(source, flags) for source in core),
            *(unit for library in libraries for unit in library.units),
        ],
        "PIL._imagingmath": [Unit(src / "_imagingmath.c", flags), mode],
        "PIL._imagingmorph": [Unit(src / "_imagingmorph.c", flags), mode],
    }

    files = {f"PIL/{path.name}": path for path in (src / "PIL").iterdir() if path.is_file()}
    files |= context.compiler.build("pillow", modules)
    licences = {f"licenses/{name}": path.read_bytes() for each in libraries for name, path in each.licences.items()}
    return Contents(context.source, files, licences)


def add_missing_parameters(source: Path) -> None:
    text = source.read_text(encoding="utf-8")
    for method in SHORT_METHODS:
        text = text.replace(f"{method}(ImagingObject *self)", f"{method}(ImagingObject *self, PyObject *args)")
    source.write_text(text, encoding="utf-8")
