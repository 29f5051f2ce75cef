"""Keep other web sites from driving the page or reading through it."""

from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse

HEADERS = {
    "X-Frame-Options": "SAMEORIGIN",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class OwnPageOnly:
    """Refuse a request under another host name (DNS rebinding) or from another origin, and forbid framing."""

    def __init__(self, app: Any) -> None:
        self.app = app

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        async def send_guarded(message: Any) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope["type"] == "lifespan" or self._allows(Headers(scope=scope), scope["method"]):
            await self.app(scope, receive, send_guarded)
        else:
            await PlainTextResponse("Open the address that sylvametry printed.", 403)(scope, receive, send)

    @staticmethod
    def _allows(headers: Headers, method: str) -> bool:
        """A browser names the origin of any request that changes something."""
        host = headers.get("host", "")
        origin = headers.get("origin")
        is_own = origin == f"http://{host}" or (origin is None and method in ("GET", "HEAD"))
        return is_own and host.partition(":")[0] in ("127.0.0.1", "localhost")
