"""Lattices in HTK's Standard Lattice Format, with tokens on the links."""

from collections.abc import Iterable, Iterator

import regex

from hmmocr.document import Line, Page
from hmmocr.errors import UsageError
from hmmocr.lm.arpa import SPACE_NAME
from hmmocr.search.posteriors import arc_posteriors
from hmmocr.text.tokens import END, SPACE, START

FRAME_SECONDS = 0.01  # what speech tools take a frame to be


def slf_texts(pages: Iterable[Page]) -> Iterator[str]:
    """SLF knows one main lattice a file. Several are parted by a full stop, as in HTK's master files."""
    for number, text in enumerate(_lattice_text(page, line) for page in pages for line in page.lines):
        yield ".\n" * bool(number) + f"{text}\n"


def _lattice_text(page: Page, line: Line) -> str:
    """A path's total is `a + lmscale * l + wdpenalty` over its links, and `p` is a link's posterior."""
    lattice, header = (
        line.lattice,
        f"VERSION=1.0\nUTTERANCE={_escaped(f'{page.name}#{line.id}' if line.id else page.name)}\n",
    )
    if lattice is None and line.confidence is not None and not line.text:  # a blank image
        return f"{header}N=3 L=2\nI=0\nI=1\nI=2\nJ=0 S=0 E=1 W={START}\nJ=1 S=1 E=2 W={END}"
    if lattice is None:
        raise UsageError(f"{page.label} has no lattice. Read it with lattices=True.")
    words = {
        token: _escaped(lattice.vocabulary[token].replace(SPACE, SPACE_NAME))
        for token in set(lattice.arcs.token.tolist())
    }
    links = zip(*(column.tolist() for column in (*lattice.arcs[:5], arc_posteriors(lattice))), strict=True)
    rows = [
        f"lmscale={lattice.lm_weight:g} wdpenalty={lattice.lm_weight * lattice.bonus:g}",
        f"N={len(lattice.frame)} L={len(lattice.values)}",
        *(f"I={node} t={frame * FRAME_SECONDS:.2f}" for node, frame in enumerate(lattice.frame.tolist())),
        *(
            f"J={link} S={source} E={target} W={words[token]} a={emission:.3f} l={lm:.4f} p={posterior:.4g}"
            for link, (source, target, token, emission, lm, posterior) in enumerate(links)
        ),
    ]
    return header + "\n".join(rows)


def _escaped(text: str) -> str:
    """HTK reads a backslash and three octal digits as a byte, and a backslash and anything else as that."""
    text = regex.sub(r"""["'\\]""", r"\\\g<0>", text)
    return regex.sub(r"\s", lambda space: "".join(f"\\{byte:03o}" for byte in space[0].encode()), text)
