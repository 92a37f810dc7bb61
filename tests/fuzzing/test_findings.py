import contextlib
import sqlite3

import pytest

import hmmocr
from tests.fuzzing import targets

FINDINGS = [
    (targets.iam, b"a01\0/0 ok"),
    (targets.histdb, b"#\n\x04/\0\0 *"),
    (targets.pylaia, b"a t\n\0es/a.x to\n"),
    (targets.index, b"a\x020\x05;"),
]


@pytest.mark.parametrize(("target", "content"), FINDINGS)
def test_what_fuzzing_found_gives_a_result_or_a_message(target, content, tmp_path):
    with contextlib.suppress(hmmocr.HmmocrError):
        target(content, tmp_path)


@pytest.mark.parametrize("target", [own for own in targets.SEEDS if own not in (targets.model, targets.index)])
def test_the_first_seed_is_valid_input(target, tmp_path):
    target(targets.SEEDS[target][0], tmp_path)


@pytest.mark.parametrize("tensor", range(0, 40, 3))
def test_a_model_with_a_part_cut_short_is_refused(tensor, tmp_path):
    with pytest.raises(hmmocr.InputError, match="damaged"):
        targets.model(bytes([1, 129, tensor]), tmp_path)


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM facts WHERE name = 'alphabet'",
        "UPDATE lines SET spots = substr(spots, 1, 30)",
        "UPDATE pages SET facts = '[]'",
        "CREATE VIEW endless AS WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x FROM c) SELECT * FROM c",
    ],
)
def test_a_damaged_index_is_named(statement, tmp_path):
    (tmp_path / "own").write_bytes((targets.STORED / "format1.index").read_bytes())
    sqlite3.connect(tmp_path / "own", isolation_level=None).execute(statement)
    with pytest.raises(hmmocr.InputError, match="own"):
        hmmocr.spot(tmp_path / "own", "captain")
