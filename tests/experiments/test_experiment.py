import json

import pytest

import hmmocr
from hmmocr.experiments import runs

PLAN = """
data = "lines.tsv"
folds = 2
[settings]
emissions = "gmm"
distorted_copies = 0
mixtures = 1
[grid]
lengths = ["bakis", "fixed"]
[[systems]]
name = "no LM"
retune = "lengths bakis"
lm_order = 0
[[systems]]
name = "vote"
combine = ["lengths bakis", "lengths fixed"]
"""


@pytest.fixture
def plan(tmp_path, lines):
    rows = "".join(f"{page.image}\t{page.text}\twriter {at % 20}\n" for at, page in enumerate(lines[:60]))
    (tmp_path / "lines.tsv").write_text("image\ttext\tgroup\n" + rows)
    (tmp_path / "plan.toml").write_text(PLAN)
    return tmp_path / "plan.toml"


def test_a_grid_runs_over_saved_folds_and_is_not_run_twice(plan, monkeypatch, run):
    systems, folder = hmmocr.experiment(plan).systems, plan.with_name("plan-results")
    assert [own.name for own in systems] == ["lengths bakis", "lengths fixed", "no LM", "vote"]
    assert all(own.rates.lines == 60 and own.rates.cer < 25 and own.facts["pretraining"] == "none" for own in systems)
    assert [own.facts["LM"] for own in systems[::2]] == ["characters 6 (training text)", "none"]
    folds = json.loads((folder / "splits.json").read_text())
    assert all(len({*own["train"], *own["valid"], *own["test"]}) == sum(map(len, own.values())) == 20 for own in folds)
    assert {"results.md", "results.tex", "results.jsonl", "report.html", "rates.svg"} < {
        own.name for own in folder.iterdir()
    }
    trained, train = [], runs.train
    monkeypatch.setattr(runs, "train", lambda *given, **options: trained.append(options) or train(*given, **options))
    plan.write_text(PLAN.replace("lm_order = 0", "beam = 9"))
    assert hmmocr.experiment(plan).systems[0].rates == systems[0].rates and [own["beam"] for own in trained] == [9, 9]
    assert "vote" in run("experiment", plan).stdout


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("mixtures", "mixture", "Did you mean mixtures"),
        ('"fixed"]', '"long"]', "lengths must be"),
        ('retune = "lengths bakis"', 'retune = "vote"', "does not come before"),
        ("lines.tsv", "none.tsv", "does not exist"),
        ("folds = 2", "folds = 21", "too few"),
    ],
)
def test_a_wrong_plan_is_refused_before_any_training(plan, old, new, cause):
    plan.write_text(PLAN.replace(old, new))
    with pytest.raises(hmmocr.HmmocrError, match=cause):
        hmmocr.experiment(plan)
    assert not plan.with_name("plan-results").exists()


def test_the_members_of_a_vote_keep_their_own_lexicons_and_outside_text_is_named(plan):
    plan.with_name("words.txt").write_text("the\n")
    plan.with_name("more.txt").write_text("the harbour\n")
    plan.write_text(
        PLAN.replace("mixtures = 1", 'mixtures = 1\nlexicon = "words.txt"\nlm_text = "more.txt"').replace(
            "lm_order = 0", "beam = 8"
        )
    )
    first, _, retuned, vote = hmmocr.experiment(plan).systems
    assert min(first.rates.cer, vote.rates.cer) > 60 > retuned.rates.cer and "more.txt" in retuned.facts["LM"]
