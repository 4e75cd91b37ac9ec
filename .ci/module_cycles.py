"""Fails if sibling modules of a crate import each other in a cycle: `module_cycles.py FOLDER...` or `--self-test`.

It reads paths, not types, so a method that another module adds to a type makes no edge to that module.
"""

import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

type Name = tuple[str, ...]
type Graph = dict[Name, dict[Name, str]]  # For each module, the siblings that it uses, and where it first does.

NOT_CODE = re.compile(
    r"""//[^\n]* | /\* | \b[bc]?r(\#*)".*?"\1 | "(?:\\.|[^"\\])*" | '(?:\\.[^']*|[^'\\])'""", re.DOTALL | re.VERBOSE
)
MODULE = re.compile(r"((?:#\[[^\]]*\]\s*)*)(?:pub(?:\([^)]*\))?\s+)?\bmod\s+(\w+)\s*([;{])")
USE_OR_PATH = re.compile(r"\buse\s[^;]*;|(?<!::)\b\w+(?:::\w+)+")


@dataclass
class Module:
    paths: list[tuple[Name, str]]  # Each with its file and line.
    imports: dict[str, Name]


def blank(code: str, start: int, end: int) -> str:
    """Replaces a span with spaces, so that offsets and line numbers stay."""
    return code[:start] + re.sub(r"[^\n]", " ", code[start:end]) + code[end:]


def end_of(code: str, start: int, opening: str, closing: str) -> int:
    depth = 0
    for mark in re.compile(f"{re.escape(opening)}|{re.escape(closing)}").finditer(code, start):
        depth += 1 if mark[0] == opening else -1
        if depth == 0:
            return mark.end()
    return len(code)


def code_of(file: Path) -> str:
    code, end = file.read_text(encoding="utf-8"), 0
    while found := NOT_CODE.search(code, end):
        end = end_of(code, found.start(), "/*", "*/") if found[0] == "/*" else found.end()
        code = blank(code, found.start(), end)
    return code


def leaves(use: re.Match[str]) -> Iterator[tuple[Name, str, int]]:
    """Each path in a `use` tree, with the name that it binds and its offset."""
    prefixes: list[Name] = [()]
    for part in re.finditer(r"([^{},;]*)([{},;])", use[0].replace("use", "   ", 1)):
        words = re.findall(r"\w+|\*", part[1])
        alias = words[-1] if "as" in words else None
        path = (*prefixes[-1], *(words[:-2] if alias else words))
        if part[2] == "{":
            prefixes.append(path)
        elif words:
            path = path[:-1] if path[-1] == "self" else path
            yield path, alias or path[-1], use.start() + part.start() + len(part[1].rstrip())
        if part[2] == "}":
            prefixes.pop()


def read(name: Name, file: Path, code: str, folder: Path) -> Iterator[tuple[Name, Module]]:
    """The module `name` and all below it, whose files are in `folder`."""
    while found := MODULE.search(code):
        attributes, child, inline = found[1], found[2], found[3] == "{"
        end = end_of(code, found.start(3), "{", "}") if inline else found.end()
        # A file that is borrowed with `#[path]` is checked in the crate that owns it.
        if not re.search(r"#\[(cfg\(test\)|path\b)", attributes):
            if inline:
                yield from read((*name, child), file, blank(code[:end], 0, found.end()), folder / child)
            else:
                own = folder / f"{child}.rs"
                own = own if own.exists() else folder / child / "mod.rs"
                yield from read((*name, child), own, code_of(own), folder / child)
        code = blank(code, found.start(), end)

    module = Module([], {})
    for found in USE_OR_PATH.finditer(code):
        paths = leaves(found) if found[0].endswith(";") else [(tuple(found[0].split("::")), "", found.start())]
        for path, bound, offset in paths:
            module.paths.append((path, f"{file}:{code.count('\n', 0, offset) + 1}"))
            module.imports.setdefault(bound, path)
    yield name, module


