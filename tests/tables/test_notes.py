"""What `read_table` tells its caller."""

import pickle

import polars as pl
import pytest

from cartwheel import read_table
from cartwheel.notes import HigherLimit, Note, Remedy

pytestmark = pytest.mark.filterwarnings("error")
ROWS = "a,b,c\n1,2,4\n4,5,9\n7,3,1\n"


def test_a_plain_file_gives_a_plain_data_frame_with_no_notes(save):
    table = read_table(save(ROWS))
    assert type(table) is pl.DataFrame and table.notes == []
    assert pickle.loads(pickle.dumps(table)).equals(table)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("day,y\n13/02/2024,1\n01/02/2024,2\n", "day-first"),
        ("a;y\n0,25;1\n1,5;2\n", "decimal comma"),
        ("a,y\n7%,1\n9%,2\n", "divided by 100"),
        ("Sales\n" + ROWS, "title"),
        (",a,y\n0,5,1\n1,7,2\n", "row index"),
        ("1.5,2\n3.5,4\n", "no header"),
    ],
)
def test_what_the_file_proves_is_noted(save, text, note):
    assert note in " ".join(read_table(save(text)).notes)


def test_each_front_end_words_a_remedy_for_itself():
    note = Note("'NA' is a code.", Remedy("missing", "changes that", "'NA'"))
    assert str(note) == "'NA' is a code (--missing 'NA' changes that)."
    assert note.for_python() == "'NA' is a code (missing='NA' changes that)."
    assert note.with_labels({"missing": "Also missing"}) == "'NA' is a code (“Also missing” 'NA' changes that)."
    assert note.with_labels({}) == "'NA' is a code."
    assert str(Note("There may be more.", HigherLimit("k-max"))) == "There may be more. Raise k_max (--k-max)."


def test_python_is_told_of_parameters(save):
    assert read_table(save("1.5,2\n3.5,4\n")).notes[0].endswith("x0, x1, ... (header= overrides this).")


@pytest.mark.parametrize(
    ("text", "note", "option"),
    [
        ("day,y\n01.02.2024,1\n03.04.2024,2\n", "read day-first", {"dates": "day-first"}),
        ('a,y\n"1,234",1\n"2,500",2\n', "decimal point", {"decimal": "point"}),
        (ROWS.replace("\n", ",x\n") + "\n,,,Source: us\n", "notes below", {"keep_totals": True}),
        ("Made by,me\n\n" + ROWS, "title", {"skip_rows": 2}),
        ("sex,y\nMale,1\nmale,2\nMale,5\n", "'Male', 'male' are one level", {"text": "sex"}),
        ("rooms,y\n" + "1,1\n2,1\n3,1\n4+,1\n" * 5, "read as text", {"text": "rooms"}),
    ],
)
def test_a_guess_warns_until_an_option_settles_it(save, text, note, option):
    with pytest.warns(UserWarning, match=note) as caught:
        assert note in " ".join(read_table(save(text)).notes)
    assert caught[0].filename == __file__
    assert note not in " ".join(read_table(save(text), **option).notes)
