"""A sweep's unit of work, and its checkpoint file."""

import hashlib
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numba
import numpy as np

from elogit.errors import MissingDependencyError
from elogit.simulation.valley import SeasonMetrics, compute_season_metrics
from elogit.simulation.world import World

_PACKAGE_DIRECTORY = Path(__file__).parent.parent
SOURCE_FILES = (
    *sorted(_PACKAGE_DIRECTORY.glob("simulation/*.py")),
    *(_PACKAGE_DIRECTORY / name for name in ("jit.py", "scale.py", "simd.py", "study/tasks.py")),
)
"""The files whose code determines a task's result."""


def _hash_code() -> str:
    sources = [path.read_text("utf-8") for path in SOURCE_FILES]
    return hashlib.sha256(repr([np.__version__, numba.__version__, sources]).encode()).hexdigest()


CODE_HASH = _hash_code()
"""Identifies the simulation code in this process, with the versions of NumPy and numba."""


@dataclass(frozen=True)
class Task:
    """A range of seasons of one world. The fields determine the result, and are its cache key."""

    code_hash: str
    world: World
    ks: tuple[float, ...]
    seasons: range
    seed: int
    split: bool

    def run(self) -> SeasonMetrics:
        """Simulate the seasons, or raise `MissingDependencyError` if `code_hash` is not ours."""
        if self.code_hash != CODE_HASH:
            raise MissingDependencyError(
                "A worker has another version of elogit, NumPy or numba, so its results could "
                "differ. Install the same versions everywhere, and restart Python."
            )
        ks = np.array(self.ks)
        return compute_season_metrics(self.world, ks, self.seasons, self.seed, self.split)

    def load_checkpoint(self, directory: Path) -> SeasonMetrics | None:
        """Return the result saved in `directory`, or None if it is missing or truncated."""
        try:
            metrics: SeasonMetrics = np.load(self._get_checkpoint_path(directory))
        except FileNotFoundError, EOFError, ValueError:
            return None
        return metrics

    def save_checkpoint(self, directory: Path, metrics: SeasonMetrics) -> None:
        """Save the result in `directory`, atomically."""
        temporary_path = directory / f"{uuid.uuid4().hex}.tmp.npy"
        # A concurrent identical sweep deletes the directory when it finishes.
        with suppress(FileNotFoundError, FileExistsError):
            directory.mkdir(parents=True, exist_ok=True)
            np.save(temporary_path, metrics)
            temporary_path.replace(self._get_checkpoint_path(directory))

    def _get_checkpoint_path(self, directory: Path) -> Path:
        return directory / f"{hashlib.sha256(repr(self).encode()).hexdigest()}.npy"
