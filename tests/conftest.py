import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data, which lies beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the data in ../shared/data")
    return folder


@pytest.fixture
def book(shared):
    """Reads a file of chapter 9 of Harrington's Machine Learning in Action, as X and y."""

    def read(name):
        table = np.loadtxt(shared / "book" / f"{name}.txt")
        return table[:, :-1], table[:, -1]

    return read


@pytest.fixture(scope="session")
def examples():
    return ROOT / "src" / "cartwheel" / "examples"


@pytest.fixture
def cartwheel(capsys, tmp_path, monkeypatch):
    """Runs a command in this process and an empty folder, and returns its exit code, output and notes."""
    from cartwheel.cli.main import run

    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (run([str(argument) for argument in arguments]), *capsys.readouterr())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skips: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("needs Chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A page of laptop size. The test fails if a script does, or if anything is asked of another host."""
    context = browser.new_context(viewport={"width": 1366, "height": 768}, reduced_motion="reduce")
    context.set_default_timeout(120_000)  # the first fit compiles kernels
    faults, local = [], ("file:", "data:", "blob:", "http://127.0.0.1:")
    context.on("weberror", lambda error: faults.append(str(error.error)))
    context.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    context.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield context.new_page()
    context.close()
    assert not faults
