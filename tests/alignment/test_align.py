import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import hmmocr
from examples.make_lines import draw_line, sentence
from hmmocr.formats.editions import read_edition
from tests.pages import alto, draw_page, save


def words_of(pages):
    return [word for page in pages for line in page.lines for word in line.words]


@pytest.mark.parametrize("model", ["gmm", "cnn"])
def test_words_land_on_their_ink(request, rng, model):
    parts = [np.asarray(draw_line(word, np.random.default_rng(1))) for word in ("harbour", "of", "Bergen")]
    parts = [np.where(own < 170, own, 230)[:, 15 : 12 + np.flatnonzero((own < 150).any(0))[-1]] for own in parts]
    (page,) = hmmocr.align([(np.hstack(parts).astype(np.uint8), "harbour of Bergen")], request.getfixturevalue(model))
    starts = np.cumsum([0, *(own.shape[1] for own in parts)])
    for word, part, start in zip(page.lines[0].words, parts, starts, strict=False):
        inked = start + np.flatnonzero((part < 150).any(0))
        assert 0 <= inked[0] - word.box.x0 <= 12 and 0 <= word.box.x1 - inked[-1] <= 12 and word.confidence > 0.5
        assert [glyph.text for glyph in word.glyphs] == list(word.text)


def test_bad_texts_get_low_confidence_or_a_name(unseen, cnn, tmp_path, caplog):
    rest = unseen[0].text.split()[1:]
    texts = [" ".join(["Ωμέγα", *rest]), "", "far too long " * 40, "x" * 5000]
    pages = hmmocr.align(
        [*((unseen[0].image, text) for text in texts), (np.full((40, 300), 255, np.uint8), "blank")], cnn
    )
    assert [page.lines[0].confidence < 0.5 for page in pages] == [True] * 5 and caplog.text.count("is not aligned") == 4
    assert [word.confidence > 0.5 for word in pages[0].lines[0].words][::2] == [False, True, True]
    hmmocr.write(pages, tmp_path / "out.tsv")
    rows = [row.split("\t") for row in (tmp_path / "out.tsv").read_text().splitlines()]
    assert rows[0][:7] == ["image", "word", "x0", "x1", "y0", "y1", "confidence"]
    assert [row[1] for row in rows[1:]] == " ".join([*texts, "blank"]).split() and rows[-1][2:7] == [
        "",
        "",
        "",
        "",
        "0.0000",
    ]


def test_check_ranks_a_wrong_line_first_and_points_at_its_word(unseen, cnn):
    words = unseen[7].text.split()
    wrong = replace(
        unseen[7], lines=(hmmocr.Line(" ".join([*words[:2], "quickly" if words[2] != "quickly" else "a", *words[3:]])),)
    )
    first, second, *_ = hmmocr.check([*unseen[:7], wrong, *unseen[8:]], model=cnn).suspects
    assert (first.line, first.word_number) == (wrong.label, 3) and first.confidence < 0.1 < second.confidence


@pytest.fixture(scope="module")
def volume():
    """Four pages of lines that run on, with words broken across them, and 96 standing for "with"."""
    rng = np.random.default_rng(3)
    words = [own for _ in range(44) for own in [*sentence(rng, 4).rstrip(",.").split(), "with"] if own != "96"]
    text, lines = " ".join(words).replace("with", "96"), []
    while len(text) > 40:
        cut = next(at for at in range(26, 40) if " " not in text[at - 2 : at + 2] or text[at] == " ")
        lines, text = [*lines, text[:cut]], text[cut:].strip()
    lines.append(text)
    pages = [
        hmmocr.Page(f"l{n}", draw_line(own, rng), (hmmocr.Line(own),), f"page{n // 10}") for n, own in enumerate(lines)
    ]
    return pages, words


def aligned(pages, model, folder, words):
    return hmmocr.align(pages, model, text=save(folder, {"edition.txt": " ".join(words)}) / "edition.txt")


def placed(pages):
    return [word.edition for word in words_of(pages) if word.edition and not word.continues]


def test_an_edition_is_placed_and_both_spellings_are_kept(volume, cnn, tmp_path):
    pages, words = volume
    edition = [own.upper() + ";" if place % 9 == 0 else own for place, own in enumerate(words)]
    done = aligned(pages, cnn, tmp_path, edition)
    assert (
        placed(done) == edition
        and not any(page.unplaced for page in done)
        and any(own.continues for own in words_of(done))
    )
    assert hmmocr.evaluate(pages, hypotheses=done).cer < 1
    assert {word.text for word in words_of(done) if word.edition == "with"} == {"96"}
    assert " ".join(page.text for page in hmmocr.sure_parts(done, 0, spelling="edition")).split() == edition


def test_what_only_one_side_has_is_left_out_and_pages_may_be_out_of_order(volume, cnn, tmp_path):
    pages, words = volume
    foreign = ["nothing", "like", "those", "phrases", "occurs", "anywhere"]
    done = aligned([*pages[20:], *pages[:20]], cnn, tmp_path, [*words[:32], *foreign, *words[32:100], *words[112:]])
    done = [*done[-20:], *done[:-20]]
    assert [passage for page in done for passage in page.unplaced] == [" ".join(foreign)]
    assert placed(done) == [*words[:100], *words[112:]]
    assert all(word.confidence <= 0.5 for word in words_of(done) if not word.edition)
    kept = list(hmmocr.sure_parts(done))
    assert len(pages) / 2 < len(kept) < len(pages) and all(word.edition for word in words_of(kept))


