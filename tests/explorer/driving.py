"""The explorer's page, as a user works it."""

import re

_IS_SETTLED = "() => !document.querySelector('[aria-busy=true]') && document.querySelector('main > :not([hidden])')"


class Explorer:
    def __init__(self, page, address):
        self.page = page
        page.goto(address)
        self.settled()

    def settled(self):
        self.page.wait_for_function(_IS_SETTLED)
        return self

    def field(self, name):
        return self.page.locator(f'[name="{name}"]:visible')

    def type(self, name, text):
        with self.page.expect_request("**/job/*"):  # which follows a pause
            self.field(name).fill(str(text))
        return self.settled()

    def select(self, name, value):
        self.field(name).select_option(value)
        return self.settled()

    def pick(self, label):
        self.page.locator("label:visible", has_text=label).click()
        return self.settled()

    def click(self, selector):
        self.page.click(selector)
        return self.settled()

    def turn_to(self, tab):
        return self.click(f"role=tab[name='{tab}']")

    def example(self, name):
        return self.click(f"#examples >> text={name}")

    def upload(self, name, content):
        with self.page.expect_request("**/job/*"):
            self.page.set_input_files("#file", {"name": name, "mimeType": "text/csv", "buffer": content})
        return self.settled()

    def take(self, selector, folder):
        self.page.click("#take")
        with self.page.expect_download() as download:
            self.page.click(f"#take-menu {selector}")
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path

    def text(self, selector):
        return " ".join(self.page.inner_text(selector).split())

    def pixels(self, chart):
        return self.page.locator(f"#{chart} canvas").evaluate("canvas => canvas.toDataURL()")

    def mistake_beside(self, name):
        return self.text(f"#{self.field(name).get_attribute('aria-describedby')}")

    @property
    def leaves(self):
        return int(re.search(r": ([\d,]+) lea", self.text("#tree-title"))[1].replace(",", ""))

    @property
    def scores(self):
        """By model: the first measure on training and held-out rows, and then the second."""
        rows = self.page.locator("#scores tbody tr").all_inner_texts()
        return {name: figures for name, *figures in (row.split("\t") for row in rows)}
