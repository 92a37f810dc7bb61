import subprocess
import sys
import urllib.error
import urllib.request

import pytest
from PIL import Image

import hmmocr


@pytest.fixture(scope="module")
def served(tmp_path_factory, scan, cnn):
    pytest.importorskip("fastapi")
    folder = tmp_path_factory.mktemp("served")
    Image.fromarray(scan[0]).save(folder / "<img src=x>.png")
    hmmocr.index(folder, folder / "index", model=cnn)
    with subprocess.Popen(
        [sys.executable, "-m", "hmmocr", "serve", folder / "index"], stdout=subprocess.PIPE, text=True
    ) as process:
        yield process.stdout.readline().strip(), folder / "index"
        process.kill()


def test_a_search_leads_through_the_slider_to_the_hit_on_its_page(served, browser, scan):
    word, page, errors = max(scan[1][5].text.split()[:-1], key=len), browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(served[0])
    page.fill("#text", word)
    with page.expect_response("**/strip?*") as strip:
        page.press("#text", "Enter")
    hits, options = page.locator("#hits li:visible"), {"ignore_case": True, "ignore_accents": True}
    assert strip.value.ok and hits.count() == len(sure := hmmocr.spot(served[1], word, threshold=0.1, **options))
    assert "<img src=x>.png" in hits.first.inner_text() and not page.locator("img").count()
    hits.first.click()
    assert int(page.wait_for_selector("#page rect").get_attribute("y")) == sure[0].box.y0
    page.fill("#text", word + "e")
    page.press("#text", "Enter")
    page.wait_for_selector("#status:text-matches('^0 of')")
    page.fill("#threshold", "-4")
    assert hits.count() == len(hmmocr.spot(served[1], word + "e", **options)) > 0
    page.fill("#text", "жук")
    page.press("#text", "Enter")
    assert "does not know" in page.wait_for_selector("#status.failed").inner_text() and not errors


def test_the_page_of_hits_needs_no_other_file_and_keeps_text_as_text(served, browser, tmp_path):
    hmmocr.write_hits(hits := hmmocr.spot(served[1], "the", top=3), tmp_path / "hits.html")
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "hits.html").as_uri())
    assert page.locator("figure image").count() == len(hits) > 0 and not page.locator("img").count()
    assert [own for own in requests if not own.startswith("data:")] == [(tmp_path / "hits.html").as_uri()]


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("hits?query=a", b"{}", 405),
        ("../hits?query=a", None, 403),
        ("pages/1/strip?x0=0&y0=0&x1=99999&y1=99999", None, 400),
    ],
)
def test_the_server_writes_nothing_and_answers_only_its_own_address(served, path, body, status):
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(urllib.parse.urljoin(served[0], path), body)
    assert refusal.value.code == status
