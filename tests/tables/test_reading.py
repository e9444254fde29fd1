"""Features, targets and notes, for training and for held-out rows."""

import numpy as np
import pytest

from cartwheel import CartwheelError
from cartwheel.data.schema import Column, Schema
from cartwheel.files.read_options import ReadOptions
from cartwheel.workflows.reading import class_column, find_column, read_for_model, read_training

PLAIN = ReadOptions()
HOUSES = ",HouseId,owner,year,grid,notes,Sale Price\n" + "".join(
    f"{row},{500 + row},name {row},{1990 + row},{row * 7},,{row if row % 10 else ''}\n" for row in range(30)
)


def test_identifiers_are_set_aside_and_rows_without_a_target_counted(save):
    reading = read_training(save(HOUSES), PLAIN)
    assert reading.features.columns == ["year", "grid"]
    assert reading.target.name == "Sale Price"
    assert len(reading.features) == len(reading.target) == 27
    notes = " ".join(map(str, reading.notes))
    for fact in ("30 rows", "comma-separated", "'x0', 'HouseId', 'owner' (--keep", "empty: 'notes'", "Dropped 3 rows"):
        assert fact in notes


def test_target_drop_and_keep(save):
    reading = read_training(save(HOUSES), PLAIN, " YEAR", drop=["grid,sale_price"], keep=["houseid"])
    assert (reading.features.columns, reading.target.name) == (["HouseId"], "year")
    with pytest.raises(CartwheelError, match="cannot be dropped"):
        read_training(save(HOUSES), PLAIN, "year", drop=["year"])


def test_a_dropped_column_may_hold_anything(save):
    assert read_training(save("a,b,y\n1,1,1\n2,oops,5\n3,3,2\n4,4,2\n"), PLAIN, drop=["b"]).features.columns == ["a"]


def test_a_label_is_optional_and_may_have_gaps(save):
    assert read_training(save(HOUSES), PLAIN, supervised=False).target is None
    assert read_training(save(HOUSES), PLAIN, "sale price", supervised=False).target.null_count() == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [("y\n1\n2\n", "no usable column"), ("a,y\n1,2\ninf,3\n", "line 3.*infinite"), ("a,y\n1,\n2,\n", "no usable")],
)
def test_nothing_to_learn_from(save, text, message):
    with pytest.raises(CartwheelError, match=message):
        read_training(save(text), PLAIN)


def test_find_column():
    assert find_column("a", ["A", "a"]) == "a"
    assert find_column("sale price", ["SalePrice"]) == "SalePrice"
    with pytest.raises(CartwheelError, match="any of"):
        find_column("ab", ["Ab", "a b"])
    with pytest.raises(CartwheelError, match="Did you mean 'price'"):
        find_column("prise", ["price", "area"])


SCHEMA = Schema((Column("code", "text", ("01", "1", "North")), Column("size")))


@pytest.mark.parametrize(
    "text", ["code,size,y\n1,,07\nnorth,,7\n", "Y,other,SIZE,Code\n07,x,NA,1\n7,x,,North\n", "1,,07\nNorth,,7\n"]
)
def test_held_out_rows_are_read_by_the_schema(save, text):
    reading = read_for_model(save(text), PLAIN, SCHEMA, "y", class_column(np.array(["07", "7"])))
    assert reading.features.to_dict(as_series=False) == {"code": ["1", "North"], "size": [None, None]}
    assert reading.target.to_list() == ["07", "7"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("code,sizes,y\n1,2,3\n", "lacks the model's column 'size'. Did you mean 'sizes'"),
        ("code,size\n1,2\n", "no target column 'y'"),
        ("code,size,y\n1,big,3\n", "line 2: column 'size' has 'big'"),
        ("1,2,3,5,4\n1,2,3,9,1\n", "by place"),
    ],
)
def test_held_out_rows_that_do_not_fit(save, text, message):
    with pytest.raises(CartwheelError, match=message):
        read_for_model(save(text), PLAIN, SCHEMA, "y")


@pytest.mark.parametrize("rows", [6, 40])
@pytest.mark.parametrize(
    ("name", "cell"),
    [("email", "u{}@example.org"), ("owner", "Person {}"), ("CustomerID", "1{}"), ("joined", "19{:02}-01-05")],
)
def test_a_column_that_names_rows_is_never_the_default_target(save, name, cell, rows):
    path = save(f"x,y,{name}\n" + "".join(f"{row % 4},{row % 3},{cell.format(row)}\n" for row in range(rows)))
    assert read_training(path, PLAIN).target.name == read_training(path, PLAIN, keep=[name]).target.name == "y"
    assert read_training(path, PLAIN, name).target.name == name


def test_addresses_that_sometimes_repeat_are_no_default_target(save):
    path = save("x,y,email\n" + "".join(f"{row % 4},{row % 3},u{row % 30}@example.org\n" for row in range(40)))
    assert read_training(path, PLAIN).target.name == "y"


def test_a_table_of_nothing_but_names_has_no_default_target(save):
    with pytest.raises(CartwheelError, match="each names its rows: 'id', 'email'"):
        read_training(save("id,email\n" + "".join(f"{row},u{row}@example.org\n" for row in range(30))), PLAIN)


@pytest.mark.parametrize("path", ["~/table.csv", "~", "~/t*.csv", "~/table.parquet"])
def test_a_path_may_start_at_the_home_folder(save, tmp_path, monkeypatch, path):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    reading = read_training(save(HOUSES), PLAIN)
    if path.endswith("parquet"):
        reading.features.with_columns(reading.target).write_parquet(tmp_path / "table.parquet")
    assert read_training(path, PLAIN).target.equals(reading.target)


def test_keeping_an_unnamed_pandas_index_is_refused(save):
    path = save("__index_level_0__,a,y\n7,1,2\n3,4,5\n5,2,2\n")
    assert read_training(path, PLAIN).features.columns == ["a"]
    with pytest.raises(CartwheelError, match="row index with no name"):
        read_training(path, PLAIN, keep=["__index_level_0__"])


@pytest.mark.parametrize(
    ("name", "pattern", "count"),
    [("email", "p{}@example.org", 60), ("contact", "p{}@example.org", 5), ("user_id", "u{}x", 5), ("who", "u{}x", 51)],
)
def test_repeating_text_that_names_people_is_no_default_target(cartwheel, save, tmp_path, name, pattern, count):
    path = save(
        f"a,y,{name}\n" + "".join(f"{row % 7},{row % 7},{pattern.format(row // 10)}\n" for row in range(10 * count))
    )
    code, output, notes = cartwheel("fit", path, "-o", model := tmp_path / "model.json")
    assert code == 0 and "The target is 'y'" in notes
    assert not any(pattern.format(person) in output + notes + model.read_text() for person in range(count))
    assert read_training(path, PLAIN, name).target.name == name


def test_fifty_classes_can_be_the_default_target(save):
    path = save("a,state\n" + "".join(f"{row % 7},s{row // 10}x\n" for row in range(500)))
    assert read_training(path, PLAIN).target.name == "state"
