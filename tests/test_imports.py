"""Imports run one way, between packages and between subpackages."""

import ast
import functools
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent.parent / "src"
LAYERS = """
    errors version option_format arrays scale jit_pipeline jit simd intervals scoring dispersion
    hyperparameters optimize text display output_directory plotting games
    io.urls io.formats.limits io.download io.formats io.schema io.options io.parsing
    io.inference io io.arena
    standings linalg models models.bradley_terry models.filters models.filters.dynamic_regression
    models.smoothers models.storage simulation study theory model_selection prediction census report
    caching chapters publish cli __main__
""".split()
"""A module may import from its own layer and from earlier ones. The longest prefix is its layer."""

MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
}


def list_imports(module, *, include_deferred=True):
    tree = ast.parse(MODULES[module].read_text("utf-8"))
    for node in ast.walk(tree) if include_deferred else tree.body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("elogit."):
            submodules = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in submodules)
        elif isinstance(node, ast.ImportFrom) and node.module == "elogit":
            yield from {f"elogit.{alias.name}" for alias in node.names} & MODULES.keys()


def get_layer(module):
    return max((layer for layer in LAYERS if f"{module}.".startswith(f"elogit.{layer}.")), key=len)


@functools.cache
def list_import_edges():
    modules = MODULES.keys() - {"elogit"}
    return {(module, imported) for module in modules for imported in list_imports(module)}


def test_no_module_imports_from_a_later_layer():
    assert not {
        (module, imported)
        for module, imported in list_import_edges()
        if LAYERS.index(get_layer(imported)) > LAYERS.index(get_layer(module))
    }


@pytest.mark.parametrize("package", ["chapters", "publish"])
def test_only_the_build_command_imports_the_book(package):
    importers = {
        module for module, imported in list_import_edges() if get_layer(imported) == package
    }
    outside = {module for module in importers if get_layer(module) not in ("chapters", "publish")}
    assert outside <= {"elogit.cli.build"}


@pytest.mark.slow
def test_imports_at_module_level_have_no_cycle():
    graph = {module: set(list_imports(module, include_deferred=False)) for module in MODULES}
    TopologicalSorter(graph).prepare()
