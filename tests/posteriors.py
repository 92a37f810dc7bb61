"""Made-up CTC outputs, by which a test says exactly what a model sees."""

import re

import numpy as np

from hmmocr.text.tokens import clusters


def frames_of(text):
    """Two frames and a blank for each character. "{c7e3}" is a c with probability 0.7, or an e with 0.3."""
    for choice, plain in re.findall(r"\{(.*?)\}|([^{]+)", text):
        options = [{own: int(tenths) / 10 for own, tenths in re.findall(r"(\D)(\d)", choice)}] if choice else []
        for frame in options + [{token: 1} for token in clusters(plain)]:
            yield from ({"<ctc>": 1}, frame, {"<ctc>": 1})


def matrices_of(texts, more_symbols=""):
    lines = {name: list(frames_of(text)) for name, text in texts.items()}
    used = {symbol for frames in lines.values() for frame in frames for symbol in frame}
    symbols = ["<ctc>", *sorted((used | set(more_symbols)) - {"<ctc>"})]
    rows = {name: [[frame.get(own, 0) for own in symbols] for frame in frames] for name, frames in lines.items()}
    return symbols, {name: np.array(own, np.float32) for name, own in rows.items()}


def save_posteriors(path, texts, more_symbols=""):
    symbols, matrices = matrices_of(texts, more_symbols)
    np.savez(path, symbols=symbols, **matrices)
    return path
