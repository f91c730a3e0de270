import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from models.samples import simulate_league

from elogit import ElogitError, Entrant, compare, elo, read_games
from elogit.cli.app import app
from elogit.models.registry import METHODS

GAMES = simulate_league(400, advantage=60)


@pytest.fixture(scope="module")
def comparison():
    return compare(GAMES)


@pytest.mark.slow
def test_future_results_change_no_setting_or_earlier_forecast(comparison):
    score = GAMES.score.copy()
    score[300:] = 1 - score[300:]
    changed = compare(replace(GAMES, score=score))
    assert changed.runs.keys() == METHODS.keys()
    for name, run in comparison.runs.items():
        assert changed.runs[name].settings == run.settings
        assert np.array_equal(changed.runs[name].predictions[:301], run.predictions[:301])
        assert not np.array_equal(changed.runs[name].predictions, run.predictions)


def test_scores_count_each_test_game_once(comparison):
    table = comparison.table.set_index("method")
    predictions = elo(GAMES, **table["settings"]["elo"]).predictions[200:]
    score = GAMES.score[200:]
    loss = -np.mean(score * np.log(predictions) + (1 - score) * np.log(1 - predictions))
    assert table["log_loss"]["elo"] == pytest.approx(loss)
    assert table["brier"]["elo"] == pytest.approx(np.mean((score - predictions) ** 2))
    assert table["difference"].to_numpy() == pytest.approx(table["log_loss"] - loss)
    assert table["log_loss"].is_monotonic_increasing


def test_small_test_set_gets_no_verdict():
    result = compare(simulate_league(20), ["kalman"])
    assert set(result.table["verdict"]) == {"baseline", "too few games"}
    assert result.best == "elo"
    assert "too few games to tell" in result.notes[-1]
    with pytest.raises(ElogitError, match="too few games"):
        compare(simulate_league(9))


def test_scores_are_invariant_to_listing_winner_first():
    games = simulate_league(1000, has_optional_columns=False)
    games = replace(games.take(games.score != 0.5), sided=False)
    won = games.score == 1
    a, b = np.where(won, games.a, games.b), np.where(won, games.b, games.a)
    by_winner = replace(games, a=a, b=b, score=np.ones(len(games)))
    plain, flipped = (compare(g, ["elo"]).table.iloc[0] for g in (games, by_winner))
    for measure in ("log_loss", "brier", "calibration_error"):
        assert flipped[measure] == pytest.approx(plain[measure], abs=1e-6)


def test_method_over_size_limit_is_omitted_with_note(monkeypatch):
    monkeypatch.setattr(
        "elogit.model_selection.backtest.METHODS",
        {
            "elo": METHODS["elo"],
            "full_kalman": replace(METHODS["full_kalman"], size_limits=(400, 1000)),
        },
    )
    result = compare(GAMES)
    assert list(result.runs) == ["elo"]
    assert "full_kalman was left out" in result.notes[-1]


@pytest.mark.slow
def test_decayed_fit_beats_elo_on_international_football(real_files):
    result = compare(read_games(real_files / "international_football.csv"), ["decayed"], burn_in=0)
    table = result.table.set_index("method")
    # An independent trial, tuned and scored on the same halves, gave 0.5622 at K = 45.
    assert table["log_loss"]["elo"] == pytest.approx(0.5622, abs=1e-4)
    assert table["settings"]["elo"]["k"] == pytest.approx(45, abs=1)
    assert result.best == "decayed"
    assert table["log_loss"]["decayed"] < 0.985 * table["log_loss"]["elo"]


@pytest.mark.slow
def test_command_output_formats_agree(tmp_path):
    path = tmp_path / "games.csv"
    GAMES.to_frame().to_csv(path, index=False)

    def run(*options):
        result = CliRunner().invoke(app, ["compare", str(path), "--method", "glicko", *options])
        assert result.exit_code == 0, result.output
        assert "Tuned on the first 200 games" in result.stderr
        return result.stdout

    losses = {row["method"]: row["log_loss"] for row in json.loads(run("--format", "json"))}
    assert losses.keys() == {"elo", "glicko"}
    as_csv = pd.read_csv(io.StringIO(run("--format", "csv")), index_col="method")
    assert as_csv["log_loss"].to_dict() == pytest.approx(losses)
    assert f"{losses['elo']:.4f}" in run()


@pytest.mark.slow
def test_weights_do_not_bias_nfl_score(real_files):
    games = read_games(real_files / "nfl_games.csv")
    weighted = replace(games, weight=np.log1p(np.maximum(np.abs(games.margin), 1)))
    # A weighted loss chooses these settings, and gives them 0.6180. Each game once gives 0.6542.
    fixed_entrant = Entrant("elo", {"k": 23.3, "advantage": 68.0})
    losses = compare(weighted, {"fixed": fixed_entrant}).table.set_index("method")["log_loss"]
    assert losses["fixed"] == pytest.approx(0.6542, abs=2e-4)
    assert 0.65 < losses["elo"] < losses["fixed"]


@pytest.mark.slow
def test_date_split_equals_fraction_split_at_same_row():
    frame = GAMES.to_frame()[["a", "b", "score"]].assign(
        date=pd.date_range("2020-01-01", periods=100).repeat(4)
    )
    by_date = compare(frame, ["glicko"], test_from="2020-03-16")  # Day 75 of 100.
    assert by_date.split == 300
    assert by_date.table.equals(compare(frame, ["glicko"], train=0.75).table)


@pytest.mark.parametrize(
    ("games", "options", "message"),
    [
        (GAMES, {"test_from": 100, "train": 0.5}, "not both"),
        (GAMES, {"test_from": "2020-01-01"}, "is not a round"),
        (GAMES, {"test_from": 10_000}, "400 to tune on and 0 to score"),
        (replace(GAMES, time=None), {"test_from": 3}, "needs dates or rounds"),
    ],
)
def test_invalid_split_raises(games, options, message):
    with pytest.raises(ElogitError, match=message):
        compare(games, ["elo"], **options)


def test_draw_model_is_fitted_on_training_games_only():
    constant = {"constant": np.full(400, 0.5)}
    all_drawn = replace(GAMES, score=np.append(GAMES.score[:200], np.full(200, 0.5)))
    result = compare(all_drawn, constant, baseline="constant")
    draw_rate = np.mean(GAMES.score[:200] == 0.5)
    assert result.table["three_way_log_loss"][0] == pytest.approx(-np.log(draw_rate), abs=2e-3)
    assert result.table["rps"][0] == pytest.approx(((1 - draw_rate) / 2) ** 2, abs=1e-3)


@pytest.mark.parametrize("score", [np.round(GAMES.score), np.maximum(GAMES.score, 0.25)])
def test_three_way_scores_need_draws_and_three_outcomes(score):
    result = compare(replace(GAMES, score=score), ["elo"])
    assert "rps" not in result.table
    with pytest.raises(ElogitError, match="rps needs a draw"):
        result.difference("elo", metric="rps")


@pytest.mark.parametrize("metric", ["log_loss", "brier", "three_way_log_loss", "rps"])
def test_paired_difference_matches_table(comparison, metric):
    means = comparison.table.set_index("method")[metric]
    difference = comparison.difference("kalman", "glicko", metric=metric)
    assert difference.value == pytest.approx(means["kalman"] - means["glicko"])
