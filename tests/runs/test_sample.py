from unittest import mock

import pytest
from PIL import Image, ImageOps

import hmmocr
from hmmocr.runs import sampling
from tests.trees import files_in


def test_a_sample_tells_the_size_and_the_quality_and_writes_nothing(archive, gmm, tmp_path):
    estimate = hmmocr.sample("recognize", archive, 3, tmp_path / "out", model=gmm, format="alto")
    assert (estimate.pages, estimate.sampled, estimate.failed) == (6, 3, 0) and not (tmp_path / "out").exists()
    hmmocr.run("recognize", archive, tmp_path / "out", model=gmm, format="alto")
    size = sum(map(len, files_in(tmp_path / "out", "*.xml").values()))
    assert 0.7 * size < estimate.bytes < 1.3 * size + 6 * 4096 and estimate.seconds > 0
    for path in archive.rglob("*.png"):
        ImageOps.mirror(Image.open(path)).save(path)
    assert hmmocr.sample("recognize", archive, 6, model=gmm).right_words < estimate.right_words - 0.1


def test_a_sample_is_timed_on_one_core_whatever_the_run_will_have(archive, gmm):
    with mock.patch.object(sampling, "run", wraps=sampling.run) as timed:
        estimate = hmmocr.sample("recognize", archive, 3, model=gmm, jobs=2)
    assert timed.call_args.kwargs["jobs"] == 1 and estimate.seconds == estimate.core_seconds / 2


def test_the_pages_are_drawn_from_all_over(archive, gmm):
    names = {hmmocr.sample("recognize", archive, 1, model=gmm, seed=seed).worst[0][0] for seed in range(12)}
    assert len(names) > 3


@pytest.mark.parametrize("command", ["index", "segment", "align"])
def test_each_command_can_be_sampled(command, corpus, gmm_path, tmp_path, run):
    model = ["-m", gmm_path] * (command != "segment")
    result = run(command, corpus / "test.tsv", *model, "-o", tmp_path / "out", "--sample", 4)
    assert result.returncode == 0 and "pages: 20; tried: 4" in result.stdout and not any(tmp_path.iterdir())
    assert ("words right" in result.stdout) == (command != "segment")
