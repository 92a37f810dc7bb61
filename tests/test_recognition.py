import importlib
import itertools
import runpy

import numpy as np
import pytest
from PIL import Image, ImageOps

import hmmocr
from examples.make_lines import draw_line
from hmmocr import kernels
from hmmocr.lm.arpa import write_arpa
from hmmocr.lm.kneser_ney import estimate
from hmmocr.search import beam


@pytest.fixture(params=["gmm", "cnn"])
def model(request):
    return request.getfixturevalue(request.param)


def test_unseen_lines_are_read(model, unseen):
    assert hmmocr.evaluate(unseen, model=model).cer < 3


CHANGES = {
    "loose crop": lambda image: ImageOps.expand(image, (40, 90, 150, 30), int(np.median(image))),
    "four times the size": lambda image: image.resize((4 * image.width, 4 * image.height)),
    "narrow hand": lambda image: image.resize((int(0.65 * image.width), image.height)),
    "wide hand": lambda image: image.resize((int(1.5 * image.width), image.height)),
    "tilted": lambda image: image.rotate(4, Image.Resampling.BILINEAR, True, fillcolor=int(np.median(image))),
    "faded colour": lambda image: ImageOps.colorize(image, "#a08060", "#e8dcc0"),
    "binary": lambda image: image.point(lambda grey: 255 * (grey > 160)).convert("1"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_lines_scanned_otherwise_are_read_too(gmm, unseen, change):
    changed = [(CHANGES[change](Image.open(page.image)), page.text) for page in unseen]
    assert hmmocr.evaluate(changed, model=gmm).cer < 5


def test_a_result_depends_on_neither_the_batch_nor_the_cores(model, unseen):
    together = hmmocr.recognize(unseen, model, jobs=3)
    assert together == [hmmocr.recognize(page, model, jobs=1)[0] for page in unseen]


def test_a_blank_image_reads_as_empty_text(model):
    assert [
        page.text for page in hmmocr.recognize([np.zeros((1, 1)), Image.new("RGB", (300, 50), "white")], model)
    ] == ["", ""]


def test_a_speck_and_noise_give_no_nan_and_less_confidence_than_writing(model, unseen, rng):
    speck = np.pad(np.zeros((2, 2), np.uint8), 30, constant_values=255)
    noise = np.where(rng.random((40, 300)) < 0.2, 0, 255).astype(np.uint8)
    *odd, writing = (page.lines[0].confidence for page in hmmocr.recognize([speck, noise, unseen[0]], model))
    assert all(0 <= confidence <= 1 for confidence in odd) and odd[1] < writing


def test_noise_and_rules_are_rejected_unless_a_reading_is_forced(model, rng):
    noise = np.where(rng.random((60, 600)) < 0.2, 0, 255).astype(np.uint8)
    rule = np.pad(np.zeros((3, 700), np.uint8), 30, constant_values=255)
    forced = hmmocr.recognize([noise, rule], model, reject=False)
    assert any(page.text for page in forced)
    for page, seen in zip(hmmocr.recognize([noise, rule], model), forced, strict=True):
        assert (page.text, page.lines[0].confidence, page.lines[0].rejected) == ("", 0, seen.lines[0].words)


def test_writing_that_fits_poorly_is_not_rejected(model, unseen):
    upside_down = [Image.open(page.image).rotate(180) for page in unseen]
    assert all(page.text for page in hmmocr.recognize(upside_down, model))


def test_word_boxes_lie_on_their_ink(model, gmm):
    words = [
        np.asarray(ImageOps.autocontrast(draw_line(word, np.random.default_rng(3)))) for word in ("market", "bridge")
    ]
    if model is not gmm:  # so small a network may read a letter in a wider gap than it has seen
        words[0] = words[0][:, : np.nonzero(words[0] < 100)[1].max() + 2]
    (page,) = hmmocr.recognize(np.hstack(words), model)
    assert [word.text for word in page.lines[0].words] == ["market", "bridge"]
    for word, image, offset in zip(page.lines[0].words, words, (0, words[0].shape[1]), strict=True):
        rows, columns = np.nonzero(image < 100)
        np.testing.assert_allclose(
            [word.box.x0, word.box.x1], offset + np.array([columns.min(), columns.max()]), atol=10
        )
        assert word.box.y0 < np.median(rows) < word.box.y1 and len(word.glyphs) == 6


def test_reading_holds_only_a_few_pages_at_a_time(gmm, unseen):
    taken = itertools.count()
    endless = (unseen[next(taken) % len(unseen)] for _ in itertools.count())
    assert len(list(itertools.islice(hmmocr.recognize_lazily(endless, gmm, jobs=2), 100))) == 100
    assert next(taken) < 140


def test_a_bad_image_raises_unless_a_handler_takes_it(gmm, unseen):
    with pytest.raises(hmmocr.InputError, match=r"missing\.png"):
        hmmocr.recognize([unseen[0], "missing.png"], gmm)
    errors = []
    assert len(hmmocr.recognize(["missing.png", unseen[0]], gmm, on_error=errors.append)) == len(errors) == 1


def test_another_lm_steers_the_reading_and_its_new_letters_borrow_a_model(gmm, tmp_path, rng):
    write_arpa(estimate(["thé markét"] * 20, order=4), tmp_path / "lm.arpa")
    assert hmmocr.recognize(draw_line("the market", rng), gmm, lm=tmp_path / "lm.arpa")[0].text == "thé markét"


def test_words_and_marks_cropped_to_their_ink_are_read(cnn, rng):
    texts, crops = ["market", "of", "a", "we", "1802", "."] * 3, []
    for text in texts:
        grey = np.asarray(draw_line(text, rng))
        rows, columns = np.nonzero(grey < np.median(grey) - 40)
        crops.append(grey[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1])
    read = [page.text for page in hmmocr.recognize(crops, cnn)]
    assert all(read) and sum(map(str.__eq__, read, texts)) >= 14, read


def test_cuda_reads_what_the_cpu_reads(cuda, cnn, unseen, tmp_path):
    cnn.save(tmp_path / "model")
    on_gpu = hmmocr.recognize(unseen, tmp_path / "model", device="cuda")
    assert [page.text for page in on_gpu] == [page.text for page in hmmocr.recognize(unseen, cnn)]


def test_a_gmm_does_not_pretend_to_use_cuda(gmm, unseen):
    with pytest.raises(hmmocr.UsageError, match="only on the device cpu"):
        hmmocr.recognize(unseen, gmm, device="cuda")


def test_a_line_past_the_limit_is_refused_and_not_squeezed(gmm):
    fence = np.tile(np.pad(np.zeros((8, 2), np.uint8), 3, constant_values=255), 30_000)
    with pytest.raises(hmmocr.InputError, match="too long for one line"):
        hmmocr.recognize(fence, gmm)


def test_what_is_compiled_ahead_is_the_search_that_reading_needs(gmm, unseen):
    hmmocr.recognize(unseen[0], gmm)
    needed = list(beam._search.signatures)
    assert runpy.run_path(importlib.import_module(kernels.AHEAD).__file__, run_name="__main__")["lattice"]
    assert beam._search.signatures == needed
