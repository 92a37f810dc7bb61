import pytest

import hmmocr

TEXT = (
    "Dear mother, we have been waiting for your letter since the beginning of the winter, and hope that you are well."
)


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text(f"{TEXT}\n\nThey will send the money tomorrow\n")
    return tmp_path / "text.txt"


def test_the_lines_show_their_text_and_depend_only_on_the_seed(text, tmp_path):
    one, two = (hmmocr.read(hmmocr.synth(text, tmp_path / str(jobs), lines=9, jobs=jobs)) for jobs in (1, 2))
    assert f"{one[0].text} {one[1].text}" == TEXT and one[3].text == one[0].text and len({own.group for own in one}) > 2
    assert [own.image.read_bytes() for own in one] == [own.image.read_bytes() for own in two]
    assert hmmocr.evaluate(one).cer < 10


def test_letters_that_no_font_has_are_named_and_earlier_lines_are_kept(text, tmp_path, run):
    text.write_text("a line\na 字 line\n")
    result = run("synth", text, "-o", tmp_path / "out")
    assert result.returncode == 1 and "(字)" in result.stderr and len(hmmocr.read(tmp_path / "out/lines.tsv")) == 1
    with pytest.raises(hmmocr.UsageError, match="--overwrite"):
        hmmocr.synth(text, tmp_path / "out")
    with pytest.raises(hmmocr.InputError, match="not a font"):
        hmmocr.synth(text, tmp_path / "other", fonts=text)


def test_an_earlier_set_stays_true_until_a_new_one_is_whole(text, tmp_path):
    def interrupt(step, done):
        raise KeyboardInterrupt

    manifest = hmmocr.synth(text, out := tmp_path / "out")
    before = {own.image: own.image.read_bytes() for own in hmmocr.read(manifest)}
    text.write_text("another text")
    with pytest.raises(KeyboardInterrupt):
        hmmocr.synth(text, out, overwrite=True, progress=interrupt)
    assert {own.image: own.image.read_bytes() for own in hmmocr.read(out / "lines.tsv")} == before
    assert [own.image for own in hmmocr.read(hmmocr.synth(text, out, overwrite=True))] == list(out.glob("*.png"))
