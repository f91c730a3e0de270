import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from elogit.errors import OutputError
from elogit.output_directory import OutputDirectory

MANIFEST = ".manifest"


@pytest.fixture
def output(tmp_path):
    return OutputDirectory(tmp_path / "out", MANIFEST)


@pytest.fixture
def replace_tree(tmp_path_factory, output):
    def replace_with(files):
        source_directory = tmp_path_factory.mktemp("source")
        write_files(source_directory, files)
        output.replace_tree(source_directory)

    return replace_with


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def read_files(root):
    paths = [path for path in root.rglob("*") if path.is_file() and MANIFEST not in path.name]
    return {path.relative_to(root).as_posix(): path.read_text() for path in paths}


def test_a_rebuild_replaces_its_own_files_and_keeps_the_users(replace_tree, output):
    replace_tree({"html/a": "1", "html/stale": "1", "html/edited": "1"})
    write_files(output.path, {"html/notes": "notes", "html/edited": "edits"})
    replace_tree({"html/a": "2"})
    assert read_files(output.path) == {"html/a": "2", "html/notes": "notes", "html/edited": "edits"}


@pytest.mark.parametrize("user_file", ["html/b", "html/a", "figures", "html/b/inside", MANIFEST])
def test_nothing_is_written_if_a_users_file_conflicts(replace_tree, output, user_file):
    replace_tree({"html/a": "1", "html/z": "1"})
    write_files(output.path, {user_file: "the user's"})
    before = read_files(output.path)
    with pytest.raises(OutputError, match="already exists") as error:
        replace_tree({"html/a": "2", "html/b": "2", "figures/c": "2", "html/z": "2"})
    assert "--force" not in str(error.value)
    assert read_files(output.path) == before


def test_a_symbolic_link_is_not_followed(replace_tree, output, tmp_path):
    output.path.mkdir()
    (output.path / "a").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(OutputError, match="already exists"):
        replace_tree({"a": "1"})
    assert not (tmp_path / "elsewhere").exists()


def test_an_interrupted_write_can_be_repeated(replace_tree, output, monkeypatch):
    replace_tree({"a": "1", "b": "1"})
    replace = Path.replace

    def interrupt_at_b(path, target):
        if target.name == "b":
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupt_at_b)
        with pytest.raises(KeyboardInterrupt):
            replace_tree({"a": "2", "b": "2"})
    assert read_files(output.path) == {"a": "2", "b": "1"}
    replace_tree({"a": "3", "b": "3"})
    assert read_files(output.path) == {"a": "3", "b": "3"}


@pytest.mark.slow
def test_parallel_writers_keep_every_manifest_entry(output):
    names = [f"{index}.html" for index in range(16)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: output.write_file(name, name.encode()), names))
    assert json.loads((output.path / MANIFEST).read_bytes())["files"].keys() == set(names)
    output.check_overwrite(names)


def test_a_manifest_of_a_released_version_is_read_and_kept(output):
    digests = {name: [hashlib.sha256(b"old").hexdigest()] for name in "ab"}
    write_files(output.path, {"a": "old", "b": "old", MANIFEST: json.dumps({"files": digests})})
    output.write_file("a", b"new")
    output.write_file("b", b"new")
    assert read_files(output.path) == {"a": "new", "b": "new"}


@pytest.mark.parametrize("manifest_name", [MANIFEST, None])
def test_output_from_another_source_is_replaced_only_by_force(tmp_path, manifest_name):
    output = OutputDirectory(tmp_path, manifest_name)
    output.write_file("a", b"first 1", source_marker=b"first", force=False)
    output.write_file("a", b"first 2", source_marker=b"first", force=False)
    with pytest.raises(OutputError, match=r"not generated from these games.*--force"):
        output.write_file("a", b"second", source_marker=b"second", force=False)
    assert read_files(tmp_path) == {"a": "first 2"}
    output.write_file("a", b"second", source_marker=b"second", force=True)
    assert read_files(tmp_path) == {"a": "second"}


def test_force_does_not_replace_a_directory(output):
    write_files(output.path, {"a/inside": "the user's"})
    with pytest.raises(OutputError, match="already exists"):
        output.write_file("a", b"new", force=True)


def test_a_check_creates_nothing(output):
    output.check_overwrite(["a"])
    assert not output.path.exists()
