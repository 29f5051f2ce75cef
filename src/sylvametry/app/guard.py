"""Keep other web sites from driving the page or reading through it."""

from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse


class OwnPageOnly:
    """Refuse a request under another host name (DNS rebinding) or from another origin, and forbid framing."""

    def __init__(self, app: Any) -> None:
        self.app = app

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        async def send_guarded(message: Any) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    {"X-Frame-Options": "SAMEORIGIN", "Cross-Origin-Resource-Policy": "same-origin"}
                )
            await send(message)

        if scope["type"] == "lifespan" or self._allows(Headers(scope=scope), scope["type"] == "websocket"):
            await self.app(scope, receive, send_guarded)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse("Open the address that sylvametry printed.", 403)(scope, receive, send)

    @staticmethod
    def _allows(headers: Headers, needs_origin: bool) -> bool:
        host, origin = headers.get("host", ""), headers.get("origin")
        return host.partition(":")[0] in ("127.0.0.1", "localhost") and (
            origin == f"http://{host}" or (origin is None and not needs_origin)
        )
