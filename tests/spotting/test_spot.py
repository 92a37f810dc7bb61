import pytest

import hmmocr
from hmmocr.formats.index_file import IndexFile
from hmmocr.spotting import ranking
from tests.pages import Drawn, alto, paper, save
from tests.posteriors import save_posteriors

LINES = {
    "a/1": "Captain Meyer, of the Fort.",
    "a/2": "the {c7e3}at is well-known",
    "b/3": "{C5c5}aptain Müller and the fort",
    "b/4": "Commiſsary Maier: 100% 'sure'; why?",
    "b/5": "北京大学 *",
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    (folder / "lines.tsv").write_text("image\n" + "".join(f"{name}.png\n" for name in LINES))
    hmmocr.index(folder / "lines.tsv", folder / "index", model=save_posteriors(folder / "out.npz", LINES, "bDOPR"))
    (folder / "out.npz").unlink()
    return folder / "index"


@pytest.fixture(params=["rare", "frequent"])
def frequency(request, monkeypatch):
    """Phrases of frequent words are found in another way."""
    monkeypatch.setattr(ranking, "FREQUENT", 1 if request.param == "frequent" else 500)


def found(index, query, **options):
    return {hit.image[2]: round(hit.score, 1) for hit in hmmocr.spot(index, query, threshold=0.1, **options)}


@pytest.mark.parametrize(
    ("query", "options", "expected"),
    [
        ("the", {}, {"1": 1, "2": 1, "3": 1}),
        ("cat", {}, {"2": 0.7}),
        ("eat", {}, {"2": 0.3}),
        ("Capt", {}, {}),
        ("Captain", {}, {"1": 1, "3": 0.5}),
        ("captain", {"ignore_case": True}, {"1": 1, "3": 1}),
        ("Fort", {}, {"1": 1}),
        ("Fort.", {}, {"1": 1}),
        ("fort.", {}, {}),
        ("Meyer,", {}, {"1": 1}),
        ("Meyer of", {}, {"1": 1}),
        ("the cat is", {}, {"2": 0.7}),
        ("the is", {}, {}),
        ("Fort the", {}, {}),
        ("known", {}, {"2": 1}),
        ("well-known", {}, {"2": 1}),
        ("Muller", {"ignore_accents": True}, {"3": 1}),
        ("Mu\u0308ller", {}, {"3": 1}),
        ("Commissary", {}, {}),
        ("Commissary", {"ignore_accents": True}, {"4": 1}),
        ("meyer", {"fuzzy": True}, {"1": 1, "4": 1}),
        ("M*", {}, {"1": 1, "3": 1, "4": 1}),
        ("*tain", {}, {"1": 1, "3": 1}),
        ("*ptai*", {}, {"1": 1, "3": 1}),
        ("?at", {}, {"2": 1}),
        ("M?ller and", {}, {"3": 1}),
        ("why?", {}, {"4": 1}),
        ("100%", {}, {"4": 1}),
        ("‘sure’", {}, {"4": 1}),
        ("'the", {}, {}),
        ("%", {}, {"4": 1}),
        ("'; DROP tables; --", {}, {}),
        ("京大", {}, {"5": 1}),
        ("北大", {}, {}),
        ("*", {}, {"5": 1}),
        ("the", {"within": "b"}, {"3": 1}),
    ],
)
def test_a_query_finds_its_lines_with_neither_images_nor_model(index, query, options, expected, frequency):
    assert found(index, query, **options) == expected


def test_a_word_that_was_misread_outright_comes_after_the_others(index):
    first, second = hmmocr.spot(index, "Fort")
    assert (first.image, second.image) == ("a/1.png", "b/3.png") and second.score < 0.01


def test_a_path_narrows_the_search_wherever_it_is_given_from(index, monkeypatch):
    (index.parent / "a").mkdir()
    monkeypatch.chdir(index.parent / "a")
    assert [len(found(index, "the", within=own)) for own in (".", "..", "../..")] == [2, 3, 3]
    with pytest.raises(hmmocr.InputError, match="no line in"):
        found(index, "the", within="c")


def test_bad_queries_are_named_and_the_others_answered(index, run, tmp_path):
    (tmp_path / "queries").write_bytes("\ufeffcat\r\n\r\nжук\r\n".encode())
    result = run("spot", index, " ", "x" * 400, "--queries", tmp_path / "queries", "--top", 1)
    assert result.returncode == 1 and all(own in result.stderr for own in ("is empty", "too long", "not know ж у к"))
    header, row = (own.split("\t") for own in result.stdout.splitlines())
    assert header == ["query", "image", "score", "x0", "x1", "y0", "y1"] and row[:2] == ["cat", "a/2.png"]


def test_words_and_phrases_go_on_in_the_next_line_of_a_page(tmp_path, frequency):
    texts = ["send it imme-", "diately to Fort", "Cumberland"]
    drawn = [Drawn("", hmmocr.document.Box(50, 50 + 80 * row, 900, 100 + 80 * row)) for row in range(3)]
    (page,) = hmmocr.read(save(tmp_path / "pages", {"scan.png": paper(), "scan.xml": alto(drawn)}))
    model = save_posteriors(tmp_path / "out.npz", {line.id: text for line, text in zip(page.lines, texts, strict=True)})
    hmmocr.index(page, tmp_path / "index", model=model)
    for query, row in ("immediately", 0), ("it immediately to", 0), ("Fort Cumberland", 1):
        (hit,) = hmmocr.spot(tmp_path / "index", query, threshold=0.9)
        assert hit.line == page.lines[row].id and hit.box.x0 > 250 > hit.rest.x0 and hit.box.y1 < hit.rest.y1
    assert not hmmocr.spot(tmp_path / "index", "to Cumberland", threshold=0.01)


def test_the_best_hits_are_those_of_a_full_search_and_need_few_lines(tmp_path, monkeypatch, frequency):
    lines = {f"{at}": f"a {{c{1 + at % 9}e{9 - at % 9}}}at" if at % 2 else "a dog" for at in range(180)}
    model = hmmocr.load(save_posteriors(tmp_path / "out.npz", lines))
    hmmocr.index([f"{own}.png" for own in lines], tmp_path / "index", model=model)
    everything, visited, line = hmmocr.spot(tmp_path / "index", "a cat", top=0), [], IndexFile.line
    monkeypatch.setattr(IndexFile, "line", lambda self, number: visited.append(number) or line(self, number))
    best = hmmocr.spot(tmp_path / "index", "a cat", top=15)
    assert [own.score for own in best] == [own.score for own in everything[:15]] and len(everything) == 90
    assert len(visited) < 60
