"""Results as tables: for a terminal, in Markdown and in LaTeX."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hmmocr.evaluation.comparison import Comparison, System

LISTED_CHARACTERS = 20
_LATEX = {own: f"\\{own}" for own in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "–": "--", "[": "{[}", "␣": r"\textvisiblespace{}",
}  # fmt: skip


class Table(NamedTuple):
    title: str
    rows: list[list[str]]
    """The first is the header."""
    note: str = ""

    def spelled(self, form: str) -> str:
        return "\n".join({"table": self._plain, "markdown": self._markdown, "latex": self._latex}[form]()) + "\n"

    def _plain(self) -> Iterator[str]:
        rows = [[" ".join(cell.split()) for cell in row] for row in self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        yield from ("  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in rows)
        yield from filter(None, [self.note])

    def _markdown(self) -> Iterator[str]:
        header, *rows = (
            [re.sub(r"([\\|*_`<\[&])", r"\\\1", " ".join(cell.split())) for cell in row] for row in self.rows
        )
        yield from (f"| {' | '.join(row)} |" for row in (header, ["---", *["---:"] * (len(header) - 1)], *rows))
        yield from filter(None, [self.note and f"\n{self.note}"])

    def _latex(self) -> Iterator[str]:
        header, *rows = (
            " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in self.rows
        )
        yield from filter(None, [self.note and f"% {self.note}"])
        columns = "l" + "r" * (len(self.rows[0]) - 1)
        yield from (
            rf"\begin{{tabular}}{{{columns}}}",
            r"\hline",
            header,
            r"\hline",
            *rows,
            r"\hline",
            r"\end{tabular}",
        )


def summary(comparison: Comparison) -> Table:
    systems, best = comparison.systems, comparison.best
    facts = list(dict.fromkeys(name for own in systems for name in own.facts))

    def row(label: str, own: System) -> list[str]:
        rates, (cer, wer) = own.rates, (comparison.interval(own, rate) for rate in ("cer", "wer"))
        shares = rates.accuracy, rates.word_precision, rates.word_recall, rates.word_f1
        p = "" if own is best else f"{comparison.difference(own, best).p:.3f}"
        return [
            label, *(own.facts.get(name, "") for name in facts),
            f"{cer.value:.2f}", f"{cer.low:.2f}–{cer.high:.2f}", f"{wer.value:.2f}", f"{wer.low:.1f}–{wer.high:.1f}",
            *(f"{share:.1f}" for share in shares), str(rates.lines), str(rates.missing), *[p][: len(systems) - 1],
        ]  # fmt: skip

    names = "CER", "interval", "WER", "interval", "exact", "precision", "recall", "F1", "lines", "missing"
    return Table(
        "Summary",
        [["system", *facts, *names, *["p"][: len(systems) - 1]], *map(row, comparison.names, systems)],
        comparison.method,
    )


def details(comparison: Comparison) -> Iterator[Table]:
    systems = comparison.systems
    names, groups = comparison.names, [own.by_group for own in systems]
    if len(groups[0]) > 1:
        rows = [
            [name, str(rates.lines), *(f"{own[name].cer:.2f}" if name in own else "" for own in groups)]
            for name, rates in groups[0].items()
        ]
        yield Table("CER by writer or page", [["group", "lines", *names], *rows])
    for title, unit, shares in (
        ("Wrong words", "words", [comparison.by_vocabulary(own) for own in systems]),
        ("Lost or misread characters", "character", [own.by_character for own in systems]),
    ):
        rows = [
            [
                shown(name) if unit == "character" else name,
                str(share.of),
                *(f"{own[name].percent:.1f}" if name in own else "" for own in shares),
            ]
            for name, share in list(shares[0].items())[:LISTED_CHARACTERS]
        ]
        if rows:
            yield Table(title, [[unit, "written", *names], *rows])


def shown(character: str) -> str:
    return {" ": "␣", "": "nothing"}.get(character, character)


def spelled(tables: Sequence[Table], form: str) -> str:
    heading = {"table": "{}\n", "markdown": "### {}\n\n", "latex": "% {}\n"}[form]
    return "\n".join(heading.format(own.title) * bool(place) + own.spelled(form) for place, own in enumerate(tables))


def json_lines(rows: Sequence[dict]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
