"""Parsing a module for its imports and a digest of its code, with a disk cache of the results."""

import ast
import hashlib
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path

from elogit.caching import storage

PACKAGE = "elogit"

_SECTION = "syntax"
_MAX_STORED_SOURCES = 2_000


@dataclass(frozen=True)
class ParsedSource:
    """What one module contributes to the dependency graph.

    Attributes:
        digest: A digest of its syntax tree, which has no comments, docstrings or formatting.
        imports: The dotted names in elogit that it imports, such as `elogit.scale.expected_score`.
        deferred_imports: The same for imports inside a function, a class or a conditional.
        strings: Its string literals, which may name data files.
    """

    digest: str
    imports: frozenset[str]
    deferred_imports: frozenset[str]
    strings: frozenset[str]


class ParseCache:
    """The results of `parse_source` by content, which one cache entry shares between processes.

    Parsing the whole package would otherwise take each notebook and each build over a second.
    """

    def __init__(self) -> None:
        self._key = hashlib.sha256(Path(__file__).read_bytes() + sys.version.encode()).hexdigest()
        payload = storage.load_entry(self._key, section=_SECTION)
        self._results: dict[bytes, ParsedSource] = pickle.loads(payload) if payload else {}
        self._stored_count = len(self._results)

    def parse_file(self, path: Path) -> ParsedSource:
        """Return `parse_source` of the file's current content."""
        source = path.read_bytes()
        if (digest := hashlib.sha256(source).digest()) not in self._results:
            self._results[digest] = parse_source(source)
        return self._results[digest]

    def save_results(self) -> None:
        """Store the most recently parsed results, if any are new."""
        if len(self._results) > self._stored_count:
            recent = dict([*self._results.items()][-_MAX_STORED_SOURCES:])
            storage.store_entry(self._key, pickle.dumps(recent), section=_SECTION)
            self._stored_count = len(self._results)


def parse_source(source: bytes) -> ParsedSource:
    """Return what the Python `source` contributes to the dependency graph."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # Executing it reports the error, with its location.
        tree = ast.Module([ast.Expr(ast.Constant(source))], [])
    top_level = set(map(id, tree.body))
    imports, deferred_imports, strings = set[str](), set[str](), set[str]()
    package_reference_count = 0  # References to `elogit` other than `elogit.NAME`.
    for node in ast.walk(tree):
        names = []
        match node:
            case ast.Name(id="elogit"):
                package_reference_count += 1
            case ast.Constant(value=str(text)):
                strings.add(text.rpartition("/")[2])
            case ast.Expr(value=ast.Constant(value=str()) as docstring):
                docstring.value = ""
            case ast.Attribute(value=ast.Name(id="elogit"), attr=attribute):
                package_reference_count -= 1
                names = [f"{PACKAGE}.{attribute}.*"]
            case ast.Import(names=aliases):
                names = [f"{alias.name}.*" if alias.asname else alias.name for alias in aliases]
            case ast.ImportFrom(module=module, names=aliases):
                names = [f"{module}.{alias.name}.*" for alias in aliases]
        target = imports if id(node) in top_level else deferred_imports
        target.update(name for name in names if name.partition(".")[0] == PACKAGE)
    if package_reference_count:
        imports.add(f"{PACKAGE}.*")
    digest = hashlib.sha256(ast.dump(tree).encode()).hexdigest()
    return ParsedSource(digest, frozenset(imports), frozenset(deferred_imports), frozenset(strings))
