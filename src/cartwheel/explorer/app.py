"""The explorer's routes."""

import json
import mimetypes
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from cartwheel.errors import CartwheelError
from cartwheel.explorer import sources
from cartwheel.explorer.data_panel import start_form
from cartwheel.explorer.forms import Form
from cartwheel.explorer.jobs import streamed
from cartwheel.explorer.tabs import Tab
from cartwheel.explorer.takeaway import OnScreen, take_away
from cartwheel.render.report import page

_MOST_TABS = 6  # that keep their fits
_MOST_FORM_BYTES = 4_000_000


class _Routes:
    def __init__(self, start: sources.Start | None) -> None:
        self._start, self._sources = start, sources.Sources(start)
        self._tab = lru_cache(_MOST_TABS)(lambda _: Tab(self._sources))
        self._downloads: dict[str, Path] = {}
        self._jobs: dict[str, Callable[[Tab, Form], Any]] = {
            "data": Tab.data,
            "tree": lambda tab, form: tab.tree(form).screen(form),
            "clusters": lambda tab, form: tab.clusters(form).screen(form),
            "take-clusters": lambda tab, form: self._offer(tab.clusters(form), form),
            "take-tree": lambda tab, form: self._offer(tab.tree(form), form),
        }

    async def opening(self, _: Request) -> Response:
        limit = {"bytes": sources.MOST_UPLOAD_BYTES, "message": sources.upload_limit()}
        return JSONResponse(
            {"table": self._start and start_form(self._start), "examples": sources.EXAMPLES, "limit": limit}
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
        if (work := self._jobs.get(request.path_params["name"])) is None:
            raise HTTPException(404)
        if int(request.headers.get("content-length", _MOST_FORM_BYTES + 1)) > _MOST_FORM_BYTES:
            raise HTTPException(413)
        try:
            form = Form(json.loads(await request.body()))
        except (ValueError, RecursionError, ClientDisconnect):
            raise HTTPException(400, "The request is not JSON.") from None
        tab = self._tab(form.text("tab"))
        return streamed(request, lambda: work(tab, form))

    async def download(self, request: Request) -> Response:
        if (path := self._downloads.pop(request.path_params["name"], None)) is None:
            raise HTTPException(404)
        return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, path.parent))

    def _offer(self, shown: OnScreen, form: Form) -> dict[str, str]:
        path = take_away(shown, form, self._sources.new_path)
        self._downloads[path.parent.name] = path
        return {"address": f"download/{path.parent.name}"}

    @asynccontextmanager
    async def lifespan(self, _: Starlette) -> AsyncIterator[None]:
        try:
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
            Mount("/view", StaticFiles(directory=page.STATIC)),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ],
        lifespan=routes.lifespan,
    )
