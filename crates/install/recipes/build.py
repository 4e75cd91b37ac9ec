"""Builds a package from its source into a wheel for the sandbox's Python.

This runs on the host, in Python 3.10 or later, and so does the package's own build code. `recipes.json` names the one
version of each package that its recipe is tested with.
"""

import argparse
import json
import sys
from pathlib import Path

# Before the imports below, which fail obscurely in an older Python.
if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit(f"building a package needs Python 3.10 or later, but {sys.executable} is older; put one first on the PATH")

import pandas_recipe
import pillow_recipe
import python_headers
import wheel_file
from commands import report
from compiler import Compiler
from context import Context
from downloads import Pip, SourcePackage
from errors import BuildError

RECIPES = {"pandas": pandas_recipe.build, "pillow": pillow_recipe.build}


def absolute(path: str) -> Path:
    """Some programs run in another folder."""
    return Path(path).absolute()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, usage="%(prog)s NAME OPTION... -- PIP_COMMAND...")
    parser.add_argument("name", choices=RECIPES)
    parser.add_argument("--zig", type=absolute, required=True, help="the zig program")
    parser.add_argument("--zig-lib", type=absolute, required=True, help="Zig's lib folder")
    parser.add_argument("--sysconfig", type=absolute, required=True, help="the interpreter's _sysconfigdata file")
    parser.add_argument("--wheels", type=absolute, required=True, help="a folder with the wheels of dependencies")
    parser.add_argument("--work", type=absolute, required=True, help="an empty scratch folder")
    parser.add_argument("--out", type=absolute, required=True, help="the folder to write the wheel to")
    parser.add_argument("--version", help="fail unless the recipe is for this version")
    parser.add_argument("--find-links", action="append", default=[], help="passed to pip")
    parser.add_argument("--extra-index-url", action="append", default=[], help="passed to pip")
    # Split here, since argparse's handling of `--` differs between versions of Python.
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:split])
    arguments.pip = sys.argv[split + 1 :]
    if not arguments.pip:
        parser.error("give the command that runs pip after `--`")
    return arguments


def build(arguments: argparse.Namespace) -> None:
    name: str = arguments.name
    work: Path = arguments.work
    pinned = json.loads(Path(__file__).with_name("recipes.json").read_text())[name]
    package = SourcePackage(name, pinned["version"], pinned["sha256"])
    if arguments.version not in (None, package.version):
        raise BuildError(
            f"only version {package.version} can be built, not {arguments.version}; "
            f"ask for {name}=={package.version}, or bring a wheel with --index"
        )

    work.mkdir(parents=True, exist_ok=True)
    index_options = [f"--find-links={folder}" for folder in arguments.find_links]
    index_options += [f"--extra-index-url={url}" for url in arguments.extra_index_url]
    pip = Pip(arguments.pip, index_options, work)
    headers = python_headers.prepare(name, arguments.sysconfig, work)
    compiler = Compiler(arguments.zig, arguments.zig_lib, headers, work)
    report(name, f"getting the source of version {package.version}")
    source = pip.unpack_source(package)
    contents = RECIPES[name](Context(package.version, source, arguments.wheels, work, pip, compiler))
    report(name, f"built {wheel_file.write(contents, arguments.out).name}")


def main() -> None:
    arguments = parse_arguments()
    try:
        build(arguments)
    except (BuildError, OSError) as error:
        sys.exit(f"{arguments.name}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
