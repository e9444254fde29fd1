"""The kernel that parses large files, against Python's own parsing."""

import re
from itertools import product

import numpy as np
import pytest

from cartwheel.files.read_options import ReadOptions
from cartwheel.files.reading.formats import large, tidy
from cartwheel.files.tables import read_cells
from cartwheel.kernels.text.byte_lanes import MARGIN
from cartwheel.kernels.text.decimals import parse_rows
from tests.tables.test_tidy import TEXT, WITH_COMMAS, WITH_GAPS


@pytest.mark.parametrize("text", [TEXT, WITH_COMMAS, WITH_GAPS, TEXT.replace("\n", "\r\n") + "\r\n"], ids=range(4))
def test_a_large_tidy_file_needs_no_other_parser(save, monkeypatch, text):
    monkeypatch.setattr(tidy, "LARGE_BYTES", 1)
    monkeypatch.setattr(tidy, "_parsed", None)
    assert read_cells(save(text), ReadOptions()).table.shape == (60, 4)


def test_every_short_field_is_read_as_python_does_or_declined():
    cells = ["".join(cell) for length in range(1, 6) for cell in product("019.-e/:é", repeat=length)]
    cells += [f"{'98765432101'[:point]}.{'07060504030'[:rest]}" for point in range(11) for rest in range(11)]
    out, nothing = np.empty((1, 1)), (np.empty(0, np.uint8), np.zeros((0, 5), np.uint64))
    for cell in cells:
        text = np.frombuffer(b"7" * MARGIN + f"{cell}\n".encode() + b"7" * MARGIN, np.uint8)[MARGIN:-MARGIN]
        size, _ = parse_rows(text, (ord(","), ord(".")), np.ones(1, bool), large._powers_of_ten(), out, 0, *nothing)
        if size == 0:
            assert re.fullmatch(r"-?(0|[1-9]\d*)(\.\d*)?(e-?\d+)?", cell) and out.item() == float(cell), cell
        else:
            assert not re.fullmatch(r"-?(0|[1-9]\d*)(\.\d*)?", cell) or len(cell) > 20, cell
