import json

import pytest

import hmmocr
from tests.pages import alto, draw_page, page_xml, save


def test_pages_train_a_model_that_reads_given_and_found_lines(tmp_path, scan, caplog):
    for seed in range(1, 11):
        pixels, drawn = draw_page(seed)
        save(
            tmp_path / "train", {f"{seed}.png": pixels, f"{seed}.xml": (alto, page_xml)[seed % 2](drawn, f"{seed}.png")}
        )
    model = hmmocr.train(save(tmp_path / "train", {"bare.png": pixels}), emissions="gmm", distorted_copies=2)
    assert model.provenance["lines"] == 90 and 'bare.png" is left out' in caplog.text
    test = save(tmp_path / "test", {"scan.png": scan[0], "scan.xml": page_xml(scan[1])})
    for name, data in ("given", test), ("found", test / "scan.png"):
        hmmocr.write(hmmocr.recognize(data, model), tmp_path / name, format="alto")
        rates = hmmocr.evaluate(test, hypotheses=tmp_path / name)
        assert rates.cer < 6 and (rates.lines, rates.missing) == (9, 0)


def test_a_page_with_only_its_whole_text_is_refused(scan):
    with pytest.raises(hmmocr.InputError, match="is a page"):
        hmmocr.train([(scan[0], "\n".join(own.text for own in scan[1]))])


def test_check_describes_a_corpus_and_lists_every_problem(tmp_path, scan, run):
    pixels, drawn = scan
    texts = ["", "it's it’s", "Ã©tÃ© and more of it", "long " * 60, *(own.text for own in drawn[4:])]
    lines = [
        own._replace(text=text)
        for own, text in zip([*drawn, drawn[8]], [*texts, "this line is there twice"], strict=True)
    ]
    files = {"scan.png": pixels, "scan.xml": alto(lines), "lost.xml": alto(drawn, "lost.png"), "bad.xml": "<alto>"}
    result = run("check", save(tmp_path, files), "--json")
    report = json.loads(result.stdout)
    assert result.returncode == 1 and (report["pages"], report["lines"], report["transcribed_lines"]) == (2, 19, 18)
    assert report["regions"] == {"MainZone": 19} and "’" in report["rare"] and report["look_alikes"] == [["'", "’"]]
    problems = [
        "bad.xml, line 1",
        'lost.png" does not exist',
        '"l1" teaches nothing',
        "another text",
        '"l4" has a text',
        '"l3" has a text',
    ]
    assert all(problem in found for problem, found in zip(problems, report["errors"] + report["warnings"], strict=True))
    save(tmp_path, {"scan.xml": alto(drawn)})
    result = run("check", tmp_path / "scan.xml")
    assert result.returncode == 0 and "errors: 0\nwarnings: 0" in result.stdout
