"""Packs built files as a wheel, with the metadata of their source package."""

import base64
import csv
import hashlib
import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.parser import BytesHeaderParser
from pathlib import Path

TAG = "cp314-cp314-pyemscripten_2026_0_wasm32"
WHEEL = f"Wheel-Version: 1.0\nGenerator: stepbox\nRoot-Is-Purelib: false\nTag: {TAG}\n"


@dataclass(frozen=True)
class Contents:
    # The unpacked source package, which has the metadata and the licences.
    source: Path
    # Keyed by path in the wheel.
    files: Mapping[str, Path]
    # Further files, keyed by path in the `.dist-info` folder.
    metadata_files: Mapping[str, bytes] = field(default_factory=dict)


def write(contents: Contents, out: Path) -> Path:
    metadata = (contents.source / "PKG-INFO").read_bytes()
    headers = BytesHeaderParser().parsebytes(metadata)
    stem = f"{headers['Name']}-{headers['Version']}"
    info = {"METADATA": metadata, "WHEEL": WHEEL.encode(), **contents.metadata_files}
    for licence in headers.get_all("License-File", []):
        info[f"licenses/{licence}"] = (contents.source / licence).read_bytes()

    entries = {name: path.read_bytes() for name, path in sorted(contents.files.items())}
    entries |= {f"{stem}.dist-info/{name}": data for name, data in info.items()}
    record = f"{stem}.dist-info/RECORD"
    entries[record] = make_record(entries, record)

    out.mkdir(parents=True, exist_ok=True)
    wheel = out / f"{stem}-{TAG}.whl"
    # An interrupted build must not leave something that looks like a wheel.
    partial = wheel.with_suffix(".partial")
    with zipfile.ZipFile(partial, "w") as archive:
        for name, data in entries.items():
            # A `ZipInfo` has a fixed date, so the same files give the same wheel.
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return partial.replace(wheel)


def make_record(entries: Mapping[str, bytes], own_name: str) -> bytes:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for name, data in entries.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        rows.writerow([name, f"sha256={digest}", len(data)])
    rows.writerow([own_name, "", ""])
    return text.getvalue().encode()
