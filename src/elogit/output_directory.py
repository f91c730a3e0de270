"""Writing output files without overwriting anything that elogit did not write."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import filelock

from elogit.errors import OutputError

_LOCK_TIMEOUT_SECONDS = 120

type _Manifest = dict[str, list[str]]
"""The SHA-256 digests that each written file may have, by relative path."""


@dataclass(frozen=True)
class OutputDirectory:
    """A user's directory, in which elogit replaces only its own files.

    An existing file may be replaced if it passes two checks: the manifest lists its digest, so it
    is unmodified since elogit wrote it; and it contains the caller's `source_marker`, so it was
    generated from the same input. Writes are atomic for each file, and hold a lock on the manifest.

    Attributes:
        path: The directory. It is created by the first write.
        manifest_name: The file name of the manifest, `{"files": {path: [digest]}}`. With None, no
            manifest is kept and `source_marker` alone identifies elogit's files.
    """

    path: Path
    manifest_name: str | None

    def check_overwrite(
        self,
        relative_paths: Iterable[str],
        *,
        source_marker: bytes | None = None,
        force: bool | None = None,
    ) -> None:
        """Check that these files can be written, so that a caller can fail before it computes.

        Args:
            relative_paths: POSIX paths under the directory.
            source_marker: Bytes that the caller embeds in its output to identify the input.
            force: The value of the command's `--force`, which allows any regular file to be
                replaced. None if the command has no such option.

        Raises:
            OutputError: If a file may not be replaced, or the manifest is invalid.
        """
        # Without the lock, another writer could replace a file after the manifest was read.
        with self._hold_lock() if self._has_manifest() else nullcontext():
            self._check_targets(self._read_manifest(), relative_paths, source_marker, force)

    def write_file(
        self,
        name: str,
        content: bytes,
        *,
        source_marker: bytes | None = None,
        force: bool | None = None,
    ) -> None:
        """Write `content` to the file `name`. The rest is as in `check_overwrite`."""
        with self._create_staging_directory() as staging_directory:
            (staging_directory / name).write_bytes(content)
            self._commit_files(staging_directory, source_marker, force, remove_stale=False)

    def replace_tree(self, source_directory: Path) -> None:
        """Move in the files under `source_directory`, and remove elogit's other unmodified files.

        Raises:
            OutputError: If any file may not be replaced. Nothing is written then.
        """
        with self._create_staging_directory() as staging_directory:
            shutil.copytree(
                source_directory, staging_directory, copy_function=shutil.move, dirs_exist_ok=True
            )
            self._commit_files(staging_directory, None, None, remove_stale=True)

    @contextmanager
    def _create_staging_directory(self) -> Iterator[Path]:
        """Stage on the target's file system, so that a full disk leaves the old files intact."""
        _check_directories([self.path, *self.path.parents])
        self.path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".elogit-", dir=self.path) as name:
            yield Path(name)

    def _commit_files(
        self,
        staging_directory: Path,
        source_marker: bytes | None,
        force: bool | None,
        *,
        remove_stale: bool,
    ) -> None:
        """Move the staged files into place and record them in the manifest."""
        new = {
            path.relative_to(staging_directory).as_posix(): [_hash_file(path)]
            for path in sorted(staging_directory.rglob("*"))
            if path.is_file()
        }
        with self._hold_lock():
            old = self._read_manifest()
            self._check_targets(old, new, source_marker, force)
            # List both versions first, so that an interrupted write can be repeated.
            self._write_manifest(old | {name: old.get(name, []) + new[name] for name in new})
            for name in new:
                # A tree is never forced, so the check has verified an existing file's digest.
                if not (
                    remove_stale and old.get(name) == new[name] and (self.path / name).exists()
                ):
                    (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                    (staging_directory / name).replace(self.path / name)
            for name in old.keys() - new.keys() if remove_stale else ():
                if _has_digest(self.path / name, old[name]):
                    (self.path / name).unlink()
            self._write_manifest(new if remove_stale else old | new)

    def _check_targets(
        self,
        manifest: _Manifest,
        relative_paths: Iterable[str],
        source_marker: bytes | None,
        force: bool | None,
    ) -> None:
        for name in relative_paths:
            target = self.path / name
            _check_directories(target.parents)
            if not target.exists(follow_symlinks=False) or (force and target.is_file()):
                continue
            if self.manifest_name is None:
                is_unmodified = target.is_file() and source_marker is not None
            else:
                is_unmodified = _has_digest(target, manifest.get(name, []))
            if not is_unmodified:
                reason = "elogit did not write it, or it has been modified since"
            elif source_marker is not None and source_marker not in target.read_bytes():
                reason = "it was not generated from these games"
            else:
                continue
            hint = ", or replace it with --force" if force is False and target.is_file() else ""
            raise OutputError(
                f"{target} already exists, and {reason}. Move it, or choose another output "
                f"path{hint}."
            )

    @contextmanager
    def _hold_lock(self) -> Iterator[None]:
        if self.manifest_name is None:
            yield
            return
        lock_path = self.path / f"{self.manifest_name}.lock"
        try:
            with filelock.FileLock(lock_path, timeout=_LOCK_TIMEOUT_SECONDS):
                yield
        except filelock.Timeout:
            raise OutputError(
                f"Timed out after {_LOCK_TIMEOUT_SECONDS} s: another process holds {lock_path}."
            ) from None

    def _has_manifest(self) -> bool:
        return self.manifest_name is not None and (self.path / self.manifest_name).exists()

    def _read_manifest(self) -> _Manifest:
        if not self._has_manifest():
            return {}
        path = self.path / str(self.manifest_name)
        try:
            files = json.loads(path.read_bytes())["files"]
            return {name: list(digests) for name, digests in files.items()}
        except ValueError, KeyError, TypeError, AttributeError:
            raise OutputError(
                f"{path} already exists, and is not a valid manifest. Move it, or choose another "
                "output path."
            ) from None

    def _write_manifest(self, manifest: _Manifest) -> None:
        if self.manifest_name is not None:
            temporary_path = self.path / f"{self.manifest_name}.tmp"
            temporary_path.write_text(json.dumps({"files": manifest}, indent=0), "utf-8")
            temporary_path.replace(self.path / self.manifest_name)


def _check_directories(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists(follow_symlinks=False) and not path.is_dir():
            raise OutputError(
                f"{path} already exists, and is not a directory. Move it, or choose another "
                "output path."
            )


def _has_digest(path: Path, digests: list[str]) -> bool:
    return path.is_file() and not path.is_symlink() and _hash_file(path) in digests


def _hash_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
