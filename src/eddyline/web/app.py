"""The application: the live page's parts and the API, behind the guard.

Every handler is a coroutine that never awaits, so they run one at a time and can share one desk.
"""

from typing import Annotated, Any, Literal

import uvicorn
from fastapi import FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import Field

from eddyline.errors import InputError
from eddyline.report.desk import Desk
from eddyline.report.pages import render
from eddyline.web.api import api
from eddyline.web.guard import Guard
from eddyline.web.requests import Search


class _ListSearch(Search):
    days: int | None = Field(None, ge=1, le=10_000)  # back from the latest record


def create_server(desk: Desk, token: str) -> uvicorn.Server:
    return uvicorn.Server(uvicorn.Config(_application(desk, token), log_level="warning", ws="none"))


def _application(desk: Desk, token: str) -> FastAPI:
    # FastAPI's own documentation pages load scripts from other sites.
    app = FastAPI(openapi_url=None)
    app.middleware("http")(Guard(token))
    app.include_router(api(desk))

    def parts(part: str, **values: Any) -> HTMLResponse:
        return HTMLResponse(render("parts", part=part, desk=desk, live=True, **values))

    @app.get("/")
    async def frame() -> HTMLResponse:
        return HTMLResponse(render("page", live=True))

    @app.get("/parts/list")
    async def listing(search: Annotated[_ListSearch, Query()]) -> HTMLResponse:
        search.since = search.days and desk.since(search.days)
        piles = desk.piles(query := search.query())
        total, limit = piles[search.pile], search.limit
        offset = min(search.offset, max(total - 1, 0) // limit * limit)
        entries = desk.entries(query, search.pile, search.order, limit, offset)
        page = {"entries": entries, "offset": offset, "limit": limit, "total": total}
        return parts("list", piles=piles, since=search.since, **page)

    @app.get("/parts/detail")
    async def detail(id: str = "") -> HTMLResponse:
        return parts("detail", id=id, entry=desk.entry(id))

    @app.get("/parts/{view}")
    async def sheet(view: Literal["normal", "verdicts"]) -> HTMLResponse:
        return parts(view)

    @app.exception_handler(InputError)
    async def refused(_: Request, error: InputError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 400)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{fault['loc'][-1]!r}: {fault['msg']}" for fault in error.errors())
        return JSONResponse({"detail": "; ".join(faults)}, 400)

    return app
