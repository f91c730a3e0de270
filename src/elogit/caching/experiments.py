"""`memoize`: caching an experiment's result on disk."""

import hashlib
import inspect
import logging
import pickle
import sysconfig
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import cast

from elogit import _IMPORT_TIME_NS
from elogit.caching import dependencies, storage
from elogit.caching.fingerprint import IGNORED_PARAMETERS, Fingerprinter, UncacheableError

_LOGGER = logging.getLogger(__name__)


def memoize[**Parameters, Result](
    function: Callable[Parameters, Result],
) -> Callable[Parameters, Result]:
    """Return a wrapper of the deterministic `function` that caches its results on disk.

    The key covers the function's code, the elogit modules and data files that it depends on, its
    arguments other than `IGNORED_PARAMETERS`, the content of the files that they name, and the
    package versions. A call that has no such key is computed every time, and this module's
    logger gives the reason at the level INFO.
    """
    name = getattr(function, "__name__", type(function).__name__)

    @wraps(function)
    def call_cached(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        arguments = inspect.signature(function).bind(*args, **kwargs).arguments
        call = function, [item for item in arguments.items() if item[0] not in IGNORED_PARAMETERS]
        key = _compute_key(name, call)
        payload = storage.load_entry(key) if key and not storage.is_recompute_forced() else None
        _LOGGER.info("%s: cache %s", name, "miss" if payload is None else "hit")
        if payload is None:
            result = function(*args, **kwargs)
            try:
                payload = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
            except (pickle.PicklingError, TypeError) as error:
                _LOGGER.info("%s is not cached: pickle raised %s", name, type(error).__name__)
                return result
            # An argument, an input file or a module may have changed during the call.
            if key and key == _compute_key(name, call):
                storage.store_entry(key, payload)
        # A miss is also unpickled, so that it is indistinguishable from a hit.
        return cast("Result", pickle.loads(payload))

    return call_cached


def _compute_key(name: str, call: object) -> str | None:
    """Return the cache key of `call`, or None if it is uncacheable."""
    fingerprinter = Fingerprinter()
    try:
        call_digest = fingerprinter.hash_value(call)
        digests = dependencies.hash_dependencies(fingerprinter.elogit_names | {__name__})
        _require_unmodified([*digests, Path(sysconfig.get_path("purelib"))])
    except UncacheableError as error:
        _LOGGER.info("%s is not cached: %s", name, error)
        return None
    versions = dependencies.get_package_versions(fingerprinter.external_modules)
    return hashlib.sha256(repr((call_digest, [*digests.values()], versions)).encode()).hexdigest()


def _require_unmodified(paths: Iterable[Path]) -> None:
    """Raise if the code that this process has imported may differ from the code on disk."""
    for path in paths:
        status = path.stat()
        if max(status.st_mtime_ns, status.st_ctime_ns) > _IMPORT_TIME_NS:
            raise UncacheableError(f"{path.name} was modified after elogit was imported")
