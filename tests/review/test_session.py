import http.client
import json
import shutil
from urllib.parse import urlsplit

import pytest

import hmmocr
from hmmocr.document import Box
from hmmocr.formats.review_file import Conflict
from hmmocr.review.session import Edit
from hmmocr.review.task import open_review
from tests.pages import save


def apply(session, action, *lines, **fields):
    session.apply(Edit(action, 0, session.file.page(0)[1], lines, **fields))
    return session.file.page(0)[0].lines


def test_training_takes_only_accepted_lines_and_alignment_leaves_them_alone(export, scan, gmm, tmp_path):
    original, session = (export / "scan.xml").read_bytes(), open_review(export, gmm)
    with pytest.raises(hmmocr.InputError, match=r"export\.review: no line of this review has been accepted"):
        hmmocr.train(session.file.path, emissions="gmm")
    for number in range(3):
        apply(session, "accept", f"l{number + 1}", text=scan[1][number].text)
    lines = apply(session, "edge", "l1", word=0, side="x0", points=((5, 0),))
    assert session.file.path == tmp_path / "export.review" and (export / "scan.xml").read_bytes() == original
    assert hmmocr.train(session.file.path, emissions="gmm", distorted_copies=0).provenance["lines"] == 3
    assert hmmocr.evaluate(session.file.path, model=gmm.with_lexicon(["zzz"])).cer > 50
    text = save(tmp_path, {"text.txt": " ".join(own.text for own in scan[1]).upper()}) / "text.txt"
    for (page,) in hmmocr.align(session.file.path, gmm), hmmocr.align(session.file.path, gmm, text=text):
        assert page.lines[:3] == lines[:3] and page.lines[0].words[0].box.x0 == 5 and not page.unplaced
    hmmocr.convert(session.file.path, export, format="alto", overwrite=True)
    assert hmmocr.read(export)[0].lines[2].text == scan[1][2].text


def test_a_review_moves_with_its_images_even_out_of_a_zip_file(export, gmm, tmp_path):
    (tmp_path / "here").mkdir()
    open_review(shutil.make_archive(tmp_path / "here/export", "zip", export), gmm)
    (tmp_path / "here").rename(tmp_path / "there")
    assert hmmocr.recognize(tmp_path / "there/export.zip.review", gmm)[0].lines[0].words


def test_a_stale_edit_or_undo_is_refused(export, scan):
    session = open_review(export)
    revision = session.file.page(0)[1]
    apply(session, "write", "l1", text="first")
    edit = session.file.counts()["last_edit"]
    with pytest.raises(Conflict):
        session.apply(Edit("write", 0, revision, ("l1",), "second"))
    apply(session, "write", "l2", text="third")
    with pytest.raises(Conflict):
        session.file.undo(edit)
    assert [own.text for own in session.file.page(0)[0].lines[:2]] == ["first", "third"]


def test_splitting_and_joining_keep_the_text_and_its_place(export, scan, gmm):
    session = open_review(export, gmm)
    whole = session.file.page(0)[0].lines[0]
    left, right, *_ = apply(session, "split", "l1", points=((whole.words[2].box.x0, 0),))
    assert (len(left.words), f"{left.text} {right.text}") == (2, whole.text) and min(
        left.confidence, right.confidence
    ) > 0.5
    again = apply(session, "join", right.id, left.id)[0]
    assert (again.id, again.text, Box.around(again.polygon)) == ("l1", whole.text, Box.around(whole.polygon))


def test_a_text_area_finds_lines_anew_and_spares_accepted_ones(export, scan, gmm):
    session = open_review(export, gmm)
    apply(session, "accept", "l2", text="kept")
    lines = apply(session, "area", points=((40, 60), (990, scan[1][3].box.y1 + 10)))
    assert len(lines) == 9 and [own.text for own in lines if own.id in ("l1", "l2", "l3", "l4")] == ["kept"]
    assert scan[1][2].text in [own.text for own in lines]


@pytest.mark.parametrize(
    ("action", "ids", "fields"),
    [
        ("burn", ["l1"], {}),
        ("accept", ["nothing"], {}),
        ("join", ["l1", "l1"], {}),
        ("split", ["l1"], {"points": ((0, 0),)}),
        ("add", [], {"points": ((5, 5), (6, 5))}),
        ("move", ["l1"], {"points": ((-9, -9), (-500, -9))}),
        ("area", [], {"points": ((5, 5), (5, 90))}),
        ("edge", ["l1"], {"word": 99, "points": ((5, 5),)}),
    ],
)
def test_a_senseless_edit_changes_nothing(export, gmm, action, ids, fields):
    session = open_review(export, gmm)
    with pytest.raises(hmmocr.UsageError):
        apply(session, action, *ids, **fields)
    assert not session.file.counts()["last_edit"]


def test_the_server_answers_only_its_own_address(export, start):
    address = urlsplit(start(export)[1])

    def status(path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection(address.hostname, address.port)
        connection.request(method, path, body, {"Content-Type": "application/json", **headers})
        return connection.getresponse().status

    edit = json.dumps({"action": "delete", "page": 0, "revision": 1, "lines": ["l1"]})
    assert (
        address.hostname == "127.0.0.1"
        and status(f"{address.path}state") == status(f"{address.path}pages/0/image") == 200
    )
    assert (
        status("/state")
        == status("/wrong/state")
        == status("/")
        == status(f"{address.path}state", Host="example.org")
        == 403
    )
    assert status(f"{address.path}edits", "POST", edit, Origin="http://example.org") == 403
    assert status(f"{address.path}static/../server.py") == status(f"{address.path}static/%2e%2e/server.py") == 404
    assert status(f"{address.path}pages/7/image") == 400 and len(hmmocr.read(f"{export}.review")[0].lines) == 9
    assert status(f"{address.path}edits", "POST", edit) == 200 and status(f"{address.path}edits", "POST", edit) == 409
