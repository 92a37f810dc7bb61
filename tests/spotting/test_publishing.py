import json
import shutil
import subprocess
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from PIL import Image

import hmmocr
from hmmocr.formats.catalogue import Catalogue
from hmmocr.spotting import service
from hmmocr.spotting.queries import Looseness

CATALOGUE = """Image;Shelfmark;Link;Canvas;Manifest;Width
vol1;MS <b>1</b>;https://example.org/1;;https://example.org/1/manifest;
vol1/p0.png;;;https://example.org/1/canvas/0;;{}
"""


def found(index, query="*e*", **options):
    return sorted(hit[:6] for hit in hmmocr.spot(index, query, top=0, threshold=0.01, **options))


def test_indexes_made_apart_merge_into_the_one_made_at_once(archive, gmm_path, tmp_path, run):
    hmmocr.index(archive, whole := tmp_path / "whole", model=gmm_path)
    for name in "vol1", "vol2":
        hmmocr.index(archive / name, tmp_path / "parts/deep" / f"{name}.index", model=gmm_path)
    for _ in range(2):
        assert "Images: 6." in run("merge", tmp_path / "parts/deep", "-o", merged := tmp_path / "merged").stderr
    assert found(merged) == found(whole) == found(tmp_path / "parts/deep") != []
    assert found(merged, within="vol2") == found(whole, within="vol2") == found(tmp_path / "parts/deep", within="vol2")
    assert hmmocr.spot(merged, "*e*")[0].page.opened().image.exists() and hmmocr.index(archive, merged) == (0, 6)


def test_indexes_of_two_models_merge_into_one_that_is_only_searched(archive, gmm, tmp_path):
    parts = tmp_path / "a", tmp_path / "b"
    hmmocr.index(archive / "vol1", parts[0], model=gmm)
    hmmocr.index(archive / "vol2", parts[1], model=gmm.with_weights(lm_weight=9))
    hmmocr.merge(parts, tmp_path / "all")
    assert found(tmp_path / "all") == sorted(found(parts[0]) + found(parts[1]))
    with pytest.raises(hmmocr.UsageError, match="several models"):
        hmmocr.index(archive, tmp_path / "all", model=gmm)


@pytest.fixture(scope="module")
def collection(tmp_path_factory, scan, gmm):
    folder = tmp_path_factory.mktemp("collection")
    for name in "vol1", "vol2":
        (folder / name).mkdir()
        for number in range(7):
            Image.fromarray(scan[0]).save(folder / name / f"p{number}.png", compress_level=0)
    (folder / "catalogue.csv").write_text(CATALOGUE.format(2 * scan[0].shape[1]))
    hmmocr.index(folder, folder / "index", model=gmm)
    return folder


@pytest.fixture(scope="module")
def word(scan):
    return max(scan[1][5].text.split()[1:-1], key=len)


def test_the_export_has_what_a_search_finds(collection, word, run):
    result = run("export", collection / "index", "--catalogue", collection / "catalogue.csv", "--threshold", 0.5)
    rows = [own for own in map(json.loads, result.stdout.splitlines()) if own["word"] == word]
    hits = hmmocr.spot(collection / "index", word, threshold=0.5, catalogue=collection / "catalogue.csv")
    assert sorted((own["page"], tuple(own["box"]), own["shelfmark"], own["link"]) for own in rows) == sorted(
        (own.image, own.box, own.shelfmark, own.link) for own in hits
    )
    assert max(own["probability"] for own in rows) == pytest.approx(hits[0].score, abs=0.01)
    assert {("vol1" in own.image, own.shelfmark) for own in hits} == {(True, "MS <b>1</b>"), (False, "")}


def test_hits_carry_their_shelfmark_and_link_in_each_format(collection, word, tmp_path):
    hits = hmmocr.spot(collection / "index", word, within="vol1", top=1, catalogue=collection / "catalogue.csv")
    for suffix, wanted in (
        ("tsv", "\tMS <b>1</b>\thttps://example.org/1\n"),
        ("jsonl", '"shelfmark": "MS <b>1</b>", "link": "https://example.org/1"'),
        ("html", '"https://example.org/1" rel="noreferrer">MS &lt;b&gt;1'),
    ):
        hmmocr.write_hits(hits, path := tmp_path / f"hits.{suffix}")
        assert wanted in path.read_text()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("a,b,javascript:alert(1)", "must begin with"), ("a,b,\na,c,", "second time"), ("a,MS 1, f. 2,", "row 2")],
)
def test_a_bad_catalogue_names_its_row(tmp_path, rows, cause):
    (tmp_path / "c.csv").write_text(f"image,shelfmark,link\n{rows}\n")
    with pytest.raises(hmmocr.InputError, match=cause):
        Catalogue(tmp_path / "c.csv")


