import numpy as np
import pandas as pd
import pytest
from games.helpers import join_notes

from elogit import ElogitError
from elogit.io.read import read_games


def build_dated_csv(*dates, header="date"):
    """A file whose first players are called 0, 1, 2... in the order of its rows."""
    return "\n".join([f"a;b;score;{header}", *(f"{k};x;1;{d}" for k, d in enumerate(dates)), ""])


def list_play_order(games):
    return [int(name) for name in games.players[games.a]]


@pytest.mark.slow
@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y"),
        *("%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%a %d/%m/%Y", "%Y-%m-%dT00:00:00Z"),
        *("%m/%d/%Y 12:00 AM", "%d/%m/%Y 00:00", "%Y-%m-%d 05:30+0530"),
    ],
)
def test_date_formats(read_content, spelling):
    days = pd.to_datetime(["2020-01-31", "1999-12-25", "2020-02-01"])
    games = read_content(build_dated_csv(*days.strftime(spelling)))
    assert games.dated
    assert list_play_order(games) == [1, 0, 2]
    assert games.time.tolist() == [10950, 18292, 18293]


@pytest.mark.parametrize("number", [43861, 1580428800, 1580428800000])
def test_dates_as_numbers(read_content, number):
    assert read_content(build_dated_csv(number)).time.tolist() == [18292]


def test_newest_first_files_are_reversed_within_each_day_too(read_content):
    games = read_content(build_dated_csv("2020-01-02", "2020-01-02", "2020-01-01", "2020-01-01"))
    assert list_play_order(games) == [3, 2, 1, 0]
    assert "newest" in join_notes(games)


def test_games_on_one_day_otherwise_keep_their_order(read_content):
    days = [f"2020-01-0{day}" for day in (2, 2, 1, 3, 1)]
    assert list_play_order(read_content(build_dated_csv(*days))) == [2, 4, 0, 1, 3]


def test_time_zones_and_times_of_day_decide_the_order(read_content):
    assert list_play_order(
        read_content(build_dated_csv("2020-01-01T23:00-05:00", "2020-01-02T01:00Z"))
    ) == [1, 0]
    times = "2020-01-01;1:00 pm", "2020-01-01;9:30", "2020-01-02;12:00 am"
    games = read_content(build_dated_csv(*times, header="date;time"))
    assert list_play_order(games) == [1, 0, 2]
    np.testing.assert_allclose(games.time - 18262, [9.5 / 24, 13 / 24, 1])


@pytest.mark.slow
def test_day_or_month_first_is_an_error_only_where_the_order_matters(read_content):
    text = build_dated_csv("01/02/2020", "02/01/2020")
    games = read_content(text)
    assert len(games) == 2
    with pytest.raises(ElogitError, match="--date-order"):
        games.require_order()
    assert list_play_order(read_content(text, date_order="dmy")) == [1, 0]
    assert list_play_order(read_content(text, date_order="mdy")) == [0, 1]
    harmless = read_content(build_dated_csv("01/03/2020", "01/02/2020", "01/04/2020"))
    assert (list_play_order(harmless), harmless.unordered, harmless.time) == ([1, 0, 2], None, None)


def test_a_two_digit_year_that_may_come_first_is_not_taken_for_the_day(read_content):
    text = build_dated_csv("23-12-25", "24-01-13", "24-01-20")
    assert "--date-order" in read_content(text).unordered
    assert read_content(text, date_order="ymd").time.tolist() == [19716, 19735, 19742]


@pytest.mark.slow
@pytest.mark.parametrize(
    "bad", ["2020-02-30", "soon", "March", "12 Jan 10:30", "13/13/2020", "01/31/2020", "12"]
)
def test_an_invalid_date_error_names_its_row(read_content, bad):
    with pytest.raises(ElogitError, match=f"row 4: column 'date' holds '{bad}'"):
        read_content(build_dated_csv("30/01/2020", "31/01/2020", bad))


@pytest.mark.slow
def test_a_missing_date_is_forward_filled_only_in_a_sorted_file(read_content):
    games = read_content(build_dated_csv("2020-01-01", "", "2020-01-03"))
    assert games.time.tolist() == [18262, 18262, 18264]
    assert "1 game with no date" in join_notes(games)
    jumbled = build_dated_csv("2020-01-02", "", "2020-01-01", "2020-01-03")
    assert "no date" in read_content(jumbled).unordered
    assert list_play_order(read_content(jumbled, ignore=["date"])) == [0, 1, 2, 3]


@pytest.mark.parametrize("times", [(30, 10, 20), ("5:00", "1:00", "3:00")])
def test_a_duration_is_not_the_order_of_play(read_content, times):
    games = read_content(build_dated_csv(*times, header="time"))
    assert (list_play_order(games), games.time) == ([0, 1, 2], None)


def test_any_number_can_be_named_as_the_order(read_content):
    assert list_play_order(read_content(build_dated_csv(30, 10, 20, header="n"), date="n")) == [
        1,
        2,
        0,
    ]


