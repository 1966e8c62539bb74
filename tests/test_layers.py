"""Imports run one way, and the core needs nothing optional."""

import ast
import graphlib
from pathlib import Path

import pytest

import asset

ROOT = Path(asset.__file__).parent
# A module may import from its own layer and from those after it.
LAYERS = [
    {"__main__", "cli", "doctor", "io", "plot", "report"},
    {"analysis", "asset", "detection", "matching", "results", "simulate"},
    {"search", "spikes"},
    {"learning", "matches"},
    {"significance"},
    {"model", "templates"},
    {"steps"},
    {"backends"},
    {"core", "version"},
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
FILES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def imports(module, walk=ast.walk):
    for node in walk(ast.parse(FILES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            for alias in node.names:
                name = f"{node.module}.{alias.name}"
                yield name if name in FILES else node.module


def depth(module):
    return 0 if module == "asset" else DEPTH[module.split(".")[1]]


def test_imports_run_downward():
    assert {module.split(".")[1] for module in FILES.keys() - {"asset"}} == DEPTH.keys()
    pairs = [(module, name) for module in FILES for name in imports(module) if name in FILES]
    assert ("asset.analysis", "asset.spikes.pair") in pairs
    assert [(module, name) for module, name in pairs if depth(name) < depth(module)] == []


@pytest.mark.parametrize(
    ("room", "other"), [("learning", "significance"), ("significance", "learning")]
)
def test_learning_and_testing_know_nothing_of_each_other(room, other):
    used = {name for m in FILES if m.startswith(f"asset.{room}") for name in imports(m)}
    assert "asset.core.spike_times" in used
    assert not [name for name in used if name.startswith(f"asset.{other}")]


def test_no_modules_import_each_other():
    graph = {module: set(imports(module, ast.iter_child_nodes)) for module in FILES}
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("asset.core.raster") < order.index("asset.analysis")


def libraries_of(*parts):
    modules = [module for module in FILES if set(module.split(".")[1:2]) & set(parts)]
    return {name.split(".")[0] for module in modules for name in imports(module)}


def test_units_end_above_the_numerical_layers():
    assert "quantities" in libraries_of("spikes")
    numerical = (
        "search",
        "learning",
        "model",
        "templates",
        "significance",
        "steps",
        "backends",
        "core",
    )
    assert not {"quantities", "neo"} & libraries_of(*numerical)


def test_libraries_that_only_the_tests_need_are_never_imported():
    used = libraries_of(*DEPTH)
    assert "numpy" in used
    assert not {"elephant", "viziphant", "sklearn", "spikeinterface", "pynapple", "dask"} & used
