import math

import numpy as np
import pytest

from hmmocr.errors import InputError
from hmmocr.lm.arpa import read_arpa, write_arpa
from hmmocr.lm.kneser_ney import _discounts, estimate
from tests.search.cases import step

TEXT = ["the cat sat on the mat", "the rat ate the hat", "a cat and a rat met at the gate", "that is that"]
PRUNED = """\\data\\
ngram 1=5
ngram 2=2
ngram 3=1

\\1-grams:
-99\t<s>\t-0.5
-1\t</s>
-2\t<unk>
-0.3\ta\t-0.1
-0.6\tb\t-0.2

\\2-grams:
-0.2\t<s> a\t-0.4
-0.25\tb a\t-0.7

\\3-grams:
-0.05\t<s> a b

\\end\\
"""


def total_probability(lm, state):
    return sum(math.exp(step(lm, state, token)[0]) for token in range(len(lm.vocabulary)))


@pytest.mark.parametrize("order", [0, 1, 2, 3, 6, 12])
@pytest.mark.parametrize("text", [TEXT, ["a"], ["aaaa"] * 9, []], ids=["usual", "tiny", "no-singletons", "none"])
def test_every_distribution_sums_to_one(text, order):
    lm = estimate(text, order=order, vocabulary="az")
    for state in np.unique(lm.automaton.next_state[1:]):
        assert total_probability(lm, state) == pytest.approx(1, abs=1e-5)


def test_a_bigram_has_the_value_worked_out_by_hand():
    # Tokens before: a 1, b 2, </s> 1. The fallback discounts take 2 of these 4, spread over 4 tokens.
    lm = estimate(["ab", "b"], order=2)
    a, b, end = 0.5 / 4 + 0.125, 1 / 4 + 0.125, 0.5 / 4 + 0.125
    expected = (0.25 + 0.5 * a) * (0.5 + 0.5 * b) * (0.5 + 0.5 * end)
    assert math.exp(lm.score("ab")) == pytest.approx(expected)


def test_discounts_follow_the_counts_of_counts():
    counts = np.repeat([1, 2, 3, 4, 9], [100, 50, 20, 10, 7])
    np.testing.assert_allclose(_discounts(counts), [0, 0.5, 1.4, 2])


def test_order_zero_has_no_preference():
    lm = estimate(TEXT, order=0)
    assert lm.score("the") == pytest.approx(lm.score("gdg"))


def test_arpa_round_trips(tmp_path):
    lm = estimate(TEXT, order=5)
    write_arpa(lm, tmp_path / "lm.arpa")
    again = read_arpa(tmp_path / "lm.arpa")
    assert again.order == 5 and "<space>" in (tmp_path / "lm.arpa").read_text()
    for line in [*TEXT, "hats at sea", ""]:
        assert again.score(line) == pytest.approx(lm.score(line), abs=1e-4)


@pytest.mark.parametrize("saved", [PRUNED, "\ufeff" + PRUNED.replace("\n", "\r\n"), PRUNED.replace("\t", " ")])
def test_a_pruned_arpa_file_backs_off_as_the_format_says(tmp_path, saved):
    (tmp_path / "lm.arpa").write_bytes(saved.encode())
    lm = read_arpa(tmp_path / "lm.arpa")
    assert lm.score("aba") / math.log(10) == pytest.approx(-0.2 - 0.05 - 0.25 + (-0.7 - 0.1 - 1))
    assert lm.score("z") / math.log(10) == pytest.approx(-0.5 - 2 - 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.3\ta", "x\ta", "line 10"),
        ("-0.3\ta", "nan\ta", "line 10"),
        ("<s> a b", "a a b", "line 18"),
        ("<s> a b", "<s> a z", "line 18"),
        ("-0.3\ta", "0.3\ta", "line 10"),
        ("ngram 2=2", "ngram 2=3", "declared"),
        ("\\end\\", "", "cut short"),
        ("\\data\\", "", "not an ARPA file"),
    ],
)
def test_a_malformed_arpa_file_is_refused(tmp_path, old, new, message):
    (tmp_path / "lm.arpa").write_text(PRUNED.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_arpa(tmp_path / "lm.arpa")


def test_added_tokens_share_the_unknown_mass_and_change_nothing_else():
    lm = estimate(TEXT, order=3)
    wider = lm.covering("tqz")
    assert wider.vocabulary[-2:] == ("q", "z")
    assert wider.score(TEXT[0]) == pytest.approx(lm.score(TEXT[0]))
    assert wider.score("aq") == pytest.approx(lm.score("aq") - math.log(3))
    assert total_probability(wider, step(wider, 1, 3)[1]) == pytest.approx(1, abs=1e-5)
