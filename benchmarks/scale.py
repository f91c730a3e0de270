"""`make scale`: awkward shapes, and ten times the usual size. Arguments pick rows by a word."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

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


def prepare_fit(name):
    frame = inputs.generate_topology(name)
    return lambda: len(elogit.fit(frame).ratings)


def prepare_fit_with_intervals(name):
    frame = inputs.generate_topology(name)
    return lambda: len(elogit.fit(frame).table)


def compute_max_gradient(name):
    """Return the largest gap between a player's points and expected points, within their group."""
    frame = inputs.generate_topology(name)
    fit = elogit.fit(frame)
    first, second = (fit.groups[frame[side]].to_numpy() for side in "ab")
    frame = frame[(first == second) & (first > 0)]
    difference = fit.ratings[frame["a"]].to_numpy() - fit.ratings[frame["b"]].to_numpy()
    residual = frame["score"] - elogit.expected_score(difference)
    gained, lost = (residual.groupby(frame[side]).sum() for side in "ab")
    return np.abs(gained.sub(lost, fill_value=0)).max()


def measure_topology(name):
    times = [
        format_seconds(measure_time(function, name).seconds)
        for function in (prepare_fit, prepare_fit_with_intervals)
    ]
    return format_row(name, *times, f"{run_in_subprocess(compute_max_gradient, name):.0e}")


def prepare_rate_command(path):
    return lambda: len(run_command("elogit", "rate", path, "--format", "csv"))


def measure_file_sizes(name, suffix, sizes, directory):
    cells = []
    for players, games in sizes:
        path = directory / f"games{suffix}"
        run_in_subprocess(inputs.write_games, path, players, games)
        timing = measure_time(prepare_rate_command, path, repeats=2)
        size = f"{path.stat().st_size / 1e6:,.0f} MB file"
        cells += [f"{format_seconds(timing.seconds)}, {timing.megabytes:,.0f} MB ({size})"]
    return format_row(name, *cells)


SIZES = {
    "1M and 10M games, CSV": (".csv", [(1_000, 10**6), (1_000, 10**7)]),
    "1M and 10M games, Parquet": (".parquet", [(1_000, 10**6), (1_000, 10**7)]),
    "200,000 and 2M games, PGN": (".pgn", [(1_000, 200_000), (1_000, 2 * 10**6)]),
    "100,000 and 1M players, 20 games each": (".parquet", [(10**5, 10**6), (10**6, 10**7)]),
}


def main(keywords):
    def build_table(columns, rows):
        selected = [
            measure_row
            for name, measure_row in rows.items()
            if not keywords or any(w in name for w in keywords)
        ]
        return format_header(*columns) + [measure_row() for measure_row in selected]

    topologies = build_table(
        ("Shape", "Fit", "With intervals", "Largest imbalance"),
        {name: partial(measure_topology, name) for name in inputs.TOPOLOGIES},
    )
    with tempfile.TemporaryDirectory() as directory:
        sizes = build_table(
            ("`elogit rate`", "Usual size", "Ten times"),
            {
                name: partial(measure_file_sizes, name, *job, Path(directory))
                for name, job in SIZES.items()
            },
        )
    if not keywords:
        publish_table("shapes", topologies)
        publish_table("sizes", sizes)


if __name__ == "__main__":
    main(sys.argv[1:])