def test_another_text_is_not_forced_in(volume, cnn, tmp_path):
    other = " ".join(sentence(np.random.default_rng(seed)) for seed in range(500, 900)).split()
    done = aligned(volume[0], cnn, tmp_path, other)
    assert len(placed(done)) < 0.01 * len(other) and sum(
        len(own.split()) for page in done for own in page.unplaced
    ) > 0.99 * len(other)
    assert not placed(aligned(volume[0][:2], cnn, tmp_path, []))


def test_bare_pages_and_a_folder_of_texts_become_ground_truth(tmp_path, scan, gmm_path, run):
    pixels, drawn = scan
    other, lines = draw_page(1)
    files = {"scans/a.png": pixels, "scans/B 2.png": other, "scans/lacking.png": other}
    save(
        tmp_path,
        files
        | {
            "text/a.txt": "\ufeff" + "\r\n".join(own.text for own in drawn),
            "text/b_2.txt": " ".join(own.text for own in lines),
        },
    )

    def align(*options):
        result = run("align", tmp_path / "scans", "-m", gmm_path, "--text", tmp_path / "text", *options)
        assert result.returncode == 0 and 'lacking.png" has no text' in result.stderr
        return result

    rows = [json.loads(row) for row in align("--format", "jsonl").stdout.splitlines()]
    assert [word["edition"] for row in rows for word in row["words"] if word["edition"]] == " ".join(
        own.text for own in lines + drawn
    ).split()
    align("-o", tmp_path / "lines", "--format", "kraken")
    kept = [page.text for page in hmmocr.read(tmp_path / "lines")]
    assert len(kept) > 12 and set(kept) <= {own.text for own in lines + drawn}
    align("-o", tmp_path / "words", "--format", "page", "--min-confidence", 0.6, "--unit", "words")
    assert (
        len(hmmocr.read(tmp_path / "words/a.xml")[0].lines) > 40
        and not hmmocr.read(tmp_path / "words/lacking.xml")[0].lines
    )


def test_alignment_is_written_back_under_the_lines_own_ids(tmp_path, scan, gmm_path, run):
    save(tmp_path / "in", {"scan.png": scan[0], "scan.xml": alto(scan[1])})
    assert run("align", tmp_path / "in", "-m", gmm_path, "-o", tmp_path / "out", "--format", "alto").returncode == 0
    lines = hmmocr.read(tmp_path / "out")[0].lines
    assert [(own.id, [word.text for word in own.words]) for own in lines] == [
        (f"l{n}", own.text.split()) for n, own in enumerate(scan[1], 1)
    ]
    assert "--text" in run("align", tmp_path / "in/scan.png", "-m", gmm_path).stderr


def test_a_word_that_only_the_edition_breaks_is_joined(rng, cnn, tmp_path):
    page = [(draw_line("we crossed the harbour in March", rng), "")]
    (done,) = aligned(page, cnn, tmp_path, ["we crossed the har-\nbour in March"])
    assert [word.edition for word in done.lines[0].words] == [
        "we",
        "crossed",
        "the",
        "harbour",
        "in",
        "March",
    ] and not done.unplaced


def test_tei_without_its_header_notes_and_apparatus(tmp_path):
    tei = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader>Title</teiHeader><text><front>Preface</front><body>
    <p>In <choice> <abbr>dno</abbr> <expan>domino</expan> </choice>,<note>see <hi>p. 4</hi></note> sal<hi>u</hi>
    <lb break="no"/>
    tem<lb/>d<ex>ici</ex>t <!-- x --><app>
      <lem>ille</lem> <rdg>iste</rdg></app><pb/><fw>12</fw>finis</p><p>Amen</p></body></text></TEI>"""
    assert [tuple(own) for own in read_edition(save(tmp_path, {"a.xml": tei}) / "a.xml")] == [
        ("In", "In", False), ("domino,", "dno,", False), ("salutem", "salutem", True), ("dicit", "dt", False),
        ("ille", "ille", True), ("finis", "finis", True), ("Amen", "Amen", True),
    ]  # fmt: skip


def test_docx_without_its_deletions_and_footnotes(tmp_path):
    body = "<p><r><t>Ca</t></r><r><t>put</t><tab/><t>unum</t></r><del><r><t>x</t></r></del></p>"
    body += "<p><ins><r><t>duo</t></r></ins></p>"
    with zipfile.ZipFile(tmp_path / "a.docx", "w") as file:
        file.writestr("word/document.xml", f'<document xmlns="urn:w"><body>{body}</body></document>')
        file.writestr("word/footnotes.xml", "<p><t>note</t></p>")
    assert [own.text for own in read_edition(tmp_path / "a.docx")] == ["Caput", "unum", "duo"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("a.txt", b"\xe9", "not UTF-8"), ("a.xml", "<alto/>", "not TEI"), ("a.docx", "x", "cannot be read")],
)
def test_a_bad_edition_is_named_before_any_page_is_read(tmp_path, gmm, name, content, cause):
    with pytest.raises(hmmocr.InputError, match=cause):
        hmmocr.align("unread.png", gmm, text=save(tmp_path, {name: content}) / name)


def test_an_editions_letter_that_the_model_never_saw_is_not_sure(rng, cnn, tmp_path):
    page = [(draw_line("we crossed the Zeebrugge harbour in March", rng), "")]
    (done,) = aligned(page, cnn, tmp_path, ["we crossed the Zeebrugge harbour in March"])
    assert [word.confidence > 0.5 for word in done.lines[0].words][2:5] == [True, False, True]
