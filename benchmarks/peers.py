"""`make bench`: elogit beside its peers, in one run. Arguments pick rows by a word."""

import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import elogit
from benchmarks import implementations, inputs
from benchmarks.timing import (
    describe_machine,
    format_header,
    format_row,
    format_seconds,
    measure_first_call,
    measure_interleaved,
    publish_table,
    run_in_subprocess,
)

HAS_WHR = find_spec("whr") is not None


@dataclass(frozen=True)
class Case:
    name: str
    make_input: Callable
    ours: Callable
    peers: Mapping[str, Callable]
    check_agreement: Callable


def build_absolute_check(tolerance):
    def check_agreement(ours, peer_result):
        error = np.abs((ours - peer_result).to_numpy()).max()
        return error <= tolerance, f"to {error:.0e}" if error else "exactly"

    return check_agreement


def build_relative_check(tolerance):
    """Compare results that use different random numbers."""

    def check_agreement(ours, peer_result):
        error = np.mean(np.abs(ours / peer_result - 1))
        return error <= tolerance, f"to {error:.1%}"

    return check_agreement


def check_rank_correlation(ours, peer_result):
    """Compare related models that do not give the same ratings."""
    correlation = ours.corr(peer_result, method="spearman")
    return correlation >= 0.98, f"ranks {correlation:.3f}"


def write_small_csv(path):
    frame = inputs.generate_connected_games(20, 1_000)
    winner = frame.pop("score").map({1.0: "left", 0.0: "right"})
    frame.set_axis(["left", "right"], axis=1).assign(winner=winner).to_csv(path, index=False)


def cast_to_object(make_input):
    return make_input().astype({"a": object, "b": object})


