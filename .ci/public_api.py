"""Writes the rustdoc JSON of the crate `stepbox` in the current folder: `public_api.py TARGET_DIR OUTPUT`.

cargo-semver-checks does not follow re-exports into other crates. So the crates that `stepbox` re-exports from are
merged in, like private modules: only the re-exported items are public, and they may move between crates.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

RUSTDOCFLAGS = "-Z unstable-options --output-format=json --document-private-items --document-hidden-items"
# The keys under which a number is an item's or a crate's id.
ID_KEYS = {"id", "crate_id", "items", "impls", "implementations", "fields", "variants", "tuple", "parent"}
IDS_PER_CRATE = 10_000_000


def cargo(target: Path, *args: str) -> None:
    # Without debug information, the C libraries that build scripts compile are done sooner.
    settings = {"RUSTC_BOOTSTRAP": "1", "CARGO_PROFILE_DEV_DEBUG": "false", "CARGO_INCREMENTAL": "0"}
    env = os.environ | settings | {"RUSTDOCFLAGS": f"{RUSTDOCFLAGS} --cap-lints=allow"}
    if status := subprocess.call(["cargo", *args, "--quiet", "--locked", "--target-dir", target], env=env):
        sys.exit(status)


def document(target: Path, crate: str) -> Any:
    # Always with `stepbox`, so that the dependencies keep their features and are checked once.
    cargo(target, "doc", "--lib", "--no-deps", "--no-default-features", "-p", "stepbox", "-p", crate.replace("_", "-"))
    return json.loads((target / "doc" / f"{crate}.json").read_bytes())


def shifted(value: Any, offset: int, key: str = "") -> Any:
    """Adds `offset` to every id, except the crate id 0, which stands for the documented crate."""
    if isinstance(value, dict):
        return {name: {} if name == "links" else shifted(part, offset, name) for name, part in value.items()}
    if isinstance(value, list):
        return [shifted(part, offset, key) for part in value]
    return value + offset if type(value) is int and key in ID_KEYS and (key, value) != ("crate_id", 0) else value


def merged(target: Path) -> Any:
    api = document(target, "stepbox")
    ids: dict[str, dict[str, int]] = {}  # For each merged crate, the ids of its items by kind and path.
    for use in [item["inner"]["use"] for item in api["index"].values() if "use" in item["inner"]]:
        origin = api["paths"].get(str(use["id"]))
        if not origin or not (crate := origin["path"][0]).startswith("stepbox_"):
            continue
        if crate not in ids:
            other, offset = document(target, crate), (len(ids) + 1) * IDS_PER_CRATE
            for table in "index", "paths", "external_crates":
                api[table] |= {str(int(key) + offset): shifted(row, offset) for key, row in other[table].items()}
            ids[crate] = {f"{row['kind']} {row['path']}": int(key) + offset for key, row in other["paths"].items()}
        use["id"] = ids[crate][f"{origin['kind']} {origin['path']}"]
    return api


def main(target: Path, output: Path) -> None:
    # Trees share the target folder, and cargo would take an older tree's files for unchanged.
    cargo(target, "clean", "--workspace")
    shutil.rmtree(target / "doc", ignore_errors=True)
    output.write_text(json.dumps(merged(target)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
