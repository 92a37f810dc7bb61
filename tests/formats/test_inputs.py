import pytest

import hmmocr

ROWS = [("a/1.png", 'He said "no", twice'), ("a/2.png", "NA"), ("a/3.png", "007"), ("a/4.png", "été; x")]
CLEAN = "image\ttext\n" + "".join(f"{image}\t{text}\n" for image, text in ROWS)
COMMAS = 'image,text\na/1.png,"He said ""no"", twice"\na/2.png,NA\na/3.png,007\na/4.png,été; x\n'
SAVED = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "header case": CLEAN.replace("image\ttext", " Image\tTEXT "),
    "no header": CLEAN.split("\n", 1)[1],
    "title and blank rows": "Letters, 1755\t\n\n" + CLEAN.replace("NA\n", "NA\n\t\n\n"),
    "header repeated": CLEAN.replace("NA\n", "NA\nimage\ttext\n"),
    "other columns": "".join(f"n\t{text}\t{image}\t\n" for image, text in [("image", "text"), *ROWS]),
    "windows paths": CLEAN.replace("/", "\\"),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "quoted tabs": CLEAN.replace('He said "no", twice', '"He said ""no"", twice"'),
    "quoted tabs, cell of two lines": CLEAN.replace('He said "no", twice', '"He said\n""no"", twice"'),
    "control characters": CLEAN.replace("NA", "N\u200bA\x00"),
    "commas": COMMAS,
    "cell of two lines": COMMAS.replace("He said", "He\nsaid"),
    "semicolons": 'image;text\na/1.png;"He said ""no"", twice"\na/2.png;NA\na/3.png;007\na/4.png;"été; x"\n',
}


def read(folder, content, **options):
    (folder / "lines.tsv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return hmmocr.read(folder / "lines.tsv", **options)


@pytest.mark.parametrize("name", SAVED)
def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path, name):
    found = [(page.image, page.text) for page in read(tmp_path, SAVED[name])]
    assert found == [(tmp_path / image, text) for image, text in ROWS]


@pytest.mark.parametrize("text", ['"', '"Hello"', '" Yes , sir "', '"open', 'shut"'])
def test_a_quote_in_a_tsv_is_a_character(tmp_path, text):
    assert [page.text for page in read(tmp_path, f"image\ttext\n1.png\t{text}\n2.png\tb\n")] == [text, "b"]


def test_every_bad_row_is_named_and_the_others_are_read(tmp_path):
    errors = []
    pages = read(tmp_path, "image\ttext\n1.png\ta\tb\n\n\tc\n3.png\td\n", on_error=errors.append)
    assert [page.origin[-5:] for page in pages] == ["row 5"]
    assert "row 2 has 3 cells" in str(errors[0]) and "row 4 names no image" in str(errors[1])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("file\twords\n1.png\ta\n", 'no column "image"'),
        ("", 'no column "image"'),
        ("image\ttext\ttext\n", "two columns"),
        ('image,text\n1.png,"open\n2.png,b\n', "row 2"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_names_the_cause(tmp_path, content, cause):
    with pytest.raises(hmmocr.InputError, match=cause):
        read(tmp_path, content)


def test_a_folder_pairs_images_with_their_texts_in_natural_order(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in "l10.png", "l2.JPG", "sub/l1.bin.png", ".hidden.png", "._l2.JPG", "notes.txt":
        (tmp_path / name).touch()
    (tmp_path / "l2.gt.txt").write_bytes("\ufefftwo\r\n".encode())
    (tmp_path / "sub/l1.gt.TXT").write_text("one\n")
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    (tmp_path / "out.tsv").write_text("image\ttext\tconfidence\nl2.JPG\ttoo\t0.5\n")
    found = [(page.image.name, page.text) for page in hmmocr.read(tmp_path)]
    assert found == [("l2.JPG", "two"), ("l10.png", None), ("l1.bin.png", "one")]


def test_a_folder_is_read_through_its_one_manifest_and_never_mixes_several(tmp_path, corpus):
    read(tmp_path, CLEAN)
    assert len(hmmocr.read(tmp_path)) == len(ROWS)
    with pytest.raises(hmmocr.InputError, match=r"several manifests \(test.tsv, train.tsv\)"):
        hmmocr.read(corpus)


def test_an_empty_folder_and_a_text_without_its_image_are_named(tmp_path):
    with pytest.raises(hmmocr.InputError, match="holds no image"):
        hmmocr.read(tmp_path)
    (tmp_path / "lost.gt.txt").write_text("a")
    with pytest.raises(hmmocr.InputError, match=r"lost\.gt\.txt has no image"):
        hmmocr.read(tmp_path)
