"""`make scale`: each feature from Python and as a command, at two sizes. Keywords select rows."""

import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import elogit
from benchmarks import inputs
from benchmarks.implementations import run_command
from benchmarks.timing import (
    format_header,
    format_row,
    format_seconds,
    measure_time,
    publish_table,
    run_in_subprocess,
)

GAMES_PER_PLAYER, NEW_GAME_COUNT, FIXTURE_COUNT = 100, 100, 1_000
ODDS_COLUMNS = ["odds_home", "odds_away"]
TEST_START = "1970-09-01"


@dataclass(frozen=True)
class Feature:
    """A call and the equivalent command, which both start from the files of `write_files`."""

    name: str
    game_count: int
    call: Callable[[], object]
    command: str


def write_files(directory, game_count):
    """Write dated singles and doubles, fixtures, a schema, and runs that lack the last games."""
    player_count, rng = game_count // GAMES_PER_PLAYER, np.random.default_rng(1)
    frame = inputs.generate_drifting_games(player_count, game_count, drift=2)
    probability = np.clip(
        0.5 + 0.2 * (frame["score"] - 0.5) + rng.normal(0, 0.1, game_count), 0.1, 0.9
    )
    frame = frame.assign(
        date=pd.to_datetime(frame.pop("time"), unit="D"),
        margin=(2 * frame["score"] - 1) * rng.geometric(0.3, game_count),
        rest=rng.integers(-3, 4, game_count),
        odds_home=(0.95 / probability).round(2),
        odds_away=(0.95 / (1 - probability)).round(2),
    )
    # Each side's partner comes from a separate pool, so that nobody is listed twice.
    partners = inputs.generate_random_games(player_count, game_count)
    doubles = frame[["date", "score"]].assign(
        **{side: frame[side] + " & " + partners[side].str.upper().str[1:] for side in "ab"}
    )
    with chdir(directory):
        frame.to_csv("games.csv", index=False)
        doubles.to_csv("doubles.csv", index=False)
        frame[["a", "b"]].head(FIXTURE_COUNT).to_csv("fixtures.csv", index=False)
        Path("schema.toml").write_text(run_command("elogit", "inspect", "games.csv"))
        frame[:-NEW_GAME_COUNT].to_csv("earlier.csv", index=False)
        frame[-NEW_GAME_COUNT:].to_csv("new.csv", index=False)
        run_command("elogit", "rate", "earlier.csv", "--method", "elo", "--state", "earlier.run")


def rate_with_automatic_k():
    return elogit.elo("games.csv", k="auto").table


def rate_doubles(method):
    return getattr(elogit, method)("doubles.csv").table


def update_stored_run():
    run = elogit.load_run("current.run").extend("new.csv")
    elogit.save_run(run, "current.run")
    return run.table


def infer_schema():
    return elogit.infer_schema("games.csv")


def fit_with_schema():
    return elogit.fit(elogit.read_games("games.csv", schema="schema.toml")).table


def fit_with_feature():
    return elogit.fit("games.csv", features=["rest"]).table


def backtest_against_odds():
    options = {"odds": ODDS_COLUMNS, "test_from": TEST_START}
    return elogit.compare("games.csv", ["dynamic_regression"], **options).table


def predict_fixtures():
    return elogit.predict("games.csv", "fixtures.csv").table


FEATURES = [
    Feature('`k="auto"`', 10**5, rate_with_automatic_k, "rate games.csv --method elo --k auto"),
    Feature("Doubles, Elo", 10**5, partial(rate_doubles, "elo"), "rate doubles.csv --method elo"),
    Feature(
        "Doubles, the fit with intervals", 10**4, partial(rate_doubles, "fit"), "rate doubles.csv"
    ),
    Feature(
        "Doubles, dynamic regression",
        10**4,
        partial(rate_doubles, "dynamic_regression"),
        "rate doubles.csv --method dynamic_regression",
    ),
    Feature(
        f"Adding {NEW_GAME_COUNT} games to a stored Elo run",
        10**5,
        update_stored_run,
        "rate games.csv --state current.run",
    ),
    Feature("Inferring a schema", 10**5, infer_schema, "inspect games.csv"),
    Feature(
        "The fit, with a schema", 10**5, fit_with_schema, "rate games.csv --schema schema.toml"
    ),
    Feature("The fit, with a feature", 10**5, fit_with_feature, "rate games.csv --feature rest"),
    Feature(
        "A backtest of dynamic regression against odds",
        10**4,
        backtest_against_odds,
        f"compare games.csv --method dynamic_regression --test-from {TEST_START} "
        f"--odds {' - '.join(ODDS_COLUMNS)}",
    ),
    Feature(
        f"Predicting {FIXTURE_COUNT:,} fixtures",
        10**4,
        predict_fixtures,
        "predict games.csv --fixtures fixtures.csv",
    ),
]


def prepare_in_directory(call, directory):
    def run_once():
        with chdir(directory):
            shutil.copyfile("earlier.run", "current.run")
            call()

    return run_once


def measure_feature(feature, root):
    cells = []
    for call in feature.call, partial(run_command, "elogit", *feature.command.split()):
        for game_count in feature.game_count, 10 * feature.game_count:
            if not (directory := root / str(game_count)).exists():
                directory.mkdir()
                run_in_subprocess(write_files, directory, game_count)
            timing = measure_time(prepare_in_directory, call, directory, repeats=2)
            cells.append(format_seconds(timing.seconds))
    return format_row(feature.name, f"{feature.game_count:,}", *cells)


def main(keywords):
    lines = format_header("Feature", "Games", "Python", "Ten times", "Command", "Ten times")
    with tempfile.TemporaryDirectory() as root:
        lines += [
            measure_feature(feature, Path(root))
            for feature in FEATURES
            if not keywords or any(word in feature.name for word in keywords)
        ]
    if not keywords:
        publish_table("features", lines)


if __name__ == "__main__":
    main(sys.argv[1:])
