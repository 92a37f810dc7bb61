"""Tie the text of the example page to its scan, word by word: python examples/align_edition.py"""

from pathlib import Path

import hmmocr

HERE = Path(__file__).parent
(page,) = hmmocr.align(HERE / "page.jpg", text=HERE / "page.txt")
for word in page.lines[1].words:
    print(f"{word.edition:12}{word.confidence:6.0%}  {word.box}")
hmmocr.write(hmmocr.sure_parts([page]), "page.xml", format="alto")
