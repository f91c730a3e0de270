"""A report replaces nothing but itself."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sample_games import simulate_league

from elogit import ElogitError, read_games
from elogit.report.destination import Destination

PAGE = Path("_report/games.html")


@pytest.fixture(autouse=True)
def _files(run_elogit):  # noqa: ARG001
    for seed, directory in enumerate(map(Path, ["2024", "2025"])):
        directory.mkdir()
        simulate_league(6, 40, seed).assign(tier=[1, 2] * 20).to_csv(
            directory / "games.csv", index=False
        )
    PAGE.parent.mkdir()


@pytest.mark.slow
def test_the_same_source_is_brought_up_to_date(run_elogit):
    run_elogit("report", "2024/games.csv")
    simulate_league(6, 50).to_csv("2024/games.csv", index=False)
    run_elogit("report", Path("2024/games.csv").resolve())
    assert "50 games" in PAGE.read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("other", [["2025/games.csv"], ["2024/games.csv", "--where", "tier=1"]])
def test_a_report_on_other_games_is_kept_unless_forced(run_elogit, other):
    run_elogit("report", "2024/games.csv")
    before = PAGE.read_bytes()
    with pytest.raises(ElogitError, match=r"not generated from these games.*--force"):
        run_elogit("report", *other)
    assert PAGE.read_bytes() == before
    run_elogit("report", *other, "--force")
    assert PAGE.read_bytes() != before


@pytest.mark.slow
def test_piped_games_are_known_by_what_they_are(run_elogit):
    for _ in range(2):
        run_elogit("report", "-", input=Path("2024/games.csv").read_bytes())
    with pytest.raises(ElogitError, match="not generated from these games"):
        run_elogit("report", "-", input=Path("2025/games.csv").read_bytes())


@pytest.mark.slow
def test_a_users_own_page_is_kept_unless_forced(run_elogit):
    PAGE.write_text("mine")
    with pytest.raises(ElogitError, match=r"already exists.*--force"):
        run_elogit("report", "2024/games.csv")
    assert PAGE.read_text() == "mine"
    run_elogit("report", "2024/games.csv", "--force")
    run_elogit("report", "2024/games.csv")
    assert "Standings" in PAGE.read_text("utf-8")


@pytest.mark.slow
def test_a_report_by_release_0_2_0_is_brought_up_to_date(run_elogit):
    source = ascii(([str(Path("2024/games.csv").resolve())], [None, None]))
    digest = hashlib.sha256(source.encode()).hexdigest()[:16]
    PAGE.write_bytes(stored := f'<meta name="elogit-source" content="{digest}">'.encode())
    manifest = {"files": {PAGE.name: [hashlib.sha256(stored).hexdigest()]}}
    (PAGE.parent / ".elogit-reports.json").write_text(json.dumps(manifest))
    with pytest.raises(ElogitError, match="not generated from these games"):
        run_elogit("report", "2025/games.csv")
    run_elogit("report", "2024/games.csv")
    assert "Standings" in PAGE.read_text("utf-8")


@pytest.mark.slow
def test_reports_written_in_parallel_keep_every_manifest_entry():
    games, names = read_games("2024/games.csv"), [f"league{index}" for index in range(16)]
    destinations = [Destination(PAGE.parent, [f"{name}.csv"], {}, games) for name in names]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(Destination.write_page, destinations, names))
    manifest = json.loads((PAGE.parent / ".elogit-reports.json").read_text())
    assert set(manifest["files"]) == {f"{name}.html" for name in names}
