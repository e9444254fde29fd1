import logging
import subprocess
import sys

from cartwheel.explorer.compiling import compiling_ahead, fit_one_of_each
from cartwheel.explorer.tabs import Tab


def test_every_kind_of_model_is_fitted(monkeypatch):
    answer, shown = Tab.answer, []
    monkeypatch.setattr(Tab, "answer", lambda *arguments: shown.append(answer(*arguments)))
    fit_one_of_each()
    assert {screen.get("kind", "clusters") for screen in shown} == {"model", "regression", "classification", "clusters"}


def test_one_process_starts_with_compilation_and_ends_with_the_explorer():
    logger = logging.getLogger("cartwheel")
    with compiling_ahead():
        helper = logger.handlers[-1]
        assert helper.process is None
        logger.warning("Compiling")
        process = helper.process
        logger.warning("Compiling")
        assert helper.process is process and process.poll() is None
    assert process.poll() is not None and helper not in logger.handlers


def test_a_panel_needs_no_figure_or_template():
    code = "import sys, cartwheel.explorer.tabs; print({'matplotlib.figure', 'jinja2'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
