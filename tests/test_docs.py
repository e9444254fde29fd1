"""The manual's examples run, print what it says, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from cartwheel.cli.main import app, run

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"(<!-- not run -->\s*)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_commands(script):
    """Only the lines that call cartwheel, without what they pipe to."""
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.split(line.split(" | ")[0], comments=True)
        if words[:1] == ["cartwheel"] and words[1] != "explore":
            assert run(words[1:]) == 0, line


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_examples(page, request, tmp_path, monkeypatch, capsys):
    text = page.read_text()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "src").symlink_to(ROOT / "src")
    if "book/" in text:
        (tmp_path / "book").symlink_to(request.getfixturevalue("shared") / "book")
    names, printed = {"__name__": "__main__"}, None
    for skipped, language, body in BLOCK.findall(text):
        if language == "text" and printed is not None and not skipped:
            for line in body.splitlines():
                assert line in printed or line.strip() == "…"
        printed = None
        if language in ("python", "sh") and not skipped:
            exec(body, names) if language == "python" else run_commands(body)
            printed = capsys.readouterr().out.splitlines()
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_reference_names_every_option():
    reference = "".join((ROOT / "docs" / name).read_text() for name in ("command-line.md", "files.md"))
    for command in app.commands.values():
        for parameter in command.params:
            if parameter.param_type_name == "option":
                assert any(re.search(rf"`{name}\b", reference) for name in parameter.opts), parameter.opts
