"""Listening on loopback. The address is known before the slow imports start."""

import secrets
import signal
import socket
import threading
import webbrowser

from cartwheel.errors import CartwheelError, require_integer
from cartwheel.explorer.sources import Start

_LOOPBACK = "127.0.0.1"


class Server:
    def __init__(self, start: Start | None = None, port: int = 0) -> None:
        require_integer("--port", port, 0, 65_535)
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            cause = (error.strerror or "").partition(" (")[0]
            raise CartwheelError(
                f"Cannot listen on port {port}: {cause}. Leave out --port to take a free one."
            ) from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
        self._start, self._token = start, secrets.token_urlsafe(24)
        self.port: int = self._socket.getsockname()[1]
        self.address = f"http://{_LOOPBACK}:{self.port}/{self._token}/"
        self._is_stopped = threading.Event()

    def run(self, opens_browser: bool = False) -> None:
        """Serve until interrupted, or until `stop` is called."""
        # Other users can read a browser's command line, so it gets an address that works only once.
        ticket = secrets.token_urlsafe(24) if opens_browser else None
        if ticket:
            threading.Thread(
                target=webbrowser.open, args=[f"http://{_LOOPBACK}:{self.port}/{ticket}"], daemon=True
            ).start()

        import uvicorn

        from cartwheel.explorer.app import application
        from cartwheel.explorer.guard import Guard

        async def check() -> None:
            server.should_exit |= self._is_stopped.is_set()

        app = Guard(application(self._start), self.port, self._token, ticket)
        config = uvicorn.Config(
            app,
            ws="none",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            callback_notify=check,
            timeout_notify=0,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        if hasattr(signal, "SIGHUP") and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGHUP, lambda *_: self.stop())  # a closed terminal leaves no uploads behind
        server.run([self._socket])

    def stop(self) -> None:
        self._is_stopped.set()
