import logging
import subprocess
import sys

from cartwheel.explorer.compiling import compiling_ahead, fit_one_of_each
from cartwheel.explorer.tabs import Tab
from cartwheel.progress import report_compiling


def test_every_kind_of_model_is_fitted(monkeypatch):
    answer, shown = Tab.answer, []
    monkeypatch.setattr(Tab, "answer", lambda *arguments: shown.append(answer(*arguments)))
    fit_one_of_each()
    assert {screen.get("kind", "clusters") for screen in shown} == {"model", "regression", "classification", "clusters"}


def test_one_process_starts_with_compilation_and_ends_with_the_explorer():
    with compiling_ahead() as started:
        logging.getLogger("cartwheel").warning("Compiling")
        assert not started
        report_compiling("once")
        [process] = started
        assert process.poll() is None
    report_compiling("once")
    assert process.poll() is not None and started == [process]


def test_a_panel_needs_no_figure_or_template():
    code = "import sys, cartwheel.explorer.tabs; print({'matplotlib.figure', 'jinja2'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
