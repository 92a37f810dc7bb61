"""Another network's CTC outputs: NumPy's .npz, or a Kaldi archive of matrices such as PyLaia writes."""

import mmap
import re
import struct
import zipfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from hmmocr.errors import InputError
from hmmocr.files import READ_ERRORS, PathLike, cause_of, open_text
from hmmocr.text.tokens import SPACE

SUFFIXES = ".npz", ".ark"
BLANKS = "<ctc>", "<blank>", "<blk>", "<pad>", "<eps>", ""
SPACES = "<space>", "<sp>", SPACE
SYMBOLS_KEY, SYMBOLS_FILE = "symbols", "syms.txt"

_BINARY = re.compile(rb"\s*(\S+) \0B([FD])M \x04(....)\x04(....)", re.DOTALL)
_TEXT = re.compile(rb"\s*(\S+)\s+\[([^\]]*)\]")
_END = re.compile(rb"\s*\Z")


def are_posteriors(source: object) -> bool:
    return isinstance(source, str | Path) and str(source).lower().endswith(SUFFIXES)


class Posteriors:
    """A [frame, symbol] matrix for each line, read when it is asked for."""

    def __init__(self, path: PathLike, symbols: PathLike | None = None) -> None:
        self.path, self._symbols_file = Path(path), symbols and Path(symbols)
        try:
            self._matrices = dict(_npz(self.path) if self.path.suffix.lower() == ".npz" else _ark(self.path))
            own = self._matrices.pop(SYMBOLS_KEY, None)
            listed = list(map(str, own().ravel())) if own and symbols is None else None
        except (*READ_ERRORS, ValueError) as error:
            raise InputError(f"{path} cannot be read as posteriors: {cause_of(error)}.") from None
        if listed is None and symbols is None and not (symbols := self.path.with_name(SYMBOLS_FILE)).exists():
            raise InputError(f"{path} does not name its columns. Give --symbols, or put {SYMBOLS_FILE} beside it.")
        self.symbols = [SPACE if own in SPACES else own for own in listed or _read_symbols(Path(symbols or ""))]
        blanks = [self.symbols.index(own) for own in BLANKS if own in self.symbols]
        if not blanks or len(set(self.symbols)) < len(self.symbols):
            problem = "names a symbol twice" if blanks else f"has no blank. Call it {BLANKS[0]}"
            raise InputError(f"The list of symbols in {symbols or path} {problem}.")
        self.blank = blanks[0]
        if not self._matrices:
            raise InputError(f"{path} holds no matrix.")
        self.log_probs(next(iter(self._matrices)))

    def __reduce__(self) -> tuple[type, tuple[Path, object]]:
        return type(self), (self.path, self._symbols_file)

    @property
    def names(self) -> list[str]:
        return list(self._matrices)

    def __contains__(self, name: str) -> bool:
        return name in self._matrices

    def log_probs(self, name: str) -> np.ndarray:
        """From logits, probabilities or log probabilities."""
        where = f'{self.path}: "{name}"'
        try:
            values = np.asarray(self._matrices[name](), np.float32)
        except (*READ_ERRORS, ValueError) as error:
            raise InputError(f"{where} cannot be read: {cause_of(error)}.") from None
        if values.ndim == 3 and 1 in values.shape[:2]:  # a batch of one
            values = values.reshape(-1, values.shape[2])
        if values.ndim != 2 or values.shape[1] != len(self.symbols):
            raise InputError(f"{where} has the shape {values.shape}, and there are {len(self.symbols)} symbols.")
        if not np.isfinite(peaks := values.max(1, keepdims=True)).all():
            raise InputError(f"{where} has values that are not numbers.")
        if len(values) and values.min() >= 0 and peaks.max() <= 1.001:
            if np.abs(values.sum(1) - 1).max() > 0.05:
                raise InputError(f"{where} lies from 0 to 1 as probabilities do, but its rows do not sum to 1.")
            with np.errstate(divide="ignore"):
                return np.log(values)
        shifted = values - peaks
        return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))


def _npz(path: Path) -> Mapping[str, Callable[[], np.ndarray]]:
    archive = zipfile.ZipFile(path)

    def read(name: str) -> np.ndarray:
        with archive.open(name) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    return {name.removesuffix(".npy"): partial(read, name) for name in archive.namelist()}


def _ark(path: Path) -> Mapping[str, Callable[[], np.ndarray]]:
    with path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def binary(kind: np.dtype, shape: tuple[int, ...], start: int) -> np.ndarray:
        return np.ndarray(shape, kind, content, start)

    def text(start: int, end: int) -> np.ndarray:
        return np.array([row.split() for row in content[start:end].strip().splitlines()], np.float32)

    matrices: dict[str, Callable[[], np.ndarray]] = {}
    at = 0
    while not _END.match(content, at):
        if found := _BINARY.match(content, at):
            kind, shape = np.dtype("<f4" if found[2] == b"F" else "<f8"), struct.unpack("<II", found[3] + found[4])
            read, at = partial(binary, kind, shape, found.end()), found.end() + shape[0] * shape[1] * kind.itemsize
        elif found := _TEXT.match(content, at):
            read, at = partial(text, *found.span(2)), found.end()
        else:
            raise ValueError(f"byte {at} begins no plain matrix; lattices and compressed matrices are not read")
        if at > len(content) or found[1].decode() in matrices:
            raise ValueError(f"{found[1].decode()} is {'cut short' if at > len(content) else 'there twice'}")
        matrices[found[1].decode()] = read
    return matrices


def _read_symbols(path: Path) -> list[str]:
    """A symbol on each line, with its column's number as in Kaldi, or in the columns' order."""
    with open_text(path) as file:
        rows = file.read().removesuffix("\n").split("\n")
    numbered = [row.split() for row in rows if row.strip()]
    if not all(len(row) == 2 and row[1].isdecimal() for row in numbered):
        return [row.strip() or row[:1] for row in rows]
    if sorted(int(number) for _, number in numbered) != list(range(len(numbered))):
        raise InputError(f"{path} must number its {len(numbered)} symbols from 0, with no gap.")
    return [symbol for symbol, _ in sorted(numbered, key=lambda row: int(row[1]))]
