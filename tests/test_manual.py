import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize(
    ("page", "written"),
    [
        ("usage.md", "readings.tsv"),
        ("collections.md", "readings/lines/test-000.txt"),
        ("language.md", "words.arpa"),
        ("alignment.md", "sure.jsonl"),
        ("search.md", "hits.html"),
        ("comparing.md", "report.html"),
    ],
)
def test_the_python_examples_run(page, written, corpus, tmp_path, monkeypatch):
    (tmp_path / "example").symlink_to(corpus)
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL):
        exec(example, {})
    assert (tmp_path / written).stat().st_size