def add_dates(make_input):
    frame = make_input()
    return frame.assign(date=pd.to_datetime(frame.index // 200, unit="D", origin="2000-01-01"))


def build_worlds():
    return [elogit.World(rounds=1_500, drift=drift) for drift in (0, 1, 2, 3, 4, 6, 8, 12)]


def build_cases(directory):
    def make_games(players, count):
        return partial(inputs.generate_connected_games, players, count)

    def make_file(name, write, *sizes):
        run_in_subprocess(write, directory / name, *sizes)
        return partial(Path, directory / name)

    elo_peers = {
        "evalica": implementations.prepare_evalica_elo,
        "Python loop": implementations.prepare_python_loop_elo,
    }
    peers_from_frame = {
        name: partial(implementations.include_conversion, peer) for name, peer in elo_peers.items()
    }
    sklearn = {"scikit-learn": implementations.prepare_sklearn_fit}
    openskill = {
        f"openskill {name}": partial(implementations.prepare_openskill, model_name=name)
        for name in ("BradleyTerryFull", "ThurstoneMostellerFull")
    }
    million, hundred_thousand = make_games(1_000, 10**6), make_games(1_000, 10**5)
    baseline = {"NumPy": implementations.prepare_numpy_sweep}
    drifting, whr = (
        partial(inputs.generate_drifting_games, 1_000, 10**5, implementations.DRIFT),
        {"whr": implementations.prepare_whr_history},
    )
    return [
        Case(
            "Elo, 1,000 players × 1M games",
            million,
            implementations.prepare_elogit_elo,
            elo_peers,
            build_absolute_check(1e-8),
        ),
        Case(
            "Elo, with peers also timed from the DataFrame",
            million,
            implementations.prepare_elogit_elo,
            peers_from_frame,
            build_absolute_check(1e-8),
        ),
        Case(
            "Elo, the same with dates",
            partial(add_dates, million),
            implementations.prepare_elogit_elo,
            peers_from_frame,
            build_absolute_check(1e-8),
        ),
        Case(
            "Elo, from object columns",
            partial(cast_to_object, million),
            implementations.prepare_elogit_elo,
            elo_peers,
            build_absolute_check(1e-8),
        ),
        Case(
            "Exact fit, 200 × 1M",
            make_games(200, 10**6),
            implementations.prepare_elogit_fit,
            sklearn | {"evalica": implementations.prepare_evalica_fit},
            build_absolute_check(0.01),
        ),
        Case(
            "Exact fit, 5,000 × 1M",
            make_games(5_000, 10**6),
            implementations.prepare_elogit_fit,
            sklearn,
            build_absolute_check(0.01),
        ),
        Case(
            "Exact fit, 100,000 × 2M",
            make_games(100_000, 2 * 10**6),
            implementations.prepare_elogit_fit,
            sklearn,
            build_absolute_check(0.01),
        ),
        Case(
            "100 bootstrap resamples, 200 × 1M",
            make_games(200, 10**6),
            implementations.prepare_elogit_bootstrap,
            {"evalica": implementations.prepare_evalica_bootstrap},
            build_relative_check(0.03),
        ),
        Case(
            "Glicko-2, 100,000 games",
            hundred_thousand,
            implementations.prepare_elogit_glicko2,
            openskill,
            check_rank_correlation,
        ),
        Case(
            "TrueSkill, 100,000 games",
            hundred_thousand,
            implementations.prepare_elogit_trueskill,
            openskill,
            check_rank_correlation,
        ),
        Case(
            "Whole history, 100,000 games",
            drifting,
            implementations.prepare_elogit_history,
            whr,
            build_absolute_check(2),
        ),
        Case(
            "Whole history, the same with bands",
            drifting,
            partial(implementations.prepare_elogit_history, bands=True),
            whr,
            build_absolute_check(2),
        ),
        Case(
            "Reading a PGN of 200,000 games",
            make_file("a.pgn", inputs.write_games, 1_000, 200_000),
            implementations.prepare_elogit_pgn,
            {"python-chess": implementations.prepare_chess_pgn},
            build_absolute_check(0),
        ),
        Case(
            "`elogit rate`, 1,000 games, cold process",
            make_file("a.csv", write_small_csv),
            implementations.prepare_elogit_command,
            {"evalica": implementations.prepare_evalica_command},
            build_absolute_check(0.05),
        ),
        Case(
            "Sweep, one core",
            build_worlds,
            partial(implementations.prepare_elogit_sweep, workers=1),
            baseline,
            build_relative_check(0.03),
        ),
        Case(
            "Sweep, two cores",
            build_worlds,
            partial(implementations.prepare_elogit_sweep, workers=2),
            baseline,
            build_relative_check(0.03),
        ),
    ]


def prepare_call(prepare, make_input):
    return prepare(make_input())


def measure_case(case):
    contenders = {"elogit": case.ours, **case.peers}
    peers = measure_interleaved(
        {name: partial(prepare_call, prepare) for name, prepare in contenders.items()},
        case.make_input,
    )
    ours = peers.pop("elogit")
    for name, peer_result in peers.items():
        agrees, agreement = case.check_agreement(ours.result, peer_result.result)
        if not agrees:
            sys.exit(f"{case.name}: elogit and {name} disagree ({agreement}).")
    name, best = min(peers.items(), key=lambda item: item[1].seconds)
    ratio = best.seconds / ours.seconds
    return format_row(
        case.name,
        f"{format_seconds(ours.seconds)}, {ours.megabytes:,.0f} MB",
        f"{name}: {format_seconds(best.seconds)}, {best.megabytes:,.0f} MB",
        f"**{ratio:.3g}×**",
        case.check_agreement(ours.result, best.result)[1],
        format_seconds(measure_first_call(prepare_call, case.ours, case.make_input)),
    )


def main(keywords):
    lines = format_header("Work", "elogit", "Fastest peer measured", "Ratio", "Agree", "First call")
    with tempfile.TemporaryDirectory() as directory:
        for case in build_cases(Path(directory)):
            if "whr" in case.peers and not HAS_WHR:
                print(f"{case.name} needs whr, and so Python 3.14.", file=sys.stderr)
            elif not keywords or any(word in case.name for word in keywords):
                lines += [measure_case(case)]
    if HAS_WHR and not keywords:
        packages = "numpy pandas numba evalica scikit-learn openskill whr chess"
        publish_table("peers", [*lines, "", describe_machine(*packages.split())])


if __name__ == "__main__":
    main(sys.argv[1:])
