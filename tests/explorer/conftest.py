import threading

import pytest

from cartwheel import progress
from cartwheel.explorer.server import Server
from cartwheel.explorer.sources import Start
from cartwheel.workflows.trees import Experiment
from tests.explorer.driving import Explorer


@pytest.fixture(scope="session")
def serve():
    running = []

    def start(file=None, **choices):
        server = Server(file and Start(str(file), **choices))
        running.append((server, thread := threading.Thread(target=server.run, daemon=True)))
        thread.start()
        return server

    yield start
    for server, _ in running:
        server.stop()
    for _, thread in running:
        thread.join()


@pytest.fixture(scope="session")
def server(serve):
    return serve()


@pytest.fixture
def explorer(page, server):
    return Explorer(page, server.address)


@pytest.fixture
def concrete(explorer):
    return explorer.example("concrete.csv").pick("Regression")


class Gate:
    """Holds back the fit of a tree of depth 2."""

    def __init__(self):
        self.reached, self.opened, self.left = threading.Event(), threading.Event(), threading.Event()

    def wait(self):
        self.reached.set()
        try:
            with progress.stage("Waiting"):
                while not self.opened.wait(0.01):
                    progress.report(0.4)
        finally:
            self.left.set()


@pytest.fixture
def gate(monkeypatch):
    gate, run = Gate(), Experiment.run

    def slow_run(experiment, settings):
        result = run(experiment, settings)
        if settings.max_depth == 2:
            gate.wait()
        return result

    monkeypatch.setattr(Experiment, "run", slow_run)
    yield gate
    gate.opened.set()
