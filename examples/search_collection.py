"""Index scans and search them: python examples/search_collection.py [FOLDER]"""

import sys
from pathlib import Path

import hmmocr

hmmocr.index(sys.argv[1:] or Path(__file__).with_name("page.jpg"), "letters.index")
hits = hmmocr.spot("letters.index", ["margaret", "the bridge", "cross*"], ignore_case=True, threshold=0.1)
for hit in hits:
    print(f"{hit.query:12}{hit.score:6.0%}  {hit.text}")
hmmocr.write_hits(hits, "hits.html")
