"""The routes of the review page. Pages are named by number, so no request can name a file."""

from typing import Annotated, Any

from fastapi import Body, FastAPI, Response

from hmmocr.document import Line
from hmmocr.image.loading import load_image
from hmmocr.review.session import Edit, Session
from hmmocr.text.bidi import runs_right_to_left
from hmmocr.web.server import Number, new_app, page_response

QUEUE_LINES = 60


def review_app(session: Session) -> FastAPI:
    app, file = new_app("review.html"), session.file

    @app.get("/state")
    def state() -> dict[str, Any]:
        return {"name": file.path.name, **file.counts(), "queue": [own._asdict() for own in file.waiting(QUEUE_LINES)]}

    @app.get("/pages/{number}")
    def page(number: Number) -> dict[str, Any]:
        own, revision = file.page(number)
        usually = bool(session.model and session.model.script.right_to_left)
        facts = {
            "number": number,
            "revision": revision,
            "name": own.stem,
            "size": own.size,
            "has_layout": own.has_layout,
        }
        return facts | {
            "regions": [region.polygon for region in own.regions],
            "lines": [_shown(line, usually) for line in own.lines],
        }

    @app.get("/pages/{number}/image")
    def image(number: Number) -> Response:
        return page_response(load_image(file.page(number)[0]))

    @app.get("/pages/{number}/alternatives")
    def alternatives(number: Number, line: str) -> list[dict[str, Any]]:
        return [own._asdict() for own in session.alternatives(number, line)]

    @app.post("/edits")
    def edit(edit: Edit) -> dict[str, Any]:
        return {"line": session.apply(edit), "page": page(edit.page), "state": state()}

    @app.post("/undo")
    def undo(edit: Annotated[int, Body(embed=True, ge=0, lt=2**62)]) -> dict[str, Any]:
        number, line = file.undo(edit)
        return {"line": line, "page": page(number), "state": state()}

    return app


def _shown(line: Line, usually_right_to_left: bool) -> dict[str, Any]:
    words = [
        {"text": own.text, "box": own.box, "confidence": own.confidence, "edition": own.edition} for own in line.words
    ]
    facts = {"id": line.id, "text": line.text or "", "confidence": line.confidence, "accepted": line.is_accepted}
    direction = "rtl" if runs_right_to_left([line.text or ""], usually_right_to_left) else "ltr"
    return facts | {"words": words, "baseline": line.baseline, "polygon": line.polygon, "direction": direction}
