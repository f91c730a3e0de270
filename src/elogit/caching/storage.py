"""The cache directory, and checksummed entries in a `joblib.Memory` of bounded size."""

import hashlib
import os
import warnings
from contextlib import suppress
from pathlib import Path

import joblib
import platformdirs

RECOMPUTE_VARIABLE = "ELOGIT_RECOMPUTE"
MAX_CACHE_BYTES = 500_000_000

type _Entry = tuple[bytes, bytes]
"""A payload, and its checksum."""


def get_cache_directory() -> Path:
    """Return the directory that `ELOGIT_CACHE` names, or else the user's cache directory."""
    path = os.environ.get("ELOGIT_CACHE")
    return Path(path).expanduser().absolute() if path else platformdirs.user_cache_path("elogit")


def is_recompute_forced() -> bool:
    """Return whether `ELOGIT_RECOMPUTE` or `CI` is set, so that no cached result may be used."""
    return bool(os.environ.get(RECOMPUTE_VARIABLE) or os.environ.get("CI"))


def load_entry(key: str, *, section: str = "experiments") -> bytes | None:
    """Return the payload stored under `key`, or None if it is missing or corrupt."""
    with suppress(Exception):  # A corrupt pickle can raise anything.
        memorized = _open_memory(section).cache(_return_entry, ignore=["entry"])
        if memorized.check_call_in_cache(key, None):
            payload, checksum = memorized.call_and_shelve(key, None).get()
            if checksum == _compute_checksum(key, payload):
                return bytes(payload)
    return None


def store_entry(key: str, payload: bytes, *, section: str = "experiments") -> None:
    """Store `payload` if the disk allows, and evict the least recently used entries."""
    # A warning would be printed on the chapter's page.
    with suppress(OSError), warnings.catch_warnings(action="ignore"):
        memory = _open_memory(section)
        memorized = memory.cache(_return_entry, ignore=["entry"])
        try:
            # This also records the function's code, without which joblib ignores every entry.
            memorized.check_call_in_cache(key, None)
        except ValueError:  # That record is corrupt.
            memorized.clear(warn=False)
        memorized.call(key, (payload, _compute_checksum(key, payload)))
        memory.reduce_size(bytes_limit=MAX_CACHE_BYTES)


def _open_memory(section: str) -> joblib.Memory:
    return joblib.Memory(get_cache_directory() / section, verbose=0)


def _return_entry(key: str, entry: _Entry | None) -> _Entry | None:  # noqa: ARG001
    """The function that joblib memoizes. It records its arguments, so `key` is only a digest."""
    return entry


def _compute_checksum(key: str, payload: bytes) -> bytes:
    return hashlib.sha256(key.encode() + payload).digest()
