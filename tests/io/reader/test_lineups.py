import pandas as pd
import pytest

from elogit import ElogitError, read_fixtures, read_games

ROWS = ["Ann,Bo,Cy,Di", "Cy,Ann,Di,Bo", "bo,Ann,Di,Cy"]
SIDES = [("Ann & Bo", "Cy & Di"), ("Ann & Cy", "Bo & Di"), ("Ann & Bo", "Cy & Di")]


def list_sides(games):
    return list(zip(games.side_names[games.a], games.side_names[games.b], strict=True))


def build_csv(header):
    return "\n".join([header, *(f"{row},10,{7 + index}" for index, row in enumerate(ROWS))])


@pytest.mark.slow
@pytest.mark.parametrize(
    "header",
    [
        "red_1,red_2,blue_1,blue_2,red_score,blue_score",
        "red_1,red_2,yellow_1,yellow_2,red_score,yellow_score",
        "player1,partner1,player2,partner2,score1,score2",
        "team1_player1,team1_player2,team2_player1,team2_player2,team1_score,team2_score",
        "a1,a2,b1,b2,score_a,score_b",
        "win_front,win_back,lose_front,lose_back,m,k",
        "winner1,winner2,loser1,loser2,m,k",
    ],
)
def test_plain_headers_need_no_options(read_content, header):
    games = read_content(build_csv(header))
    assert list(games.players) == ["Ann", "Bo", "Cy", "Di"]
    assert (list_sides(games), games.score.tolist()) == (SIDES, [1, 1, 1])
    assert list_sides(read_games(games.to_frame())) == SIDES
    assert list_sides(read_content(build_csv(header), schema=games.schema)) == SIDES


@pytest.mark.slow
def test_four_numbered_players_are_ambiguous(read_content):
    text = build_csv("player1,player2,player3,player4,score1,score2")
    with pytest.raises(ElogitError, match="--lineups player1,player2 player3,player4 or "):
        read_content(text)
    assert list_sides(read_content(text, lineups=["player1,player2", "player3,player4"])) == SIDES


def test_joined_names_mix_with_singles_and_fixtures(read_content):
    text = "team1,team2,score\nAnn & Bo,Cy & Di,1\nBo & Old,Cy,0\nAnn,Bo,1\nDi & Ann,Bo & Cy,\n"
    games = read_content(text, rename={"Old": "Ann"})
    assert list_sides(games) == [("Ann & Bo", "Cy & Di"), ("Ann & Bo", "Cy"), ("Ann", "Bo")]
    assert games.fixtures.iloc[0, :2].tolist() == ["Ann & Di", "Bo & Cy"]
    fixtures = read_fixtures(pd.DataFrame({"a": ["Di & Bo"], "b": ["Ann"]}), schema=games.schema)
    assert fixtures["a"].tolist() == ["Bo & Di"]


def test_an_ampersand_in_a_club_is_not_a_lineup(read_content):
    text = "home,away,score\nWilliam & Mary,Navy,1\nTexas A & M,Alabama A & M,0\n"
    assert read_content(text).teams is None


def test_another_separator_is_suggested(read_content):
    text = "winner,loser\nAnn/Bo,Cy/Di\nAnn/Cy,Bo/Di\n"
    with pytest.raises(ElogitError, match="Try --lineup-separator / or --exact-names"):
        read_content(text)
    assert list_sides(read_content(text, lineup_separator="/")) == SIDES[:2]


def test_a_blank_partner_is_skipped_and_a_repeated_player_is_refused(read_content):
    header = "player1,partner1,player2,partner2,result\n"
    assert list_sides(read_content(header + "A,B,C,D,1\nA,,C,D,0\n"))[1] == ("A", "C & D")
    with pytest.raises(ElogitError, match="row 3: 'A' plays twice"):
        read_content(header + "A,B,C,D,1\nA,B,C,A,0\n")


def test_a_list_of_names_is_a_lineup_of_any_size():
    records = [
        {"team1": ["Cy", "Ann", "Bo"], "team2": ["Di", "Ed", "Flo"], "winner": 2},
        {"team1": ["Di"], "team2": ["Ann", "Ed"], "winner": 1},
    ]
    games = read_games(records)
    assert list_sides(games) == [("Ann & Bo & Cy", "Di & Ed & Flo"), ("Di", "Ann & Ed")]
    assert games.score.tolist() == [0, 1]


def test_appended_rows_cannot_split_an_earlier_name_silently(read_content):
    text = "a,b,score\nAnn,Bo,1\nAnn & Cy,Bo,1\n"
    assert read_content(text).teams is None
    with pytest.raises(ElogitError, match="Try --lineup-separator"):
        read_content(text + "Ann & Bo,Cy,0\n")


def test_every_numbered_partner_is_a_member(read_content):
    games = read_content("winner,winner2,winner3,loser,loser2,loser3\nA,B,C,D,E,F\nA,-,N/A,D,E,-\n")
    assert list_sides(games) == [("A & B & C", "D & E & F"), ("A", "D & E")]


def test_a_partner_of_neither_side_is_an_unrelated_column(read_content):
    assert read_content("home,away,score,media_partner\nA,B,1,TV\n").teams is None


@pytest.mark.parametrize(
    "text",
    [
        "red_1,red_2,blue_1,blue_2,winner\nA,B,C,D,B & A\nA,C,B,D,B/D\n",
        "team1,team2,winner\nA & B,C & D,B & A\nA & C,B & D,B & D\n",
    ],
)
def test_a_winner_names_a_lineup_in_any_order(read_content, text):
    assert read_content(text).score.tolist() == [1, 0]


@pytest.mark.parametrize("separator", ["&", " and "])
def test_recurring_members_reveal_a_separator(read_content, separator):
    text = "winner,loser\nAnn/Bo,Cy/Di\nAnn/Cy,Bo/Di\n".replace("/", separator)
    with pytest.raises(ElogitError, match=f"Try --lineup-separator '{separator}' or"):
        read_content(text)
    assert list_sides(read_content(text, lineup_separator=separator)) == SIDES[:2]
