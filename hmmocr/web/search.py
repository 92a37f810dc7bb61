"""The routes of the search page. None writes, and pages are named by number, so no request can name a file."""

import time
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Path, Query, Request, Response
from fastapi.responses import JSONResponse

from hmmocr.document import Box
from hmmocr.errors import UsageError
from hmmocr.formats.reports import strip_of
from hmmocr.spotting.queries import Looseness
from hmmocr.spotting.service import Served, Service
from hmmocr.web import iiif
from hmmocr.web.server import Number, image_response, new_app, page_response

MOST_HITS, MOST_IIIF_HITS = 200, 1000
IIIF_THRESHOLD = 0.1  # a viewer shows no scores
AT_ONCE = 2  # searches, and scans that are being decoded. The others queue, and their time starts with their turn
IIIF_PARAMETERS = "q", "motivation", "threshold"

Pixel = Annotated[int, Query(ge=-(2**20), lt=2**31)]


def search_app(service: Service, url: str | None = None) -> FastAPI:
    """`url` is its public address, if requests do not show it."""
    app, searching, decoding = new_app("search.html", is_public=service.is_public), _Queue(), _Queue()
    scan = lru_cache(2 * AT_ONCE)(service.scan)  # the hits of one page ask for it together
    counts = lru_cache(1)(lambda minute: service.counts())

    @app.get("/state")
    def state() -> dict[str, Any]:
        return {"name": service.index.name, **counts(time.monotonic() // 60)}

    @app.get("/hits")
    async def hits(
        query: str, ignore_case: bool = False, ignore_accents: bool = False, fuzzy: bool = False
    ) -> Response:
        def answer() -> Response:
            found = service.hits(query, Looseness(ignore_case, ignore_accents, fuzzy), MOST_HITS)
            return JSONResponse([own.hit.plain() | {"page": own.page} for own in found])

        return await searching(answer)

    @app.get("/iiif/{version}/search")
    @app.get("/iiif/{version}/search/{within:path}")
    async def content_search(
        request: Request,
        version: Annotated[int, Path(ge=1, le=2)],
        q: str = "",
        motivation: str = "",
        threshold: Annotated[float, Query(ge=0, le=1)] = IIIF_THRESHOLD,
        page: Annotated[int, Query(ge=1, lt=2**31)] = 1,
    ) -> Response:
        within, given = request.path_params.get("within", ""), request.query_params
        base = (
            url.rstrip("/") + "/"
            if url
            else f"{request.url.scheme}://{request.url.netloc}{request.scope['root_path']}/"
        )

        def url_of(number: int | None) -> str:
            kept = [own for own in given.items() if own[0] in IIIF_PARAMETERS] + [("page", str(number))] * bool(number)
            return f"{base}iiif/{version}/search{'/' * bool(within)}{quote(within)}{'?' * bool(kept)}{urlencode(kept)}"

        def answer() -> Response:
            start, total, found = iiif.PAGE_HITS * (page - 1), None, list[Served]()
            wanted = iiif.motivation_for(version, motivation)
            if wanted and q.strip():
                found = service.hits(q, Looseness(True, True), MOST_IIIF_HITS, threshold, within)
                total, found = len(found), found[start:]
            elif wanted:
                found = service.lines(start, iiif.PAGE_HITS + 1, within)
            ignored = [name for name in given if name not in (*IIIF_PARAMETERS, "page")]
            shown, has_next = found[: iiif.PAGE_HITS], len(found) > iiif.PAGE_HITS
            return JSONResponse(
                iiif.reply(version, iiif.ResultPage(base, url_of, page, shown, has_next, total, ignored, wanted))
            )

        return await searching(answer)

    @app.get("/pages/{number}")
    def page(number: Number) -> dict[str, Any]:
        return {"number": number, "size": service.size(number)}

    @app.get("/pages/{number}/image")
    async def image(number: Number) -> Response:
        return await decoding(lambda: page_response(scan(number)))

    @app.get("/pages/{number}/strip")
    async def strip(number: Number, x0: Pixel, y0: Pixel, x1: Pixel, y1: Pixel) -> Response:
        def answer() -> Response:
            (width, height), (across, down) = (whole := scan(number)).size, (max(1, x1 - x0), max(1, y1 - y0))
            if max(across, down) > 2 * max(width, height) or across * down > 2 * width * height:
                raise UsageError("That box is larger than the page.")
            return image_response(strip_of(whole, Box(x0, y0, x1, y1)))

        return await decoding(answer)

    state()
    return app


class _Queue:
    def __init__(self) -> None:
        self._run = partial(to_thread.run_sync, limiter=CapacityLimiter(AT_ONCE))

    async def __call__(self, answer: Callable[[], Response]) -> Response:
        return await self._run(answer)
