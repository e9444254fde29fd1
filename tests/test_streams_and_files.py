"""Writing goes well, or stops cleanly, under signals, full disks, terminals and the habits of Windows."""

import errno
import io
import locale
import os
import signal
import stat
import subprocess
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest

import cartwheel as cw
from cartwheel.files.atomic import new_folder, replacing, write_text
from cartwheel.files.memory import free_bytes

ESCAPE = "\x1b[2J"
TABLE = pl.DataFrame({"x": np.arange(60.0) % 7, "城市": ["北京", f"a{ESCAPE}"] * 30, "y": [0.5, 9.5] * 30})
COMMAND = [sys.executable, "-m", "cartwheel"]
PRINTING = [
    "fit in.csv --kind regression",
    "predict model.json in.csv",
    "predict model.json in.csv --json",
    "prune model.json --leaves 2",
    "cluster in.csv -k 2",
    "cluster in.csv -k 2 --assignments -",
    "export model.json --format sql",
    "export model.json",
    "--help",
]
needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


@pytest.fixture(scope="module")
def tree():
    return cw.RegressionTree().fit(TABLE.drop("y"), TABLE["y"])


@pytest.fixture(autouse=True)
def files(tree, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("in.csv")
    tree.save("model.json")


def new_files():
    return sorted(set(os.listdir()) - {"in.csv", "model.json"})


class Device(io.BytesIO):
    def __init__(self, error=0, is_terminal=False):
        self.error, self.is_terminal = error, is_terminal

    def write(self, content):
        if self.error and content:
            raise OSError(self.error, os.strerror(self.error))
        return super().write(content)

    def isatty(self):
        return self.is_terminal


def run_on(device, cartwheel, command):
    """The exit code, what the device received, and the notes."""
    with redirect_stdout(io.TextIOWrapper(device, "utf-8")):
        code, _, notes = cartwheel(*command.split())
        device.error = 0
        return code, device.getvalue().decode(), notes


@pytest.mark.parametrize(
    "command",
    [
        "fit - -o in.csv",
        "fit - --report in.csv",
        "fit model.json --test - -o in.csv",
        "prune model.json - -o in.csv",
        "predict model.json - -o in.csv",
        "cluster - -o in.csv",
        "cluster - --assignments in.csv",
        "cluster - --report in.csv",
        "fit . --report in.csv",
        "fit in.csv -o ~/in.csv",
        "fit ~/in.csv --report in.csv",
    ],
)
def test_an_input_is_not_overwritten_under_another_name(cartwheel, monkeypatch, command):
    monkeypatch.setenv("HOME", os.getcwd())
    with open("in.csv") as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        code, _, notes = cartwheel(*command.split())
    assert code == 2 and "Choose another" in notes
    assert pl.read_csv("in.csv").equals(TABLE)


def test_predictions_are_not_appended_to_the_file_being_read(cartwheel):
    with open("in.csv", "a") as stream, redirect_stdout(stream):
        code, _, notes = cartwheel("predict", "model.json", "in.csv")
    assert code == 2 and "is an input" in notes


@pytest.mark.parametrize("command", PRINTING)
def test_a_full_disk_is_named_and_a_closed_pipe_is_quiet(cartwheel, command):
    code, _, notes = run_on(Device(errno.ENOSPC), cartwheel, command)
    assert code == 2 and "Cannot write to standard output: No space left on device" in notes
    for closed_pipe in (errno.EPIPE, errno.EINVAL):  # the second is Windows'
        code, _, notes = run_on(Device(closed_pipe), cartwheel, command)
        assert code == 141 and "Error" not in notes


@needs_full_device
def test_the_process_ends_with_one_line_on_a_full_disk():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COMMAND, "--version"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "Error: Cannot write to standard output: No space left on device.\n")


@needs_full_device
def test_a_full_device_is_named_as_an_output(cartwheel):
    code, _, notes = cartwheel("export", "model.json", "-f", "sql", "-o", "/dev/full")
    assert code == 2 and "Cannot write /dev/full: No space" in notes