def sibling_used(modules: dict[Name, Module], user: Name, path: Name, place: str) -> Name | None:
    """Follows `path`, through re-exports, to the first module that is neither above nor below `user`."""
    at, followed = user, set()
    while path:
        word, path = path[0], path[1:]
        if word in ("crate", "super", "self"):
            at = {"crate": (), "super": at[:-1], "self": at}[word]
        elif (*at, word) in modules:
            at = (*at, word)
            if at[: len(user)] != user[: len(at)]:
                return at
        elif word == "*":
            sys.exit(f"{place}: this `*` hides which modules are used; name the items")
        elif word in modules[at].imports and (at, word) not in followed:
            followed.add((at, word))
            path = modules[at].imports[word] + path
        else:
            break
    return None


def graph_of(root: Path) -> Graph:
    modules = dict(read((), root, code_of(root), root.parent))
    graph: Graph = defaultdict(dict)
    for name, module in sorted(modules.items()):
        for path, place in module.paths:
            if used := sibling_used(modules, name, path, place):
                graph[name[: len(used)]].setdefault(used, place)
    return graph


def routes_from(graph: Graph, start: Name) -> dict[Name, list[Name]]:
    """The shortest route to each module that `start` leads to, which includes itself only in a cycle."""
    routes: dict[Name, list[Name]] = {}
    queue = [[start]]
    for route in queue:
        for used in graph.get(route[-1], {}):
            if used not in routes:
                routes[used] = [*route, used]
                queue.append(routes[used])
    return routes


def report(root: Path) -> Iterator[str]:
    """For each group of modules that all lead to each other: its shortest cycle, then its other edges."""
    graph = graph_of(root)
    routes = {name: routes_from(graph, name) for name in graph}
    groups = {tuple(sorted(other for other in routes[name] if name in routes.get(other, {}))) for name in graph}
    for group in sorted(groups - {()}):
        shortest = min((routes[name][name] for name in group), key=len)
        cycle = list(pairwise(shortest))
        others = [(user, used) for user in group for used in graph[user] if used in group and (user, used) not in cycle]
        yield f"{root.parent}: a cycle among {', '.join('::'.join(name) for name in group)}"
        for indent, edges in ("  ", cycle), ("    also ", others):
            for user, used in edges:
                yield f"{indent}{user[-1]} -> {used[-1]} at {graph[user][used]}"


def self_test() -> None:
    files = {
        "lib.rs": "mod a; mod b; mod c; pub use self::a::A as Renamed; pub use other::Foreign;",
        "a.rs": "use crate::{Foreign, b::{\n  self,\n}};",
        "b/mod.rs": "mod x; mod y; use y::Y; struct Own;",
        "b/x.rs": "use super::{Own, Y};",
        "b/y.rs": """use super::Own; // crate::a
            /* /* */ crate::a */ fn f<'a>(_: &'a str) { ('"', "crate::a \\" crate::a", r#"" crate::a"#); }
            #[cfg(test)] mod tests { fn f() {} use super::*; use crate::a; }""",
        "c.rs": "use crate::Renamed;",
    }
    cases = {
        "": [],
        "use crate::{Foreign, Renamed};": ["  a -> b at a.rs:2", "  b -> a at b/y.rs:4"],
        "fn g() { super::x::f() }": ["  x -> y at b/x.rs:1", "  y -> x at b/y.rs:4"],
        "mod z { use super::super::x; }": ["  x -> y at b/x.rs:1", "  y -> x at b/y.rs:4"],
        "use crate::c;": ["  a -> b at a.rs:2", "  b -> c at b/y.rs:4", "  c -> a at c.rs:1"],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "b").mkdir()
        for added, expected in cases.items():
            for file, code in files.items():
                Path(folder, file).write_text(f"{code}\n{added if file == 'b/y.rs' else ''}")
            edges = [line.replace(f"{folder}/", "") for line in report(Path(folder, "lib.rs"))][1:]
            assert edges == expected, f"with `{added}`: {edges}"


def main(folders: list[str]) -> None:
    roots = [file for folder in folders for file in Path(folder).rglob("*.rs") if file.stem in ("lib", "main")]
    if not roots:
        sys.exit("no crate was found; name the folders that hold them")
    if lines := [line for root in sorted(roots) for line in report(root)]:
        sys.exit("\n".join(lines))


if __name__ == "__main__":
    if sys.argv[1:] == ["--self-test"]:
        self_test()
    else:
        main(sys.argv[1:])
