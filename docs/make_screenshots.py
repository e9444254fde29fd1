"""Writes the pictures of the explorer and of a report. Needs Playwright, and Chromium on the PATH."""

import io
import shutil
import tempfile
import threading
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from cartwheel.explorer.server import Server

IMAGES = Path(__file__).parent / "images"


def settle(page):
    page.wait_for_timeout(300)
    page.wait_for_function("() => !document.querySelector('[aria-busy=true]')")
    page.mouse.move(0, 0)
    page.wait_for_timeout(300)


def save(page, name):
    settle(page)
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    small = picture.quantize(256, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
    small.save(IMAGES / f"{name}.png", optimize=True)


def opened(browser, server, example):
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.set_default_timeout(120_000)
    page.goto(server.address)
    page.click(f"#examples >> text={example}")
    settle(page)
    return page


def main():
    server = Server()
    (thread := threading.Thread(target=server.run, daemon=True)).start()
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = opened(browser, server, "penguins.csv")
        page.click("#take")
        with page.expect_download() as download:
            page.click("[value=report]")
        download.value.save_as(report := Path(folder, "report.html"))
        page.click("role=tab[name='Clusters']")
        settle(page)
        page.fill("#k-slider", "3")
        save(page, "explorer-clusters")
        page.set_viewport_size({"width": 1280, "height": 1100})
        page.goto(report.as_uri())
        page.click(".node.leaf >> nth=1")
        save(page, "report")

        page = opened(browser, server, "concrete.csv")
        page.fill("#size", "7")
        settle(page)
        page.click(".node.leaf >> nth=2")
        save(page, "explorer")
    server.stop()
    thread.join()


if __name__ == "__main__":
    main()
