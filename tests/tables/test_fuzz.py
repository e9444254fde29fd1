"""Seeded damage to tables and models. Nothing but a result or our own error may come out."""

import gzip
import io
import json
import os
import random
import zipfile
from contextlib import suppress
from functools import cache

import polars as pl
import pytest

from cartwheel import CartwheelError, read_table
from cartwheel.data.encoding import encode, learn
from cartwheel.files.models import load_model
from cartwheel.files.models.signing import checksum_of
from cartwheel.files.read_options import ReadOptions
from cartwheel.workflows.predicting import Predictions
from cartwheel.workflows.reading import read_for_model, read_training
from tests.tables.test_blocks import TEXT, WITH_COMMAS, WITH_GAPS, assert_as_the_csv_module_reads
from tests.tables.test_forms import FORMS, TABLE

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 50))
SCRAPS = [
    *',;\t| "\n\r\0.-+e%$#*0179:/',
    *[
        "",
        '""',
        "\n\n",
        "NA",
        "Total",
        "1e999",
        "9" * 30,
        "2024-13-45",
        "0000-00-00",
        "1/2/24 25:61",
        "\ufeff",
        "٣",
        "²",
    ],
    *["x0", "sep=;\n", "true", "x^", "PAR1", "(1)", "\u2028", "\x1c"],
]
OPTIONS = [
    *[{}] * 12,
    *[{"header": False}, {"header": True}, {"separator": " "}, {"separator": "]"}, {"decimal": ","}, {"skip_rows": 2}],
    *[{"skip_line": [1, 3]}, {"missing": "1"}, {"text": "price"}, {"dates": "day-first"}, {"encoding": "utf-16"}],
]


def damaged(content, chance):
    content = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 5])):
        start = chance.randrange(len(content) + 1)
        stop = start + chance.choice([0, 0, 1, 1, 3, 20, 0 if chance.random() < 0.7 else len(content)])
        copy = content[(origin := chance.randrange(len(content) + 1)) : origin + 30]
        scrap = chance.choice(SCRAPS).encode()
        content[start:stop] = chance.choice([scrap] * 6 + [copy, chance.randbytes(1)])
    return bytes(content)


@cache
def schema():
    return learn(TABLE.drop("price"))[0]


def read_every_way(path, chance):
    options = ReadOptions(**chance.choice(OPTIONS))
    with suppress(CartwheelError):
        match chance.randrange(3):
            case 0:
                assert read_table(path, options).height
            case 1:
                learn(read_training(path, options).features)
            case 2:
                encode(read_for_model(path, options, schema(), "price").features, schema())


def test_text(save):
    texts = [form.encode() for form in FORMS.values() if isinstance(form, str)]
    for seed in range(3 * ROUNDS):
        chance = random.Random(seed)
        content = damaged(chance.choice(texts), chance)
        read_every_way(save(damaged(gzip.compress(content, mtime=0), chance) if seed % 20 == 0 else content), chance)


def test_polars_splits_as_the_csv_module_does(save):
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        text = chance.choice([TEXT, WITH_GAPS, WITH_COMMAS, TEXT.replace("\n", "\r\n")]).encode()
        rows = text.partition(b"\n")[2]
        assert_as_the_csv_module_reads(save(text + rows + damaged(rows, chance) if seed % 3 else damaged(text, chance)))


def test_workbooks(save, workbook):
    whole = workbook([TABLE.columns, *TABLE.rows()]).read_bytes()
    for seed in range(ROUNDS):
        chance, stream = random.Random(seed), io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(whole)) as source, zipfile.ZipFile(stream, "w") as copy:
            victim = chance.choice([name for name in source.namelist() if name.startswith("xl/")])
            for name in source.namelist():
                copy.writestr(name, damaged(source.read(name), chance) if name == victim else source.read(name))
        read_every_way(save(stream.getvalue() if seed % 4 else damaged(whole, chance)), chance)


def test_parquet(save):
    TABLE.write_parquet(stream := io.BytesIO())
    for seed in range(ROUNDS):
        chance, content = random.Random(seed), bytearray(stream.getvalue())
        start = chance.randrange(len(content))
        if seed % 2:
            content[start] = chance.randrange(256)
        else:
            del content[start : start + chance.choice([1, 20, len(content)])]
        read_every_way(save(bytes(content)), chance)


def edit(document, chance):
    """Change one member, at any depth."""
    holder = document
    while True:
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (holder[key] and isinstance(holder[key], dict | list) and chance.random() < 0.9):
            break
        holder = holder[key]
    if chance.random() < 0.15:
        del holder[key]
    else:
        holder[key] = chance.choice([None, True, -1, 0, 1, 2, 5, 2**31, 10**400, 0.5, -1e308, "", "text", [], [0], {}])


COMMANDS = {
    "model tree": ("fit", "--target", "body_mass_g"),
    "regression tree": ("fit", "--kind", "regression", "--target", "body_mass_g"),
    "classification tree": ("fit",),
    "k-means": ("cluster", "-k", 3),
    "kernel k-means": ("cluster", "-k", 3, "--kernel", "rbf"),
}


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_models(cartwheel, examples, save, tmp_path, command):
    path = tmp_path / "model.json"
    assert cartwheel(command[0], examples / "penguins.csv", *command[1:], "-o", path)[0] == 0
    whole = path.read_bytes()
    rows = save(pl.read_csv(examples / "penguins.csv").gather_every(20).write_csv())
    refused = 0
    for seed in range(2 * ROUNDS):
        chance = random.Random(seed)
        if seed % 4:
            # With a checksum to match, so that the checks behind it are reached.
            edit(document := json.loads(whole), chance)
            document.pop("checksum", None)
            path.write_text(json.dumps(document | {"checksum": checksum_of(document)}))
        else:
            path.write_bytes(damaged(whole, chance))
        try:
            assert sum(batch.cells.height for batch in Predictions(load_model(path), rows, ReadOptions())) == 18
        except CartwheelError:
            refused += 1
    assert ROUNDS / 2 < refused < 2 * ROUNDS
