import runpy
import sys
from pathlib import Path

import pytest

import hmmocr
from tests.posteriors import save_posteriors

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_shipped_model_reads_the_example_page():
    assert hmmocr.evaluate([(EXAMPLES / "page.jpg", (EXAMPLES / "page.txt").read_text())]).cer < 5


@pytest.mark.parametrize(
    ("name", "printed", "written"),
    [
        ("train_and_read", "% after", "hand.hmmocr"),
        ("align_edition", "harbour", "page.xml"),
        ("search_collection", "see the bridge", "hits.html"),
        ("compare_with_baseline", "CTC with our LM  CER  0.00", "report.html"),
        ("draw_result", "", "result.jpg"),
        ("plot_line", "", "line.png"),
    ],
)
def test_an_example_runs(name, printed, written, corpus, gmm_path, unseen, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    posteriors = save_posteriors(tmp_path / "out.npz", {page.stem: page.text for page in unseen})
    arguments = {
        "train_and_read": [corpus / "train.tsv", corpus / "test.tsv"],
        "compare_with_baseline": [corpus / "test.tsv", gmm_path, posteriors],
    }
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments.get(name, ()))])
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    assert printed in capsys.readouterr().out and (tmp_path / written).stat().st_size > 1000
