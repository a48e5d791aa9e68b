"""Which part of the code may import which. Imports inside functions count; those only for type checking do not."""

import ast
import graphlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Lowest first. A module belongs to the longest name that it starts with, and imports nothing from a later line.
LAYERS = [
    ["physdiff", "physdiff.errors", "physdiff.limits", "physdiff.files", "physdiff.v1"],
    ["physdiff.motion"],
    ["physdiff.wire", "physdiff.render"],
    ["physdiff.formats", "physdiff.render.player"],  # the player shows a GLB file, and HTML is the player
    ["physdiff.rigs"],
]


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts[1:]).removesuffix(".__init__")


FILES = {
    module_name(path): path for path in ROOT.glob("*/physdiff*/**/*.py") if path.parts[len(ROOT.parts)] != "protos"
}


def imports(node):
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            yield inner if (inner := f"{node.module}.{alias.name}") in FILES else node.module
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


@pytest.fixture(scope="module")
def graph():
    return {name: set(imports(ast.parse(path.read_bytes()))) & FILES.keys() for name, path in FILES.items()}


def layer(module):
    """Whatever is not listed, such as serving and training, is above all that is."""
    names = {name: level for level, line in enumerate(LAYERS) for name in line}
    while module not in names:
        module = module.rpartition(".")[0]
        if module == "physdiff":
            return len(LAYERS)
    return names[module]


def test_the_core_imports_only_downwards(graph):
    core = [name for name in graph if name.partition(".")[0] == "physdiff"]
    assert {layer(name) for name in core} == set(range(len(LAYERS) + 1))
    assert [(name, other) for name in core for other in graph[name] if layer(other) > layer(name)] == []


def test_no_modules_of_formats_or_rigs_import_each_other(graph):
    modules = {name: others for name, others in graph.items() if name.startswith(("physdiff.formats", "physdiff.rigs"))}
    assert "physdiff.rigs.character" in graphlib.TopologicalSorter(modules).static_order()


def test_no_package_imports_another_but_the_core(graph):
    pairs = {(name.partition(".")[0], other.partition(".")[0]) for name in graph for other in graph[name]}
    assert len({name for name, _ in pairs}) == 5
    assert [(name, other) for name, other in pairs if other not in (name, "physdiff")] == []
