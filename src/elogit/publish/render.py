"""Rendering the staged book as HTML, with jupyter-book."""

import hashlib
import re
import shutil
import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import filelock

from elogit.caching import dependencies
from elogit.caching.storage import get_cache_directory
from elogit.errors import BuildError
from elogit.publish.processes import build_python_command

_PAGE_SUFFIXES = (".md", ".ipynb")
_VERBATIM_DIRECTORY = "_extra"
# What a page can show of another or check in it: targets, titles, numbers and citations.
_CROSS_REFERENCE = re.compile(
    r' id="[^"]*"| href=[^<]*|<h\d.*?</h\d>|<span class="(?:eqno|caption-\w+)">.*'
)


def render_html(
    staging_directory: Path, html_directory: Path, *, reuse: bool, log: Callable[[str], None]
) -> None:
    """Render the staged book into the new `html_directory`, in a cached Sphinx workspace.

    Sphinx parses and writes only the pages that have changed. If that alters anything that another
    page can refer to, it then writes every page, so that it resolves and checks every link. It does
    not run if no page has changed.

    Args:
        staging_directory: The output of `stage_book`. It is not modified.
        html_directory: The directory to create.
        reuse: Whether the workspace's previous contents may be used.
        log: Receives a progress message if Sphinx runs.

    Raises:
        BuildError: On any warning or error.
    """
    workspace = get_cache_directory() / "sphinx"
    with ExitStack() as stack:
        try:
            workspace.mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(workspace.with_suffix(".lock"), timeout=0))
        except OSError:  # The cache is read-only, or another build holds the lock.
            log("Rendering the pages")
            render_book(staging_directory).rename(html_directory)
            return
        state_path, pages_directory = workspace / ".state", workspace / "_build" / "html"
        staged_digests = _hash_tree(staging_directory)
        configuration_digest = _hash_configuration(staged_digests)
        # The state file is valid only after a successful run, since Sphinx does not repeat the
        # warnings of a page that it has already parsed.
        is_valid = (
            reuse
            and state_path.is_file()
            and state_path.read_bytes() == _hash_state(configuration_digest, _hash_tree(workspace))
        )
        if not is_valid:
            shutil.rmtree(workspace)
        if _copy_changed_files(staging_directory, staged_digests, workspace):
            log("Rendering the pages")
            _update_pages(workspace, pages_directory)
            state_path.write_bytes(_hash_state(configuration_digest, _hash_tree(workspace)))
        shutil.copytree(pages_directory, html_directory)
    shutil.copytree(staging_directory / _VERBATIM_DIRECTORY, html_directory, dirs_exist_ok=True)


def _update_pages(workspace: Path, pages_directory: Path) -> None:
    """Write the changed pages, and then all of them if that alters any cross-reference."""
    (workspace / _VERBATIM_DIRECTORY).mkdir(exist_ok=True)
    if not (references := _extract_cross_references(pages_directory)):
        render_book(workspace)
        return
    search_path = pages_directory / "searchindex.js"
    previous_search = search_path.read_text("utf-8")
    # A link to an asset gets a checksum only if the asset is already there, so start without any.
    shutil.rmtree(pages_directory / "_static")
    render_book(workspace)
    if _extract_cross_references(pages_directory) == references:
        _restore_index_entries(search_path, previous_search)
    else:
        shutil.rmtree(pages_directory)
        render_book(workspace)


def _restore_index_entries(search_path: Path, previous_search: str) -> None:
    """Keep the search entries of unwritten pages' definitions and options, which Sphinx drops."""
    from sphinx.search import js_index

    search = js_index.loads(search_path.read_text("utf-8"))
    search["indexentries"] = js_index.loads(previous_search)["indexentries"]
    search_path.write_text(js_index.dumps(search), "utf-8")


def _extract_cross_references(pages_directory: Path) -> dict[Path, list[str]]:
    paths = pages_directory.rglob("*.html")
    return {path: _CROSS_REFERENCE.findall(path.read_text("utf-8")) for path in paths}


def render_book(staging_directory: Path, builder: str = "html") -> Path:
    """Run jupyter-book with the Sphinx `builder`, and return the directory of pages.

    Raises:
        BuildError: On any warning or error.
    """
    command = [
        *build_python_command("jupyter_book.cli.main", "main", gc_threshold=0),
        *("build", str(staging_directory), "--builder", builder),
        *("-W", "-n", "--keep-going", "--quiet"),
    ]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode:
        log = re.sub(r"\x1b\[[\d;]*m", "", process.stdout + process.stderr)
        log = log.replace(f"{staging_directory}/", "")
        error_lines = [line for line in log.splitlines() if re.search("WARNING|ERROR", line)]
        raise BuildError("jupyter-book failed.\n" + "\n".join(error_lines or [log[-2000:]]))
    return staging_directory / "_build" / builder


def _hash_tree(directory: Path) -> dict[Path, str]:
    """Return each file's digest by relative path, without the state file and verbatim files."""
    paths = sorted(path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
    return {
        path: dependencies.hash_file(directory / path)
        for path in paths
        if path.parts[0] not in (".state", _VERBATIM_DIRECTORY)
    }


def _hash_configuration(staged_digests: dict[Path, str]) -> str:
    """Hash the inputs after whose modification Sphinx must parse every page again.

    Those are the set of staged files, the ones that are not pages, the package versions, and the
    library, whose docstrings and commands the manual documents.
    """
    staged = {
        path: None if path.suffix in _PAGE_SUFFIXES else digest
        for path, digest in staged_digests.items()
    }
    library = {
        path: dependencies.hash_file(path)
        for path in dependencies.list_package_files()
        if not path.is_relative_to(dependencies.PACKAGE_DIRECTORY / "chapters")
    }
    return hashlib.sha256(
        repr((staged, library, dependencies.get_package_versions())).encode()
    ).hexdigest()


def _hash_state(configuration_digest: str, workspace_digests: dict[Path, str]) -> bytes:
    return hashlib.sha256(repr((configuration_digest, workspace_digests)).encode()).digest()


def _copy_changed_files(source: Path, source_digests: dict[Path, str], target: Path) -> bool:
    """Copy the files whose content differs, since Sphinx compares modification times.

    Returns:
        Whether any file was copied.
    """
    changed_paths = [
        path
        for path, digest in source_digests.items()
        if not (target / path).is_file() or dependencies.hash_file(target / path) != digest
    ]
    for path in changed_paths:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / path, target / path)
    return bool(changed_paths)
