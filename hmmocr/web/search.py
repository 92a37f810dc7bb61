"""The routes of the search page. None writes, and pages are named by number, so no request can name a file."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query, Response
from PIL import Image

from hmmocr.document import Box
from hmmocr.errors import InputError, UsageError
from hmmocr.formats.index_file import IndexFile
from hmmocr.formats.reports import strip_of
from hmmocr.image.loading import load_image
from hmmocr.spotting.hits import IndexedPage
from hmmocr.spotting.task import spot
from hmmocr.web.server import Number, image_response, new_app, page_response

MOST_HITS = 200

Pixel = Annotated[int, Query(ge=-(2**20), lt=2**31)]


def search_app(index: Path) -> FastAPI:
    app = new_app("search.html")

    @lru_cache(2)  # the hits of one page ask for it together
    def scan(number: int) -> Image.Image:
        return load_image(IndexedPage(index, number).opened())

    @app.get("/state")
    def state() -> dict[str, Any]:
        with IndexFile(index) as file:
            return {"name": index.name, **file.counts()}

    @app.get("/hits")
    def hits(
        query: str, ignore_case: bool = False, ignore_accents: bool = False, fuzzy: bool = False
    ) -> list[dict[str, Any]]:
        def refuse(error: InputError) -> None:
            raise UsageError(str(error))

        options: dict[str, Any] = {"ignore_case": ignore_case, "ignore_accents": ignore_accents, "fuzzy": fuzzy}
        found = spot(index, query, top=MOST_HITS, on_error=refuse, **options)
        return [hit.plain() | {"page": hit.page.number} for hit in found if isinstance(hit.page, IndexedPage)]

    @app.get("/pages/{number}")
    def page(number: Number) -> dict[str, Any]:
        return {"number": number, "size": IndexedPage(index, number).opened().size}

    @app.get("/pages/{number}/image")
    def image(number: Number) -> Response:
        return page_response(scan(number))

    @app.get("/pages/{number}/strip")
    def strip(number: Number, x0: Pixel, y0: Pixel, x1: Pixel, y1: Pixel) -> Response:
        if (
            max(x1 - x0, y1 - y0) > 2 * max((whole := scan(number)).size)
            or (x1 - x0) * (y1 - y0) > 2 * whole.width * whole.height
        ):
            raise UsageError("That box is larger than the page.")
        return image_response(strip_of(whole, Box(x0, y0, x1, y1)))

    state()
    return app
