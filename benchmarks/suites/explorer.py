"""The explorer, from a control to the redrawn page, in headless Chromium on the same cores as the server."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

from benchmarks.measure import SHARED, Figure
from benchmarks.table_files import ODD_SHAPES, SIZES, csv_file

SINE, DIAMONDS = SHARED / "book" / "sine.txt", SHARED / "regression" / "diamonds.csv"

# Works a control as a user would, and waits for the frame after the one in which the answer was drawn.
_TIMED = """async ([selector, value]) => {
  const control = document.querySelector(selector);
  const panel = control.closest(".panel");
  const drawn = new Promise((done) => new MutationObserver((_, observer) => {
    if (panel.ariaBusy === "false") observer.disconnect() ?? requestAnimationFrame(() => requestAnimationFrame(done));
  }).observe(panel, { attributeFilter: ["aria-busy"] }));
  const start = performance.now();
  if (value === null) control.click();
  else {
    control.value = control.type === "range" ? Math.round(value * control.max) : value;
    const inputType = control.type === "range" ? "" : "insertText";
    control.dispatchEvent(new InputEvent("input", { bubbles: true, inputType }));
  }
  await drawn;
  if (document.querySelector(".mistake, #alert:not([hidden])")) throw new Error("The explorer refused the value.");
  return (performance.now() - start) / 1000;
}"""
_ALONG_THE_SLIDER = [0.1, 0.9, 0.3, 1.0, 0.5, 0.2, 0.7, 0.4, 0.8, 0.6]


@contextmanager
def explorer(file, **environment):
    """A page with the first tree drawn, and the time that took from the start of the command."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(300_000)
        command, start = [sys.executable, "-m", "cartwheel", "explore", file, "--no-browser"], time.perf_counter()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, text=True, env=os.environ | environment, **pipes) as server:
            try:
                page.goto(server.stdout.readline().strip())
                page.wait_for_selector(".node")
                yield page, time.perf_counter() - start
            finally:
                server.terminate()


def kind(name):
    return f"[name=kind][value={name}]", None


def redraws(page, work, moves):
    """No move repeats the one before last, which the server would still have in memory."""
    times = [page.evaluate(_TIMED, move) for move in moves]
    return Figure(work, statistics.median(times), note=f"median of {len(times)}; slowest {1000 * max(times):.0f} ms")


def trees(page, name, tol_ns):
    for tree_kind in ("model", "regression"):
        if not page.is_checked(kind(tree_kind)[0]):
            yield Figure(f"{name}: the first switch to a {tree_kind} tree", page.evaluate(_TIMED, kind(tree_kind)))
        yield redraws(page, f"{name}, {tree_kind} tree: pruning slider", [("#size", at) for at in _ALONG_THE_SLIDER])
        yield redraws(page, f"{name}, {tree_kind} tree: refit after typing tolN", [("[name=tol_n]", n) for n in tol_ns])
        page.evaluate(_TIMED, ("[name=tol_n]", ""))


def case_sine():
    with explorer(SINE) as (page, seconds):
        yield Figure("sine.txt: from the command to the first tree", seconds, note="kernels already compiled")
        yield from trees(page, "sine.txt", range(3, 13))
        page.evaluate(_TIMED, kind("model"))
        yield Figure(
            "sine.txt: the first switch to the classic algorithm", page.evaluate(_TIMED, ("[name=classic]", None))
        )
        yield redraws(
            page,
            "sine.txt, classic model tree: refit after typing tolS",
            [("[name=tol_s]", s / 10) for s in range(1, 9)],
        )
        page.click("role=tab[name='Clusters']")
        page.wait_for_selector(".profile")
        yield redraws(page, "sine.txt: k slider", [("#k-slider", at) for at in _ALONG_THE_SLIDER])


def case_diamonds():
    with explorer(DIAMONDS) as (page, seconds):
        yield Figure("diamonds.csv: from the command to the first tree", seconds, note="kernels already compiled")
        yield from trees(page, "diamonds.csv", (5, 10, 20))


def generated(name, file, moves):
    with explorer(file) as (page, seconds):
        yield Figure(f"{name}: from the command to the first tree", seconds)
        yield redraws(page, f"{name}: pruning slider", [("#size", at) for at in _ALONG_THE_SLIDER])
        yield redraws(page, f"{name}: refit after typing tolN", [("[name=tol_n]", n) for n in (10, 20, 30)[:moves]])
        start = time.perf_counter()
        page.click("role=tab[name='Clusters']")
        page.wait_for_selector(".profile")
        yield Figure(f"{name}: the first clustering, which chooses k", time.perf_counter() - start)
        yield redraws(page, f"{name}: k slider", [("#k-slider", at) for at in (0.7, 0.4, 0.9)[:moves]])


def case_sizes():
    for rows in SIZES:
        yield from generated(f"{rows:,} rows", csv_file(rows), 3 if rows < SIZES[-1] else 1)


def case_odd_shapes():
    for name, shape in ODD_SHAPES.items():
        yield from generated(name, csv_file(**shape), 3)


def case_first_run(reading_seconds=10):
    with tempfile.TemporaryDirectory() as cache, explorer(SINE, NUMBA_CACHE_DIR=cache) as (page, seconds):
        yield Figure("sine.txt: from the command to the first tree, on a new install", seconds, note="with compilation")
        time.sleep(reading_seconds)
        note = f"{reading_seconds} s after the first tree"
        for name, move in (
            ("the classic algorithm", ("[name=classic]", None)),
            ("a regression tree", kind("regression")),
        ):
            yield Figure(
                f"sine.txt: the first switch to {name}, on a new install", page.evaluate(_TIMED, move), note=note
            )
