import json
import subprocess
import sys

import pytest

import hmmocr


def test_the_gmm_reads_washington_and_its_rates_equal_the_independent_scorer(shared, tmp_path):
    train, valid, test = (shared / f"data/washington/cv1-{split}.tsv" for split in ("train", "valid", "test"))
    model = hmmocr.train(train, valid=valid, emissions="gmm")
    hmmocr.write(hmmocr.recognize(test, model), tmp_path / "out.tsv")
    theirs = json.loads(
        subprocess.check_output([sys.executable, shared / "score.py", "text", test, tmp_path / "out.tsv"])
    )
    ours = hmmocr.evaluate(test, hypotheses=tmp_path / "out.tsv")
    assert (ours.cer, ours.wer) == pytest.approx((theirs["cer"], theirs["wer"]), abs=0.006)
    assert ours.cer <= 10


def test_a_short_run_of_the_network_beats_the_gmm_on_washington(shared):
    train, valid = (shared / f"data/washington/cv1-{split}.tsv" for split in ("train", "valid"))
    assert hmmocr.train(train, valid=valid, start="scratch", passes=8).provenance["tuning"]["cer"] < 6.5
