"""The JSON API."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query

from eddyline.detect.feedback.verdict import Verdict
from eddyline.report.desk import Desk, Entry
from eddyline.web.requests import Decision, Search


def api(desk: Desk) -> APIRouter:
    router, store = APIRouter(prefix="/api"), desk.store

    def found(id: str) -> Entry:
        if entry := desk.entry(id):
            return entry
        raise HTTPException(404, f"There is no incident {id!r}.")

    @router.get("/status")
    async def status() -> Any:
        return store.status()

    @router.get("/timeline")
    async def timeline() -> Any:
        return store.timeline().to_dict()

    @router.get("/profile")
    async def profile() -> Any:
        return (overview := desk.overview()) and overview.to_dict()

    @router.get("/incidents")
    async def incidents(search: Annotated[Search, Query()]) -> Any:
        query = search.query()
        entries = desk.entries(query, search.pile, search.order, search.limit, search.offset)
        return {"counts": desk.piles(query), "incidents": list(map(_fields, entries))}

    @router.get("/incidents/{id}")
    async def incident(id: str) -> Any:
        return _fields(found(id))

    @router.put("/incidents/{id}/verdict")
    async def judge(id: str, decision: Decision) -> Any:
        store.verdicts.put(verdict := Verdict.on(found(id).incident, **dict(decision)))
        return verdict

    @router.delete("/incidents/{id}/verdict", status_code=204)
    async def undo(id: str) -> None:
        if not store.verdicts.undo(id):
            raise HTTPException(404, f"There is no verdict on {id!r} to undo.")

    @router.get("/verdicts")
    async def verdicts() -> Any:
        return store.verdicts.all()

    @router.get("/allow-rules")
    async def allow_rules() -> Any:
        return [allowance._asdict() for allowance in desk.allowances()]

    return router


def _fields(entry: Entry) -> dict[str, Any]:
    state = {"key": entry.key, "verdict": entry.verdict, "allowed": entry.allowed}
    return asdict(entry.incident) | state | {"pile": entry.pile}
