"""Each name in the package means one thing, and no module needs itself."""

import ast
from collections import Counter
from graphlib import TopologicalSorter

from knnexp.basics.fingerprints import PACKAGE

MODULES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): [
        *ast.walk(ast.parse(file.read_bytes()))
    ]
    for file in PACKAGE.rglob("*.py")
}


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


def test_no_two_modules_share_a_name():
    assert repeated(file.name for file in PACKAGE.rglob("[!_]*.py")) == []


def test_no_two_classes_share_a_name():
    nodes = (node for nodes in MODULES.values() for node in nodes)
    assert repeated(node.name for node in nodes if isinstance(node, ast.ClassDef)) == []


def imported_by(nodes):
    """Also inside a function, or for the type checker alone."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def test_no_imports_go_in_a_circle():
    graph = {module: set(imported_by(nodes)) for module, nodes in MODULES.items()}
    TopologicalSorter(graph).prepare()  # It raises an error that names the circle.