def test_a_dataframe_may_be_indexed_by_date():
    index = pd.DatetimeIndex(["2020-01-02", "2020-01-01"], name="date", tz="UTC")
    games = read_games(pd.DataFrame({"a": [0, 1], "b": "x", "score": 1}, index))
    assert (list_play_order(games), games.time.tolist()) == ([1, 0], [18262, 18263])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("Tue, 29 Oct 2013 7:05 pm", "2013-10-29 19:05"),
        ("Tue Oct 29 19:05:07 +0100 2013", "2013-10-29 18:05:07"),
        ("29th of October, 2013 at 12 a.m.", "2013-10-29"),
        ("2013-10-29T19:05:07.5-05:00", "2013-10-30 00:05:07.5"),
        ("2013年10月29日", "2013-10-29"),
        ("Mar 29-30, 1946", "1946-03-29"),
        ("Dec 30-Jan 3, 1947", "1946-12-30"),
        ("29-Feb-72", "1972-02-29"),
        ("20240131150000", "2024-01-31 15:00"),
        ("31012024", "2024-01-31"),
        ("76204800000", "1972-06-01"),
        ("-315619200000", "1960-01-01"),
    ],
)
def test_timestamp_parsing(read_content, text, moment):
    expected = pd.Timestamp(moment).timestamp() / 86_400
    assert read_content(build_dated_csv(text)).time == pytest.approx([expected], abs=1e-9)


@pytest.mark.slow
def test_two_centuries_of_dates_match_pandas():
    days = pd.date_range("1890-01-01", "2090-01-01", freq="7D13h")
    frame = pd.DataFrame(
        {"a": "A", "b": "B", "score": 1, "date": days.strftime("%d %B %Y %I:%M %p")}
    )
    assert read_games(frame).to_frame()["date"].tolist() == days.tolist()


def test_two_digit_years_fall_in_the_past(read_content):
    ahead = f"14-Mar-{(pd.Timestamp.now().year + 1) % 100:02}"
    assert list_play_order(
        read_content(build_dated_csv("14-Mar-20", "14-Mar-70", ahead, "14-Mar-90"))
    ) == [2, 1, 3, 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "days", ["2020-01-03 2020-01-01", "20200103 20200101", "3-Jan-20 1-Jan-20"]
)
def test_dates_are_found_under_any_header_but_a_birthday_is_not_one(read_content, days):
    assert list_play_order(read_content(build_dated_csv(*days.split(), header="jour"))) == [1, 0]
    assert list_play_order(read_content(build_dated_csv(*days.split(), header="dob"))) == [0, 1]


def test_a_date_may_be_in_three_columns(read_content):
    assert read_content(build_dated_csv("2020;1;31", header="year;month;day")).time.tolist() == [
        18292
    ]


@pytest.mark.slow
def test_out_of_range_times_are_not_used(read_content):
    assert read_content(build_dated_csv(1580428800, 0, 1580515200)).time.tolist() == [
        18292,
        18292,
        18293,
    ]
    by_id = read_content(build_dated_csv(7_000_000, 2_000_000, header="n"), date="n")
    assert (list_play_order(by_id), by_id.time) == ([1, 0], None)
    for odd in ((1580428800000, 1580428800), ("2020-01-01", "2202-01-01"), (20200131, 20200132)):
        with pytest.raises(ElogitError, match="row 4"):
            read_content(build_dated_csv(odd[0], *odd))


@pytest.mark.slow
def test_rounds(read_content):
    assert list_play_order(read_content(build_dated_csv(8, 8, 4, 2, header="round"))) == [
        0,
        1,
        2,
        3,
    ]
    assert list_play_order(read_content(build_dated_csv(3, 3, 2, 1, header="round"))) == [
        3,
        2,
        1,
        0,
    ]
    assert read_content(build_dated_csv(1, 1, header="period")).time.tolist() == [1, 1]
    stages = (f"20200101;{stage}" for stage in ("F", "SF", "QF", "R16", "R128"))
    assert list_play_order(read_content(build_dated_csv(*stages, header="date;round"))) == [
        4,
        3,
        2,
        1,
        0,
    ]


@pytest.mark.parametrize("header", ["home_since", "AwayCoachStart", "ranking_date", "founded"])
def test_an_unrelated_date_does_not_order_the_games(read_content, header):
    assert not read_content(f"home,away,score,{header}\nA,B,1,2020-03-01\nB,A,1,2019-01-01\n").dated


def test_the_length_of_a_round_is_no_time_of_day(read_content):
    bouts = (
        f"A,B,{score},2020-01-01,1,{time}"
        for score, time in [(1, "12:13"), (0, "1:07"), (0.5, "0:30")]
    )
    assert read_content("\n".join(["a,b,score,date,round,time", *bouts])).score.tolist() == [
        1,
        0,
        0.5,
    ]


def test_undated_knockouts_in_reverse_order(read_content):
    text = "year,round,winner,loser\n2018,Final,A,B\n2018,Semi-Final,A,C\n2014,Final,D,E\n"
    assert read_content(text).source_rows.tolist() == [2, 1, 0]
