"""What the server refuses. Every request goes to a server that the test started."""

import http.client
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import pytest

from cartwheel.cli.main import run
from cartwheel.explorer import sources
from cartwheel.explorer.server import Server
from tests.explorer.driving import Explorer


def ask(address, path="", body=None, **headers):
    """A path that starts with a slash goes without the token."""
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.hostname, parts.port)
    connection.request("GET" if body is None else "POST", path if path[:1] == "/" else parts.path + path, body, headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def job(address, name, **form):
    return json.loads(ask(address, f"job/{name}", json.dumps(form))[1].splitlines()[-1])


def test_every_path_needs_the_token(server, serve):
    assert ask(server.address)[0] == 200
    others_token = urlsplit(serve().address).path
    for path in ("/", "/main.js", "/opening", "/view/tree.js", others_token, "/%C3%A9/"):
        assert ask(server.address, path)[0] == 403
    assert ask(server.address, "/upload", b"a,b")[0] == ask(server.address, "/job/data", b"{}")[0] == 403


def test_other_hosts_and_origins_are_refused(server):
    own = f"localhost:{server.port}"
    assert ask(server.address, "job/data", b"{}", Host=own, Origin=f"http://{own}")[0] == 200
    for host in (f"other.test:{server.port}", "localhost", f"localhost.other.test:{server.port}"):
        assert ask(server.address, Host=host)[0] == 403
    for origin in ("http://other.test", "null", f"http://127.0.0.1:{server.port + 1}"):
        assert ask(server.address, "job/data", b"{}", Origin=origin)[0] == 403


def test_a_browser_is_refused_without_the_token(browser, server):
    page = browser.new_page()
    assert page.goto(f"http://127.0.0.1:{server.port}/").status == 403
    assert "with its token" in page.inner_text("body")
    page.close()


def test_only_the_first_file_and_uploads_are_read(serve, tmp_path):
    for name in ("given.csv", "other.csv"):
        (tmp_path / name).write_text("a,b\n1,2\n3,4\n")
    address = serve(tmp_path / "given.csv").address
    assert job(address, "data", table={"source": "start"})["result"]["table"]["names"] == ["a", "b"]
    for source in (str(tmp_path / "other.csv"), "other.csv", "../other.csv"):
        assert "does not have that file" in job(address, "data", table={"source": source})["error"]["message"]
    assert ask(address, "../app.py")[0] == ask(address, "view/%2e%2e/page.py")[0] == 404
    source = json.loads(ask(address, f"upload?name={tmp_path / 'other.csv'}", b"c,d\n5,6\n")[1])["source"]
    assert job(address, "data", table={"source": source})["result"]["table"]["names"] == ["c", "d"]
    assert (tmp_path / "other.csv").read_text() == "a,b\n1,2\n3,4\n"


def test_an_upload_is_capped(page, server, monkeypatch):
    monkeypatch.setattr(sources, "MOST_UPLOAD_BYTES", 1_000)
    for body in (b"1" * 1_001, iter([b"1" * 600] * 2)):  # with its length given, and without
        assert ask(server.address, "upload", body) == (413, sources.upload_limit())
    explorer = Explorer(page, server.address)
    page.set_input_files("#file", {"name": "big.csv", "mimeType": "text/csv", "buffer": b"1" * 1_001})
    assert "may be up to 0.001 MB, and this file is larger" in explorer.text("#alert")


@pytest.mark.parametrize("value", [[], {}, [[1]], -1, 1e300, True, "\0"])
def test_a_malformed_request_is_a_mistake_and_no_fault(server, value):
    table = {"source": "penguins.csv"}
    for field in ("kind", "depth", "leaves", "collapsed", "opened", "row", "edits", "across", "table"):
        assert "A fault" not in str(job(server.address, "tree", **{"table": table, field: value}).get("error"))
    for field in ("encoding", "separator", "sheet", "skip_line", "drop", "target", "text"):
        assert "A fault" not in str(job(server.address, "data", table=table | {field: value}).get("error"))
    assert ask(server.address, "job/tree", b"{")[0] == 400


def test_the_browser_gets_an_address_that_works_once(monkeypatch):
    monkeypatch.setattr("webbrowser.open", (opened := queue.Queue()).put)
    server = Server()
    threading.Thread(target=server.run, args=[True], daemon=True).start()
    ticket = opened.get(timeout=120)
    assert server.address not in ticket
    assert [ask(ticket)[0], ask(ticket)[0]] == [307, 403]
    server.stop()


def test_the_command_prints_its_address_and_leaves_no_upload_behind(tmp_path):
    command = [sys.executable, "-m", "cartwheel", "explore", "--no-browser"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as process:
        try:
            address = process.stdout.readline().strip()
            assert urlsplit(address).hostname == "127.0.0.1"
            ask(address, "upload?name=mine.csv", b"a,b\n")
            assert list(tmp_path.rglob("mine.csv"))
        finally:
            process.send_signal(signal.SIGINT)
    assert (process.returncode, list(tmp_path.rglob("mine.csv"))) == (130, [])


def test_the_command_names_what_stops_it(server, tmp_path, capsys):
    assert server._socket.getsockname()[0] == "127.0.0.1"
    assert run(["explore", "--port", str(server.port)]) == run(["explore", str(tmp_path / "absent.csv")]) == 2
    taken, absent = capsys.readouterr().err.splitlines()
    assert f"Cannot listen on port {server.port}" in taken
    assert "there is no such file" in absent
