"""The modules, data files and package versions that some code depends on, by static analysis."""

import ast
import hashlib
import platform
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

from elogit.caching.parsing import PACKAGE, ParseCache, parse_source

PACKAGE_DIRECTORY = Path(__file__).parent.parent


_get_parse_cache = cache(ParseCache)


def find_imports(sources: Iterable[str]) -> set[str]:
    """Return the dotted names in elogit that any of the Python `sources` imports."""
    parsed = [parse_source(source.encode()) for source in sources]
    return {name for source in parsed for name in source.imports | source.deferred_imports}


def hash_dependencies(names: Iterable[str]) -> dict[Path, str]:
    """Return a digest of each file in the transitive closure of the imports of `names`.

    A module depends on each of the package's data files whose name, or whose directory's name, is
    one of its string literals. Deferred imports of `elogit.plotting` are followed only if the
    closure already has a plotting module: only the `plot` methods of results have those, so an
    experiment does not depend on them.

    Args:
        names: Dotted names of modules, or of their attributes. `PACKAGE.*` is every module in a
            package, and `elogit.*` is every public name.
    """
    digests: dict[Path, str] = {}
    strings: set[str] = set()
    pending, visited, plot_imports = set(names), set[str](), set[str]()
    is_plotting = False
    while pending:
        visited.add(name := pending.pop())
        for path in _list_executed_files(PACKAGE_DIRECTORY, name):
            if path not in digests:
                parsed = _get_parse_cache().parse_file(path)
                digests[path] = parsed.digest
                strings |= parsed.strings
                plot_imports.update(filter(_is_plotting_name, parsed.deferred_imports))
                pending |= parsed.imports | (parsed.deferred_imports - plot_imports)
        is_plotting |= _is_plotting_name(name)
        pending = (pending | plot_imports if is_plotting else pending) - visited
    _get_parse_cache().save_results()
    for path in list_package_files():
        if path.suffix == ".py":
            continue
        is_in_data_directory = not path.with_name("__init__.py").exists()
        if path.name in strings or (is_in_data_directory and path.parent.name in strings):
            digests[path] = hash_file(path)
    return dict(sorted(digests.items()))


def list_package_files() -> list[Path]:
    """Return the package's modules and data files, without a wheel's copy of the book."""
    paths = []
    for directory, subdirectories, file_names in PACKAGE_DIRECTORY.walk():
        subdirectories[:] = [name for name in subdirectories if not name.startswith(("_", "."))]
        paths += [directory / name for name in file_names if not name.startswith(".")]
    return sorted(paths)


def hash_file(path: Path) -> str:
    """Return the SHA-256 digest of the file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def get_package_versions(modules: Iterable[str] = ()) -> dict[str, str]:
    """Return the versions of Python, and of every distribution that `elogit[book]` requires.

    Other installed distributions are omitted, so that installing JupyterLab invalidates nothing.

    Args:
        modules: Top-level modules whose distributions, and their requirements, are also included.
    """
    versions = {"Python": f"{sys.version} {platform.machine()}"}
    pending = [PACKAGE]
    for module in set(modules) - sys.stdlib_module_names:
        has_own_name = _read_distribution(module) is not None
        pending += [module] if has_own_name else _map_modules_to_distributions().get(module, [])
    while pending:
        name = re.sub(r"[-_.]+", "_", pending.pop()).lower()
        if name not in versions and (distribution := _read_distribution(name)):
            versions[name], requirements = distribution
            pending += requirements
    return dict(sorted(versions.items()))


_map_modules_to_distributions = cache(metadata.packages_distributions)


@cache
def _read_distribution(name: str) -> tuple[str, list[str]] | None:
    """Return the version and the requirements' names, or None if `name` is not installed."""
    try:
        fields = metadata.metadata(name)
    except metadata.PackageNotFoundError:
        return None
    return fields["Version"], [
        re.split(r"[^\w.-]", requirement)[0]
        for requirement in fields.get_all("Requires-Dist", [])
        if "extra ==" not in requirement or (name == PACKAGE and "book" in requirement)
    ]


def _is_plotting_name(name: str) -> bool:
    return name.startswith(f"{PACKAGE}.plotting.")


@cache  # A file that is added later can be reached only from a modified one.
def _list_executed_files(package_directory: Path, name: str) -> list[Path]:
    return list(_resolve_name(package_directory, name))


def _resolve_name(package_directory: Path, name: str) -> Iterator[Path]:
    """Yield the source files that importing the dotted `name` executes directly."""
    path = package_directory
    yield path / "__init__.py"
    for part in name.split(".")[1:]:
        if path == package_directory:
            for statement in _parse_stub(path.joinpath("__init__.pyi").read_bytes()):
                if part == "*" or part in (alias.name for alias in statement.names):
                    yield from _resolve_name(package_directory, f"{PACKAGE}.{statement.module}")
        elif part == "*":
            yield from path.rglob("*.py")
        path /= part
        if path.with_suffix(".py").is_file():
            yield path.with_suffix(".py")
        if not (path / "__init__.py").is_file():
            return
        yield path / "__init__.py"


@cache
def _parse_stub(source: bytes) -> list[ast.ImportFrom]:
    """Return the relative imports of `__init__.pyi`, which define the lazy public names."""
    return [node for node in ast.parse(source).body if isinstance(node, ast.ImportFrom)]
