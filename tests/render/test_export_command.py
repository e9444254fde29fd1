"""`cartwheel export`"""

import subprocess
import sys

import onnx
import pytest

import cartwheel as cw
from cartwheel.cli.main import run


@pytest.fixture(autouse=True)
def saved(trees, clusters, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trees["classification"].save("tree.json")
    clusters.save("clusters.json")


def test_text_goes_to_standard_output_as_python_gives_it(trees, clusters, capsys):
    tree = trees["classification"]
    for arguments, expected in {
        "tree.json": tree.rules() + "\n",
        "tree.json --format dot --max-leaves 4": tree.to_dot(4),
        "tree.json -f SQL --dialect sqlite --table t --keep id --probabilities": tree.to_sql(
            "sqlite", "t", keep="id", probabilities=True
        ),
        "clusters.json --format rules": f"{clusters.profile()}\n",
        "clusters.json --format sql": clusters.to_sql(),
    }.items():
        assert run(["export", *arguments.split()]) == 0
        assert capsys.readouterr().out == expected


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")])
def test_the_extension_chooses_the_picture(name, start, tmp_path):
    for arguments in (["tree.json", "--max-leaves", "2"], ["clusters.json"]):
        assert run(["export", *arguments, "-o", name]) == 0
        assert (tmp_path / name).read_bytes().startswith(start)


def test_onnx_is_what_python_gives(trees):
    assert run(["export", "tree.json", "-o", "tree.onnx"]) == 0
    assert onnx.load("tree.onnx") == trees["classification"].to_onnx()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("tree.json -o out.bin", "does not say which format"),
        ("tree.json --format jpeg", "--format must be one of"),
        ("tree.json --format sql -o out.png", "named as a file of png"),
        ("tree.json --format sql -o tree.json", "is an input"),
        ("tree.json --dialect sqlite -o out.png", "--dialect goes with --format sql"),
        ("tree.json --max-depth 2 -o out.sql", "holds the whole model"),
        ("tree.json --max-leaves 0 -o out.svg", "max_leaves must be"),
        ("tree.json -o nowhere/out.sql", "Cannot write"),
        ("clusters.json -o out.dot", "DOT is for trees"),
        ("clusters.json --max-depth 2", "--max-depth is for trees"),
        ("absent.json", "Cannot read"),
    ],
)
def test_a_mistake_names_its_cause_and_writes_nothing(arguments, cause, capsys, tmp_path):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run(["export", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_terminal_gets_no_binary(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert run(["export", "tree.json", "--format", "png"]) == 2
    assert "-o model.png" in capsys.readouterr().err


def test_kernel_k_means_has_no_query(training, capsys):
    cw.KernelKMeans(2, scale=True).fit(training[0][:60]).save("kernel.json")
    assert run(["export", "kernel.json", "--format", "sql"]) == 2
    assert "Kernel k-means has no SQL export" in capsys.readouterr().err


def test_sql_needs_no_heavy_library():
    script = "from cartwheel.cli.main import run, sys; run(['export', 'tree.json', '-o', 'a.sql']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "cartwheel.render.exports" in loaded
    assert not {"matplotlib", "onnx", "sklearn"} & set(loaded)
