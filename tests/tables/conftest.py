import pytest

from cartwheel import read_table
from cartwheel.cli.main import run


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    """The columns of a file with this content, as lists."""
    return lambda content, **options: read_table(save(content), **options).to_dict(as_series=False)


@pytest.fixture
def workbook(tmp_path):
    def workbook(sheets, corner=(0, 0), hidden=()):
        import xlsxwriter

        path = tmp_path / "book.xlsx"
        settings = {"default_date_format": "yyyy-mm-dd", "strings_to_formulas": False}
        with xlsxwriter.Workbook(path, settings) as book:
            for name, rows in (sheets if isinstance(sheets, dict) else {"Data": sheets}).items():
                sheet = book.add_worksheet(name)
                for place, row in enumerate(rows):
                    sheet.write_row(corner[0] + place, corner[1], row)
                if name in hidden:
                    sheet.hide()
        return path

    return workbook


@pytest.fixture
def cartwheel(capfd):
    """Run a command, and give its exit code, standard output and standard error."""

    def cartwheel(*arguments):
        capfd.readouterr()
        return run(list(map(str, arguments))), *capfd.readouterr()

    return cartwheel
