"""Prints the licence notices of the crates that a package is compiled from: `crate_notices.py stepbox-cli`."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

NOTICE_NAMES = ("licen", "copying", "copyright", "notice", "unlicense")


def cargo(*args: str) -> str:
    return subprocess.run(["cargo", *args, "--locked"], check=True, stdout=subprocess.PIPE, text=True).stdout


def notices_in(folder: Path) -> list[str]:
    files = (file for file in sorted(folder.rglob("*")) if file.is_file() and file.suffix != ".rs")
    return [file.read_text(errors="replace").strip() for file in files if file.name.lower().startswith(NOTICE_NAMES)]


def main(package: str) -> None:
    tree = cargo("tree", "--package", package, "--edges", "normal,no-proc-macro", "--prefix", "none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    users: defaultdict[str, list[str]] = defaultdict(list)
    for crate in json.loads(cargo("metadata", "--format-version=1"))["packages"]:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            name = f"{crate['name']} {crate['version']}"
            authors = ", ".join(crate["authors"]) or crate["repository"] or "its contributors"
            print(f"{name}: {crate['license']}; {authors}")
            for text in notices_in(Path(crate["manifest_path"]).parent):
                users[text].append(name)
    for text, names in users.items():
        print(f"\n{'=' * 80}\n{', '.join(names)}\n\n{text}")


if __name__ == "__main__":
    main(sys.argv[1])
