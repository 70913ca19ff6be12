"""Fails if modules under src/ import each other in a circle.

In each folder, the children must form a staircase: what one file or subfolder imports from a sibling, the sibling
must not import back, however indirectly. A name that mod.rs re-exports counts as its source's.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Module = tuple[str, ...]


def expand(tree: str) -> Iterator[str]:
    """The paths in a `use` tree, innermost braces first."""
    inner = re.search(r"([\w:]*)\{([^{}]*)\}", tree)
    if inner is None:
        yield from (path for path in tree.split(",") if path)
        return
    paths = ",".join(inner[1] + leaf for leaf in inner[2].split(",") if leaf)
    yield from expand(tree[: inner.start()] + paths + tree[inner.end() :])


def paths_in(code: str) -> Iterator[Module]:
    code = re.sub(r"//.*|pub\(in [\w:]+\)", "", code.split("#[cfg(test)]")[0])
    for tree in re.findall(r"\buse ([^;]+);", code):
        yield from (tuple(path.split("::")) for path in expand(re.sub(r" as \w+|\s", "", tree)))
    yield from (tuple(path.split("::")) for path in re.findall(r"\b(?:crate|super)(?:::\w+)+", code))


def absolute(module: Module, path: Module) -> Module:
    if path[0] == "crate":
        return path[1:]
    while path and path[0] == "super":
        module, path = module[:-1], path[1:]
    return module + path


def circles(sources: dict[Module, str]) -> list[str]:
    imports = {module: {absolute(module, path) for path in paths_in(code)} for module, code in sources.items()}
    siblings: dict[Module, set[Module]] = defaultdict(set)
    for module, paths in imports.items():
        for path in paths:
            shared = next((depth for depth, (a, b) in enumerate(zip(module, path, strict=False)) if a != b), None)
            if shared is None:
                continue
            parent, name = path[:shared], path[shared]
            exported = (source for source in imports.get(parent, ()) if source[-1] == name)
            target = path if parent + (name,) in sources else next(exported, ())
            sibling, own = target[: shared + 1], module[: shared + 1]
            if sibling in sources and sibling[:shared] == parent and sibling != own:
                siblings[own].add(sibling)
    found: list[str] = []
    while True:
        try:
            TopologicalSorter(siblings).prepare()
            return found
        except CycleError as error:
            circle = error.args[1]
            found.append(" <- ".join("::".join(module) for module in circle))
            siblings[circle[1]].remove(circle[0])


def main() -> None:
    planted = {("a",): "use b::B; use c::C;", ("a", "b"): "use super::C;", ("a", "c"): "use crate::a::{b::B};"}
    if not circles(planted):
        sys.exit("the check does not see a planted circle")
    root = Path(__file__).parent.parent / "src"
    sources = {
        tuple(part for part in file.relative_to(root).with_suffix("").parts if part != "mod"): file.read_text()
        for file in root.rglob("*.rs")
    }
    if found := circles(sources):
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
