"""The explorer's routes."""

import json
import mimetypes
import shutil
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from cartwheel.errors import CartwheelError
from cartwheel.explorer import sources
from cartwheel.explorer.compiling import compiling_ahead
from cartwheel.explorer.forms import Form
from cartwheel.explorer.jobs import streamed

if TYPE_CHECKING:
    from cartwheel.explorer.tabs import Tab

_PACKAGE = Path(__file__).parents[1]
_JOBS = ("data", "tree", "clusters", "take-tree", "take-clusters")
_MOST_TABS = 6  # that keep their fits
_MOST_FORM_BYTES = 4_000_000


class _Routes:
    def __init__(self, start: sources.Start | None) -> None:
        self._start, self._sources = start, sources.Sources(start)
        self._tab = lru_cache(_MOST_TABS)(self._new_tab)
        self._downloads: dict[str, Path] = {}

    async def opening(self, _: Request) -> Response:
        limit = {"bytes": sources.MOST_UPLOAD_BYTES, "message": sources.upload_limit()}
        return JSONResponse(
            {"table": self._start and self._start.as_fields(), "examples": sources.EXAMPLES, "limit": limit}
        )

    async def upload(self, request: Request) -> Response:
        name, size = request.query_params.get("name", ""), int(request.headers.get("content-length", 0))
        try:
            return JSONResponse({"source": await self._sources.receive(name, size, request.stream())})
        except CartwheelError as error:
            return PlainTextResponse(str(error), 413 if isinstance(error, sources.TooLargeError) else 507)
        except ClientDisconnect:
            return Response(status_code=400)

    async def job(self, request: Request) -> Response:
        if (name := request.path_params["name"]) not in _JOBS:
            raise HTTPException(404)
        if int(request.headers.get("content-length", _MOST_FORM_BYTES + 1)) > _MOST_FORM_BYTES:
            raise HTTPException(413)
        try:
            form = Form(json.loads(await request.body()))
        except (ValueError, RecursionError, ClientDisconnect):
            raise HTTPException(400, "The request is not JSON.") from None
        return streamed(request, lambda: self._work(name, form))

    async def download(self, request: Request) -> Response:
        if (path := self._downloads.pop(request.path_params["name"], None)) is None:
            raise HTTPException(404)
        return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, path.parent))

    def _new_tab(self, _: str | None) -> "Tab":
        from cartwheel.explorer.tabs import Tab

        return Tab(self._sources)

    def _work(self, job: str, form: Form) -> dict[str, Any]:
        tab = self._tab(form.text("tab"))
        if not job.startswith("take-"):
            return tab.answer(job, form)
        path = tab.take_away(job.removeprefix("take-"), form)
        self._downloads[path.parent.name] = path
        return {"address": f"download/{path.parent.name}"}

    @asynccontextmanager
    async def lifespan(self, _: Starlette) -> AsyncIterator[None]:
        # The slow imports go on while the browser loads the page.
        threading.Thread(target=import_module, args=["cartwheel.explorer.tabs"], daemon=True).start()
        try:
            with compiling_ahead():
                yield
        finally:
            self._sources.close()


def application(start: sources.Start | None) -> Starlette:
    mimetypes.add_type("text/javascript", ".js")  # Windows may have it as plain text, which browsers will not import
    routes = _Routes(start)
    return Starlette(
        routes=[
            Route("/opening", routes.opening),
            Route("/upload", routes.upload, methods=["POST"]),
            Route("/job/{name}", routes.job, methods=["POST"]),
            Route("/download/{name}", routes.download),
            Mount("/view", StaticFiles(directory=_PACKAGE / "render" / "report" / "static")),
            Mount("/", StaticFiles(directory=_PACKAGE / "explorer" / "static", html=True)),
        ],
        lifespan=routes.lifespan,
    )
