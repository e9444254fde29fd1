"""Work on a thread, answered as lines of JSON: progress, then a result or an error.

A page cancels the work by hanging up, so there is nothing to look up, and no tab can touch another's work.
"""

import asyncio
import json
import logging
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from typing import Any

from starlette.requests import Request
from starlette.responses import StreamingResponse

from cartwheel import progress
from cartwheel.errors import CartwheelError
from cartwheel.explorer.forms import mistake
from cartwheel.notes import Note

_REPORT_SECONDS = 0.1


class _Cancelled(BaseException):
    pass


class _Job:
    """Work on a thread, with its progress, and an `aside` if it has to compile."""

    def __init__(self, work: Callable[[], Any]) -> None:
        self.aside = ""
        self.label, self.share, self.is_cancelled = "", 0.0, False
        self.last_line: Future[str] = Future()
        threading.Thread(target=self._run, args=[work], name="explorer job", daemon=True).start()

    def _note(self, note: Note) -> None:
        self.aside = note.fact

    def _listen(self, label: str, share: float) -> None:
        if self.is_cancelled:
            raise _Cancelled
        self.label, self.share = label or self.label, max(share, self.share)

    def _run(self, work: Callable[[], Any]) -> None:
        try:
            with progress.listening(self._listen), progress.on_compiling(self._note):
                line = _line(result=work())
        except _Cancelled:
            line = ""
        except CartwheelError as error:
            line = _line(error=mistake(error))
        except MemoryError:
            line = _line(error={"message": "This does not fit in memory."})
        except BaseException as error:  # a panic in polars is no Exception
            logging.getLogger("uvicorn.error").exception("A fault in Cartwheel")
            line = _line(error={"message": f"A fault in Cartwheel ({type(error).__name__}). The terminal has details."})
        self.last_line.set_result(line)


def streamed(request: Request, work: Callable[[], Any]) -> StreamingResponse:
    async def lines() -> AsyncIterator[str]:
        job = _Job(work)
        try:
            finished = asyncio.wrap_future(job.last_line)
            while not (await asyncio.wait([finished], timeout=_REPORT_SECONDS))[0]:
                if await request.is_disconnected():
                    return
                yield _line(progress={"label": job.label, "share": job.share, "aside": job.aside})
            yield finished.result()
        finally:
            job.is_cancelled = True

    return StreamingResponse(lines(), media_type="application/x-ndjson")


def _line(**message: Any) -> str:
    return json.dumps(message, allow_nan=False, separators=(",", ":")) + "\n"
