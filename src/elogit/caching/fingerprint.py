"""Hashing a function call: its arguments by value, and the code that they refer to.

`joblib.hash` is not sufficient for a cache key. It identifies a function by its name, ignores the
order of a dict, and identifies a file by its path.
"""

import dataclasses
import dis
import glob
import hashlib
import inspect
import os
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import partial, reduce
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, NoneType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from elogit.caching.dependencies import hash_file
from elogit.caching.parsing import PACKAGE
from elogit.io.urls import is_url

IGNORED_PARAMETERS = frozenset({"progress", "track", "workers", "worker_count"})
"""The parameters that cannot affect a result."""

_PLAIN_TYPES = frozenset({NoneType, bool, int, float, bytes, tuple, list, dict})
_HASHING_ERRORS = pickle.PicklingError, TypeError, ValueError, RecursionError, ImportError, OSError
_INSTALL_DIRECTORIES = (
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
)


class UncacheableError(Exception):
    """A value's effect on a result cannot be determined from its content."""


class Fingerprinter:
    """Hashes values, and collects the modules whose code they depend on.

    Attributes:
        elogit_names: The dotted names in elogit, for `hash_dependencies`.
        external_modules: The top-level names of other installed modules.
    """

    def __init__(self) -> None:
        self.elogit_names: set[str] = set()
        self.external_modules: set[str] = set()
        self._function_stack: list[FunctionType] = []

    def hash_value(self, value: object, *, resolve_paths: bool = True) -> bytes:
        """Return a digest of `value` that is equal for equal values, in any process.

        Args:
            value: The value.
            resolve_paths: Whether a string in it may name an input file or a URL.

        Raises:
            UncacheableError: If `value` contains a URL, a directory, an iterator, a random number
                generator, or a class or module that is neither elogit's nor installed.
        """
        digest = hashlib.sha256()
        pickler = pickle.Pickler(SimpleNamespace(write=digest.update), protocol=4)
        pickler.fast = True  # Without the memo, the bytes do not depend on object identity.
        pickler.persistent_id = partial(self._get_substitute, resolve_paths)  # type: ignore[method-assign]
        try:
            pickler.dump(value)
        except _HASHING_ERRORS as error:
            raise UncacheableError(f"hashing raised {type(error).__name__}") from None
        return digest.digest()

    def _get_substitute(self, resolve_paths: bool, value: Any) -> object:
        """Return what is pickled instead of `value`, or None to pickle `value` itself."""
        if type(value) in _PLAIN_TYPES or (not resolve_paths and type(value) in (str, np.ndarray)):
            return None
        if isinstance(value, os.PathLike) or (resolve_paths and isinstance(value, str)):
            return self._hash_input_file(os.fsdecode(value))
        if isinstance(value, Iterator | np.random.Generator | np.random.RandomState):
            raise UncacheableError(f"a cache hit would not advance the {type(value).__name__}")
        # A progress bar, or `functools.cache`. Any other wrapper may affect the result.
        is_transparent = isinstance(value, Iterable) or hasattr(type(value), "cache_info")
        if is_transparent and "__wrapped__" in getattr(value, "__dict__", ()):
            return (vars(value)["__wrapped__"],)
        if isinstance(value, set | frozenset):
            return type(value), sorted(map(self.hash_value, value))
        if isinstance(value, partial):
            keywords = {k: v for k, v in value.keywords.items() if k not in IGNORED_PARAMETERS}
            return value.func, value.args, keywords
        if isinstance(value, ModuleType):
            self._require_tracked_module(value.__name__)
            return value.__name__.encode()
        if isinstance(value, type):
            self._require_tracked_module(value.__module__)
            return f"{value.__module__}:{value.__qualname__}".encode()
        if isinstance(value, FunctionType):
            return self._hash_function(value)
        if isinstance(value, CodeType):  # Without file names and line numbers.
            has_docstring = bool(value.co_flags & inspect.CO_HAS_DOCSTRING)
            signature = value.co_argcount, value.co_kwonlyargcount, value.co_flags
            names = repr((value.co_names, value.co_varnames, value.co_freevars)).encode()
            bytecode = value.co_code, value.co_exceptiontable
            return signature, names, bytecode, value.co_consts[has_docstring:]
        if dataclasses.is_dataclass(value):  # Without the values of cached properties.
            fields = [getattr(value, field.name) for field in dataclasses.fields(value)]
            return type(value), self.hash_value(fields, resolve_paths=False)
        if isinstance(value, Mapping) and not isinstance(value, dict):  # Such as lazy columns.
            return list(value.items())
        if resolve_paths and isinstance(value, pd.DataFrame | pd.Series | pd.Index | np.ndarray):
            return self.hash_value(value, resolve_paths=False)
        return None

    def _hash_input_file(self, text: str) -> bytes | None:
        """Return the name and digest of the file that `text` names, or None if there is none."""
        if is_url(text):
            raise UncacheableError("a URL's content can change, and it may contain credentials")
        path = os.path.expanduser(text)  # noqa: PTH111  Path.expanduser raises on "~unknown".
        if os.path.isfile(path):  # noqa: PTH113  Path("") is the working directory.
            return os.fsencode(text) + hash_file(Path(path)).encode()
        if any(glob.iglob(path, recursive=True)):  # noqa: PTH207  The pattern may be absolute.
            raise UncacheableError("a directory or a glob pattern names several files")
        return None

    def _hash_function(self, function: FunctionType) -> bytes:
        """Hash a library's function by name, and any other by its code and the values it reads.

        A chapter's panels are hashed by code too, so that editing one invalidates no other.
        """
        name = f"{function.__module__}:{function.__qualname__}"
        module = function.__globals__.get("__name__", "__main__")
        is_panel = fnmatchcase(module, f"{PACKAGE}.chapters.*.plots")
        if not is_panel and _is_importable(function) and self._track_module(function.__module__):
            return name.encode()
        if function in self._function_stack:
            return b"recursion %d" % self._function_stack.index(function)
        self._function_stack.append(function)
        is_in_library = not is_panel and self._track_module(module)
        state = (
            name.encode(),
            function.__code__,
            function.__defaults__,
            function.__kwdefaults__,
            vars(function),
            [cell.cell_contents for cell in function.__closure__ or ()],
            [] if is_in_library else list(self._iter_globals(function.__code__, function)),
        )
        digest = self.hash_value(state)
        self._function_stack.pop()
        return digest

    def _iter_globals(self, code: CodeType, function: FunctionType) -> Iterator[object]:
        """Yield the global variables and the modules that `code` and its nested functions load."""
        for instruction in dis.get_instructions(code):
            name = instruction.argval
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__:
                yield name.encode(), function.__globals__[name]
            elif instruction.opname == "IMPORT_NAME":
                yield import_module(name)
            elif instruction.opname in ("LOAD_ATTR", "IMPORT_FROM"):
                self.elogit_names.add(f"{PACKAGE}.{name}.*")  # It may be a subpackage of elogit.
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                yield from self._iter_globals(constant, function)

    def _require_tracked_module(self, name: str) -> None:
        if not self._track_module(name):
            raise UncacheableError(f"the module {name} has no version")

    def _track_module(self, name: str) -> bool:
        """Record a dependency on the module `name`. Return False if its code cannot be tracked."""
        top_level = name.partition(".")[0]
        if top_level == PACKAGE:
            self.elogit_names.add(f"{name}.*")
            return True
        file = getattr(sys.modules.get(top_level), "__file__", None) or ""
        is_installed = top_level != "__main__" and file.startswith(_INSTALL_DIRECTORIES)
        if is_installed:
            self.external_modules.add(top_level)
        return is_installed or top_level in sys.builtin_module_names


def _is_importable(function: FunctionType) -> bool:
    """Return whether `function` is the object that its module and qualified name refer to."""
    module = sys.modules.get(function.__module__)
    parts = function.__qualname__.split(".")
    resolved: object = reduce(lambda owner, part: getattr(owner, part, None), parts, module)
    return resolved is function
