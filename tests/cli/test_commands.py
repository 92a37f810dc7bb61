import json
import signal
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from hmmocr.settings import Settings


def test_train_recognize_evaluate_and_info(run, corpus, tmp_path):
    model, out, test = tmp_path / "new/model.hmmocr", tmp_path / "out.tsv", corpus / "test.tsv"
    (tmp_path / "settings.toml").write_text('emissions = "gmm"\nlm_order = 2\ndistorted_copies = 0\n')
    trained = run("train", corpus / "train.tsv", "-o", model, "--config", tmp_path / "settings.toml", "--lm-order", 4)
    assert (trained.returncode, trained.stdout) == (0, "") and "held-back lines: CER" in trained.stderr
    assert run("recognize", test, "-m", model, "-o", out).returncode == 0
    assert out.read_text().startswith("image\ttext\tconfidence\nlines/test-000.png\t")
    by_model, by_file = map(
        json.loads, run("evaluate", test, "--hypotheses", out, "-m", model, "--json").stdout.splitlines()
    )
    assert by_model["cer"] == by_file["cer"] < 5
    assert json.loads(run("info", model, "--json", "--arpa", tmp_path / "lm.arpa").stdout)["lm"]["order"] == 4
    assert (
        run("recognize", test, "-m", model, "--lm", tmp_path / "lm.arpa", "--format", "tsv").stdout == out.read_text()
    )
    assert "gaussians: " in run("info", model).stdout


def test_a_bad_image_is_reported_and_the_others_are_written(run, gmm_path, unseen, tmp_path):
    (tmp_path / "in.tsv").write_text(f"image\nmissing.png\n{unseen[0].image}\n")
    result = run("recognize", tmp_path / "in.tsv", "-m", gmm_path, "-o", tmp_path / "out.txt")
    assert result.returncode == 1 and 'in.tsv, row 2: "missing.png" does not exist' in result.stderr
    assert len((tmp_path / "out.txt").read_text().splitlines()) == 1


def test_results_replace_neither_ground_truth_nor_with_nothing(run, gmm_path, tmp_path):
    (tmp_path / "in.tsv").write_text("image\ttext\nmissing.png\tprecious\n")
    (tmp_path / "out.txt").write_text("earlier")
    for data, out, status in ("in.tsv", "in.tsv", 2), (".", "in.tsv", 2), ("in.tsv", "out.txt", 1):
        assert run("recognize", data, "-m", gmm_path, "-o", out, cwd=tmp_path).returncode == status
    assert "precious" in (tmp_path / "in.tsv").read_text() and (tmp_path / "out.txt").read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("train", 2),
        ("train a.tsv -o m --lm-order 99", 2),
        ("evaluate a.tsv --format pdf", 2),
        ("info none", 1),
        ("train a.tsv -o m", 1),
    ],
)
def test_wrong_usage_exits_with_2_and_failure_with_1(run, tmp_path, arguments, status):
    result = run(*arguments.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (status, "") and result.stderr


def test_every_setting_is_an_option(run):
    shown = run("train", "--help").stdout
    assert all(f"--{setting.name.replace('_', '-')} " in shown for setting in fields(Settings))


def imported_by(*arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hmmocr", *arguments], capture_output=True, text=True
    )
    assert result.returncode == 0
    return {row.split("|")[-1].strip().split(".")[0] for row in result.stderr.splitlines() if "|" in row}


def test_help_loads_no_numerics():
    assert imported_by("--help") & {"typer", "numpy", "numba", "PIL"} == {"typer"}


def test_training_a_network_imports_no_neural_framework(corpus, tmp_path):
    modules = imported_by("train", corpus / "test.tsv", "-o", tmp_path / "model", "--passes", "1")
    assert modules & {"numba", "torch", "jax", "tensorflow", "cupy"} == {"numba"}


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_keeps_the_previous_model(corpus, tmp_path, sent):
    (tmp_path / "model").write_text("previous")
    command = [sys.executable, "-m", "hmmocr", "train", corpus / "train.tsv", "-o", tmp_path / "model"]

    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=as_in_a_terminal) as process:
        assert "%" in process.stderr.readline()
        process.send_signal(sent)
        assert process.stderr.read().strip().endswith("Interrupted.")
    assert process.returncode == 130 and (tmp_path / "model").read_text() == "previous"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
def test_a_full_disk_behind_standard_output_gives_a_message():
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            [sys.executable, "-m", "hmmocr", "info"], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert (result.returncode, result.stderr) == (1, "The output cannot be used: No space left on device.\n")