@needs_full_device
@pytest.mark.parametrize("redirection", ["2>/dev/full", ">&- 2>&-"])
def test_a_file_is_written_though_notes_cannot_be(redirection):
    done = subprocess.run(["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, "export", "model.json", "-o", "q.sql"])
    assert done.returncode == 0 and new_files() == ["q.sql"]


@pytest.mark.parametrize("command", [*PRINTING, "export model.json --format dot"])
def test_a_terminal_gets_no_control_characters(cartwheel, command):
    code, shown, notes = run_on(Device(is_terminal=True), cartwheel, command)
    assert code == 0 and shown and "\x1b" not in shown + notes


def test_sql_in_a_pipe_is_exact(cartwheel, tree):
    assert run_on(Device(), cartwheel, "export model.json --format sql")[1] == tree.to_sql()


@pytest.mark.parametrize(("writer", "number"), [("replacing", signal.SIGTERM), ("new_folder", signal.SIGHUP)])
def test_termination_leaves_no_draft(writer, number):
    code = f"""
import signal
from cartwheel.files.atomic import {writer}
with {writer}("out"):
    signal.raise_signal({number})
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert (done.returncode, done.stderr, new_files()) == (-number, b"", [])


def test_a_command_that_is_terminated_while_writing_leaves_no_draft():
    command = [*COMMAND, "predict", "model.json", "-", "-o", "out.parquet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        while len(new_files()) < 2 and process.poll() is None:  # the draft, and the folder of its parts
            time.sleep(0.02)
        process.terminate()
        assert (process.wait(), new_files()) == (-signal.SIGTERM, [])


def test_a_programs_own_signal_handler_is_kept():
    received = []
    before = signal.signal(signal.SIGTERM, lambda *_: received.append(True))
    try:
        with replacing("out"):
            signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert received and new_files() == ["out"]


@pytest.fixture
def windows_files(monkeypatch):
    """Nothing is renamed onto a folder, and a read-only file is neither replaced nor deleted."""

    def guarded(function):
        def call(*paths, **options):
            target = Path(paths[-1])
            if target.is_dir() or (target.exists() and not target.stat().st_mode & stat.S_IWUSR):
                raise PermissionError(errno.EACCES, "Access is denied")
            return function(*paths, **options)

        return call

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))


def test_an_empty_folder_is_filled(windows_files):
    os.mkdir("out")
    with new_folder("out") as draft:
        (draft / "part.csv").touch()
    assert new_files() == ["out"] and os.listdir("out") == ["part.csv"]


def test_a_folder_or_a_read_only_file_is_not_replaced(windows_files):
    os.mkdir("out")
    os.chmod("in.csv", stat.S_IRUSR)
    for path, cause in (("out", "it is a folder"), ("in.csv", "denied")):
        with pytest.raises(cw.CartwheelError, match=cause):
            write_text(path, "text")
    assert new_files() == ["out"]


def test_a_tilde_is_the_home_folder(cartwheel, monkeypatch, tree):
    (home := Path("home").resolve()).mkdir()
    monkeypatch.setenv("HOME", str(home))
    tree.save("~/m.json")
    assert cw.load("~/m.json").rules() == tree.rules()
    for command in ("predict ~/m.json in.csv -o ~/p.parquet", "export ~/m.json -o ~/q.sql"):
        assert cartwheel(*command.split())[0] == 0
    with new_folder("~/parts"):
        pass
    assert sorted(os.listdir(home)) == ["m.json", "p.parquet", "parts", "q.sql"] and new_files() == ["home"]


def printed(value, encoding):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding)) as stream:
        print(value, flush=True)
        return stream.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_models_print_in_any_encoding(tree, encoding):
    clusters = cw.KMeans(2).fit(TABLE)
    for value in (tree, tree.rules(), clusters, clusters.profile(), clusters.profile()[0]):
        assert r"\u57ce\u5e02" in printed(value, encoding)
    assert "-> 9.5" in printed(tree, encoding)
    assert "silhouette" in printed(cw.choose_k(TABLE, 3), encoding)


def test_text_keeps_what_the_encoding_has(tree):
    assert "└─ 城市" in tree.rules() and printed(tree, "utf-8") == printed(tree, "gbk") == tree.rules() + "\n"


def test_a_tree_prints_to_a_file_in_the_systems_encoding(monkeypatch):
    monkeypatch.setattr(locale, "getpreferredencoding", lambda _=True: "cp1252")
    tree = cw.RegressionTree().fit(TABLE.select(é="y"), TABLE["y"])
    with open("rules.txt", "w", encoding="cp1252") as file:
        print(tree, file=file)
    assert "`- é > 5" in Path("rules.txt").read_text("cp1252")


def test_a_command_writes_utf8_whatever_the_streams_encoding(tree):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert subprocess.check_output([*COMMAND, "export", "model.json"], env=environment).decode() == tree.rules() + "\n"


def test_memory_has_a_limit_without_the_files_and_calls_of_linux(monkeypatch):
    def absent(path):
        raise FileNotFoundError(path)

    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setitem(sys.modules, "resource", None)
    monkeypatch.delattr(os, "sysconf")
    monkeypatch.setattr(Path, "read_bytes", absent)
    assert free_bytes() == psutil.virtual_memory().total
