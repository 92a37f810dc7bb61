"""Hits as IIIF Content Search gives them. Version 2 is the current one, and most viewers speak version 1."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

from hmmocr.spotting.service import Served

CONTEXTS = {
    1: ["http://iiif.io/api/presentation/2/context.json", "http://iiif.io/api/search/1/context.json"],
    2: "http://iiif.io/api/search/2/context.json",
}
MOTIVATIONS = {1: ["painting"], 2: ["supplementing", "painting"]}  # what a transcription is called; the usual first
PAGE_HITS = 100

Json = dict[str, Any]


class ResultPage(NamedTuple):
    base: str
    """The server's address."""
    url_of: Callable[[int | None], str]
    """Of a page of the results, counted from 1, or of them all."""
    number: int
    hits: Sequence[Served]
    has_next: bool
    total: int | None
    ignored: list[str]
    motivation: str

    @property
    def is_paged(self) -> bool:
        return self.has_next or self.number > 1

    @property
    def neighbours(self) -> dict[str, str]:
        steps = {"prev": -1} if self.number > 1 else {}
        return {
            name: self.url_of(self.number + step)
            for name, step in (steps | {"next": 1} if self.has_next else steps).items()
        }


def motivation_for(version: int, asked: str) -> str:
    """Empty if transcriptions are not asked for."""
    return next((own for own in MOTIVATIONS[version] if own in (asked.split() or [own])), "")


def reply(version: int, page: ResultPage) -> Json:
    return {"@context": CONTEXTS[version]} | (_first_version if version == 1 else _second_version)(page)


def _second_version(page: ResultPage) -> Json:
    def reference(url: str) -> Json:
        return {"id": url, "type": "AnnotationPage"}

    items = [
        {
            "id": id,
            "type": "Annotation",
            "motivation": page.motivation,
            "body": {"type": "TextualBody", "value": own.match, "format": "text/plain"},
            "target": target
            if not own.record.manifest
            else {
                "id": target,
                "type": "Canvas",
                "partOf": {"id": own.record.manifest, "type": "Manifest"} | _label(own, 2),
            },
        }
        for own in page.hits
        for id, target in _places(page.base, own)
    ]
    contexts = [
        {
            "id": f"{id}/context",
            "type": "Annotation",
            "motivation": "contextualizing",
            "target": {
                "type": "SpecificResource",
                "source": id,
                "selector": [
                    {"type": "TextQuoteSelector", "prefix": own.before, "exact": own.match, "suffix": own.after}
                ],
            },
        }
        for own in page.hits
        for id, _ in list(_places(page.base, own))[:1]
        if own.before or own.after
    ]
    result = reference(page.url_of(page.number if page.is_paged else None)) | {"items": items}
    if contexts:
        result["annotations"] = [{"type": "AnnotationPage", "items": contexts}]
    if page.is_paged:
        whole = {"id": page.url_of(None), "type": "AnnotationCollection", "first": reference(page.url_of(1))}
        result |= {"partOf": whole} | {name: reference(url) for name, url in page.neighbours.items()}
    return result | ({"ignored": page.ignored} if page.ignored else {})


def _first_version(page: ResultPage) -> Json:
    resources = [
        {
            "@id": id,
            "@type": "oa:Annotation",
            "motivation": f"sc:{page.motivation}",
            "resource": {"@type": "cnt:ContentAsText", "chars": own.match},
            "on": target
            if not own.record.manifest
            else {"@id": target, "within": {"@id": own.record.manifest, "@type": "sc:Manifest"} | _label(own, 1)},
        }
        for own in page.hits
        for id, target in _places(page.base, own)
    ]
    hits = [
        {
            "@type": "search:Hit",
            "annotations": [id for id, _ in _places(page.base, own)],
            **{"before": own.before, "match": own.match, "after": own.after},
        }
        for own in page.hits
    ]
    layer: Json = {"@type": "sc:Layer"} | ({"ignored": page.ignored} if page.ignored else {})
    layer |= ({} if page.total is None else {"total": page.total}) | (
        {"first": page.url_of(1)} if page.is_paged else {}
    )
    head = {"@id": page.url_of(page.number if page.is_paged else None), "@type": "sc:AnnotationList", "within": layer}
    return head | {"startIndex": PAGE_HITS * (page.number - 1), "resources": resources, "hits": hits} | page.neighbours


def _places(base: str, served: Served) -> Iterator[tuple[str, str]]:
    """The ID and the target of an annotation for each line that a hit lies in."""
    canvas, scale = (
        served.record.canvas or f"{base}pages/{served.page}",
        int(served.record.width or served.width) / served.width,
    )
    for box in filter(None, (served.hit.box, served.hit.rest)):
        x0, y0, x1, y1 = (round(scale * max(0, own)) for own in box)
        xywh = f"{x0},{y0},{max(1, x1 - x0)},{max(1, y1 - y0)}"
        yield f"{base}iiif/annotations/{served.page}/{xywh}/{quote(served.match, safe='')}", f"{canvas}#xywh={xywh}"


def _label(served: Served, version: int) -> Json:
    shelfmark = served.record.shelfmark
    return {"label": shelfmark if version == 1 else {"none": [shelfmark]}} if shelfmark else {}
