import errno
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

import hmmocr
from hmmocr.formats import model_file


@pytest.mark.parametrize("kind", ["gmm", "cnn"])
def test_a_saved_model_reads_as_before(request, tmp_path, unseen, kind):
    model = request.getfixturevalue(kind)
    model.save(tmp_path / "model")
    assert hmmocr.recognize(unseen, tmp_path / "model") == hmmocr.recognize(unseen, model)
    assert hmmocr.info(tmp_path / "model") == hmmocr.info(pickle.loads(pickle.dumps(model)))


def test_a_broken_or_foreign_file_gets_one_sentence(gmm_path, tmp_path):
    whole = gmm_path.read_bytes()
    flipped = whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]
    foreign = safetensors.numpy.save({"weights": np.zeros(3)})
    for content in b"", whole[:20], whole[:-1], flipped, foreign, pickle.dumps({}), b"image\ttext\n" * 9:
        (tmp_path / "bad.hmmocr").write_bytes(content)
        with pytest.raises(hmmocr.InputError, match=r"^\S+bad.hmmocr is [^.]*\.$"):
            hmmocr.load(tmp_path / "bad.hmmocr")


def test_a_newer_format_asks_for_an_upgrade(gmm, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", model_file.FORMAT_VERSION + 1)
        gmm.save(tmp_path / "model")
    with pytest.raises(hmmocr.InputError, match="upgrade"):
        hmmocr.load(tmp_path / "model")


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space left on device"), hmmocr.HmmocrError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_save_keeps_the_previous_model_and_leaves_no_draft(gmm, tmp_path, monkeypatch, failure, raised):
    def fail(descriptor):
        raise failure

    (tmp_path / "model").write_bytes(b"previous")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        gmm.save(tmp_path / "model")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"model": b"previous"}


def test_kernels_run_where_no_cache_can_be_written():
    script = """
import numba.core.caching, tempfile
def refuse(*arguments, **keywords): raise PermissionError(13, "Read-only file system")
tempfile.TemporaryFile = refuse  # how Numba tests a folder; file modes would not stop root
import numpy
from hmmocr.image import contrast
assert isinstance(contrast._fill_tables._cache, numba.core.caching.NullCache)
print(contrast.ink_table(numpy.array([[9, 200, 200]], numpy.uint8), stretch=True)[0][9])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "255\n"
