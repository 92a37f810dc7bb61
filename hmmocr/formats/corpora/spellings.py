"""IAM-HistDB's spelling of text: `L-e-t-t-e-r-s-s_cm|O-r-d-e-r-s`."""

import re
from collections.abc import Iterable

from hmmocr.files import FilePath, open_text

PRIVATE_USE = 0xE000
CODES = {
    "pt": ".", "cm": ",", "mi": "-", "sq": ";", "qo": ":", "qt": "'", "bl": "(", "br": ")", "sl": "/", "eq": "=",
    "et": "&", "lb": "£", "s": "ſ", "hp115": "ſ",
}  # fmt: skip


def symbol_table(root: FilePath, spellings: Iterable[str]) -> dict[str, str]:
    """A code that Unicode has no letter for gets a private one, unless `symbols.txt` has a row `code U+E000`."""
    codes = {code for own in spellings for code in re.split("[-|]", own) if len(code) > 1}
    table = {code: CODES.get(code.removeprefix("s_"), code[2:] if code.startswith("s_") else "") for code in codes}
    table |= {
        code: chr(PRIVATE_USE + number) for number, code in enumerate(sorted(own for own in codes if not table[own]))
    }
    if (root / "symbols.txt").exists():
        with open_text(root / "symbols.txt") as file:
            table |= {
                code: chr(int(point, 16)) for code, point in re.findall(r"(\S+)\s+U\+([0-9A-F]{4,5})\b", file.read())
            }
    return table


def spelled_out(spelling: str, symbols: dict[str, str]) -> str:
    return " ".join("".join(symbols.get(code, code) for code in word.split("-")) for word in spelling.split("|"))
