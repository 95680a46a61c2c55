"""Who may ask, and what a browser may do with the answer."""

import re
import secrets
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from eddyline.report.pages import POLICY

# Any port, since a tunnel may have its own. A rebound DNS name is none of these.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; connect-src 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Only the empty frame at `/` is served without the token. That goes in a header and never
    in a cookie, which a browser would send unasked, and to every other port of this machine."""

    def __init__(self, token: str) -> None:
        self._credentials = f"Bearer {token}".encode()

    async def __call__(
        self, request: Request, proceed: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = self._refusal(request) or await proceed(request)
        response.headers.update(_HEADERS)
        return response

    def _refusal(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not _LOOPBACK.fullmatch(host) or origin not in (None, f"http://{host}"):
            return JSONResponse({"detail": "Requests from other sites are refused."}, 403)
        given = request.headers.get("authorization", "").encode()
        if request.scope["path"] == "/" or secrets.compare_digest(given, self._credentials):
            return None
        detail = "The token is missing or out of date. Open the link that eddyline serve printed."
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
