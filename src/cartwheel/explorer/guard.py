"""Who may talk to the explorer: a page of its own origin that knows the token."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


class Guard:
    """Admits only requests whose path starts with the token. A cookie would go to this machine's other ports too."""

    def __init__(self, app: ASGIApp, port: int, token: str, ticket: str | None = None) -> None:
        self._app, self._token, self._ticket = app, token, ticket
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        else:
            answer = self._intercepted(scope) or self._app
            await answer({**scope, "root_path": f"/{self._token}"}, receive, send_guarded)

    def _intercepted(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if host not in self._hosts:
            return PlainTextResponse("The explorer answers only at the address that it printed.", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("The explorer answers only its own page.", 403)
        first, slash, _ = scope["path"].removeprefix("/").partition("/")
        if self._ticket and secrets.compare_digest(first.encode(), self._ticket.encode()):
            self._ticket = None
        elif not secrets.compare_digest(first.encode(), self._token.encode()):
            return PlainTextResponse("Open the whole address that `cartwheel explore` printed, with its token.", 403)
        elif slash:
            return None
        return RedirectResponse(f"/{self._token}/")