@pytest.fixture(scope="module")
def get(collection):
    pytest.importorskip("fastapi")
    options = "--host", "127.0.0.1", "--catalogue", collection / "catalogue.csv"
    command = [sys.executable, "-m", "hmmocr", "serve", collection / "index", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:

        def get(path, method="GET"):
            request = urllib.request.Request(path if path.startswith("http") else get.base + path, method=method)
            try:
                reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
            except urllib.error.HTTPError as error:
                reply = error
            get.headers, content = reply.headers, reply.read()
            return reply.status, json.loads(content) if "json" in reply.headers["content-type"] else content

        get.base = process.stdout.readline().strip()
        yield get
        process.kill()


def test_content_search_2(get, collection, word):
    status, reply = get(f"iiif/2/search/vol1?q={word.upper()}&user=someone")
    assert (status, get.headers["access-control-allow-origin"], reply["ignored"]) == (200, "*", ["user"])
    assert reply["@context"] == "http://iiif.io/api/search/2/context.json" and reply["type"] == "AnnotationPage"
    hits = hmmocr.spot(collection / "index", word, within="vol1", threshold=0.1, ignore_case=True)
    assert (
        len({own["id"] for own in reply["items"]}) == len(hits) >= 7 and get(reply["id"])[1]["items"] == reply["items"]
    )
    x0, y0, x1, y1 = (2 * own for own in hits[0].box)
    first, context = reply["items"][0], reply["annotations"][0]["items"][0]
    assert first["body"] == {"type": "TextualBody", "value": word, "format": "text/plain"}
    assert first["target"]["id"] == f"https://example.org/1/canvas/0#xywh={x0},{y0},{x1 - x0},{y1 - y0}"
    assert first["target"]["partOf"]["label"] == {"none": ["MS <b>1</b>"]}
    (quoted,) = context["target"]["selector"]
    assert context["target"]["source"] == first["id"] and quoted["prefix"] + word + quoted["suffix"] == hits[0].text
    assert not get(f"iiif/2/search?q={word}&motivation=commenting")[1]["items"]


def test_content_search_1(get, word):
    reply = get(f"iiif/1/search/vol2?q={word}&date=x")[1]
    first = reply["resources"][0]
    assert (reply["@type"], reply["@context"][1]) == ("sc:AnnotationList", "http://iiif.io/api/search/1/context.json")
    assert reply["within"] == {"@type": "sc:Layer", "ignored": ["date"], "total": len(reply["hits"])}
    assert (first["motivation"], first["resource"]["chars"]) == ("sc:painting", word) and "#xywh=" in first["on"]
    assert reply["hits"][0]["annotations"] == [first["@id"]]


def test_with_no_query_the_pages_of_results_hold_every_line_once(get):
    pages = [get("iiif/2/search")[1]]
    while "next" in pages[-1]:
        pages.append(get(pages[-1]["next"]["id"])[1])
    assert len({own["id"] for page in pages for own in page["items"]}) == get("state")[1]["lines"] > 100
    assert pages[1]["prev"]["id"] == pages[1]["partOf"]["first"]["id"] == pages[0]["id"]


@pytest.mark.parametrize(
    ("path", "method", "status"),
    [
        ("hits?query=" + "a" * 301, "GET", 400),
        ("hits?query=*e*", "GET", 400),
        ("hits?query=a*b*c*d*e*f", "GET", 400),
        ("iiif/2/search/" + quote("/", safe="") + "tmp?q=the", "GET", 404),
        ("pages/99/image", "GET", 404),
        ("static/%2e%2e/server.py", "GET", 404),
        ("hits?query=the", "POST", 405),
        ("pages/1", "PUT", 405),
    ],
)
def test_the_public_page_has_limits(get, path, method, status):
    assert get(path, method)[0] == status


def test_it_tells_no_path_and_shows_no_other_image(get, collection, word, unseen):
    assert {own["image"][:4] for own in get(f"hits?query={word}")[1]} == {"vol1", "vol2"}
    shutil.copy(unseen[0].image, collection / "vol2/p6.png")
    assert get("pages/14/image") == (500, {"detail": "The server cannot open this."})
    assert get("pages/13/image")[0] == 200


def test_a_search_that_takes_too_long_is_stopped(collection, monkeypatch):
    monkeypatch.setattr(service, "PUBLIC_SECONDS", 0)
    with pytest.raises(hmmocr.UsageError, match="too long"):
        service.Service(collection / "index", None, is_public=True).hits("the", Looseness(), 10)


def test_fifty_clients_get_the_same_answer(get, word):
    with ThreadPoolExecutor(50) as clients:
        replies = list(clients.map(get, [f"hits?query={word}"] * 100))
    assert replies[0][0] == 200 and replies[0][1] and replies == replies[:1] * 100


def test_the_page_links_to_the_catalogue(get, word, browser):
    (page := browser.new_page()).goto(get.base)
    page.fill("#text", word)
    page.press("#text", "Enter")
    assert page.wait_for_selector("#hits a").get_attribute("href") == "https://example.org/1"
    assert "MS <b>1</b>" in page.inner_text("#hits li")
