"""A comparison as one HTML page."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from hmmocr.document import Box
from hmmocr.errors import InputError
from hmmocr.evaluation.breakdown import differences
from hmmocr.evaluation.comparison import Comparison, System
from hmmocr.evaluation.error_rates import CHARACTERS, WRONG_CHARACTERS
from hmmocr.evaluation.keywords import SpottingRates, spotting_table
from hmmocr.evaluation.plots import curves_plot, rates_plot
from hmmocr.evaluation.tables import Table, details, shown, summary
from hmmocr.files import PathLike
from hmmocr.formats.reports import data_url, strip_of, write_report
from hmmocr.image.loading import load_image

WORST_LINES, CONFUSIONS, SHOWN_CHARACTERS = 12, 15, 2000
SVG = "image/svg+xml"


def write_comparison(comparison: Comparison, path: PathLike, more_plots: Sequence[bytes] = ()) -> None:
    systems = comparison.systems
    ranked = [own.confusions.most_common(CONFUSIONS) for own in systems]
    cells = [[f"{shown(truth)} → {shown(guess)} ({count})" for (truth, guess), count in own] for own in ranked]
    rows = [[own[rank] if rank < len(own) else "" for own in cells] for rank in range(max(map(len, cells)))]
    write_report(
        path,
        "evaluation.html",
        warnings=[f"{own.name}: {warning}" for own in systems for warning in own.warnings],
        tables=[summary(comparison), *details(comparison), Table("Confusions", [comparison.names, *rows])],
        plots=[data_url(own, SVG) for own in (rates_plot(comparison), *more_plots)],
        worst={name: list(_worst(own)) for name, own in zip(comparison.names, systems, strict=True)},
    )


def write_spotting(results: Sequence[SpottingRates], path: PathLike) -> None:
    curves = {own.name: (own.recall, own.precision) for own in results}
    plot = curves_plot(curves, xlabel="recall, %", ylabel="precision, %", xlim=(0, 101), ylim=(0, 101))
    hardest = sorted(results[0].by_query, key=results[0].by_query.__getitem__)[:20]
    rows = [[query, *(f"{own.by_query[query]:.1f}" for own in results)] for query in hardest]
    tables = [spotting_table(results), Table("AP of the hardest keywords", [["keyword", *curves], *rows])]
    write_report(path, "evaluation.html", warnings=[], tables=tables, plots=[data_url(plot, SVG)], worst={})


def _worst(system: System) -> Iterator[dict[str, Any]]:
    wrong, scan = system.counts[:, WRONG_CHARACTERS], lru_cache(1)(load_image)
    for index in np.argsort(-wrong / (system.counts[:, CHARACTERS] + 10), kind="stable")[:WORST_LINES].tolist():
        pair, (truth, guess), strip = system.pairs[index], system.texts[index], None
        if not wrong[index]:
            break
        with suppress(InputError):  # hypotheses can be scored without the images
            image, points = scan(pair.page), [point for line in pair.lines for point in line.polygon]
            strip = pair.lines and data_url(strip_of(image, Box.around(points or [(0, 0), image.size])))
        pieces = list(differences(truth[:SHOWN_CHARACTERS], (guess or "")[:SHOWN_CHARACTERS]))
        place = " ".join([pair.page.name, *(line.id for line in pair.lines[:1])])
        yield {"place": place, "errors": wrong[index], "strip": strip, "pieces": pieces}
