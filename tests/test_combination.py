import pytest

import hmmocr
from hmmocr.combination import Voter, combine
from hmmocr.document import Box, Glyph, Line, Word


def line(marked):
    """A capital stands for a letter that is in doubt."""
    words, x = [], 0
    for word in marked.split():
        glyphs = [
            Glyph(own.lower(), Box(x + at, 0, x + at + 1, 9), 0.4 if own.isupper() else 0.95)
            for at, own in enumerate(word)
        ]
        words.append(
            Word(word.lower(), Box(x, 0, x + len(word), 9), tuple(glyphs), min(own.confidence for own in glyphs))
        )
        x += len(word) + 1
    return Line(marked.lower(), 0.5, tuple(words))


@pytest.mark.parametrize(
    "readings",
    [
        ["tKe old ship", "the olA ship"],
        ["the cld ship", "the old sbip", "tho old ship"],
        ["the oldd ship", "the old ship", "theold ship", "the old ship"],
        ["", "the old ship", "the old ship"],
        ["tHF old ship", "the old ship"],
    ],
)
def test_the_vote_mends_what_each_reading_has_wrong(readings):
    voted = combine([Voter(line(own)) for own in readings])
    assert voted.text == "the old ship" == " ".join(own.text for own in voted.words)
    assert all(0 < own.confidence <= 1 and own.box.x0 < own.box.x1 for own in voted.words)


def test_a_voter_s_second_choice_can_win():
    def voter(text, second):
        return Voter(line(text), lambda other: {text: 0, second: -1}.get(other, -9))

    voters = [voter("a cat", "a cut"), voter("a cot", "a cut"), voter("a cut", "")]
    assert combine(voters).text == "a cut"


def test_several_models_read_a_page_together(gmm, cnn, scan):
    (page,) = hmmocr.recognize(scan[0], [gmm, cnn])
    assert all(own.polygon and own.words for own in page.lines)
    assert hmmocr.evaluate([(scan[0], " ".join(own.text for own in scan[1]))], hypotheses=[page]).cer < 4
    with pytest.raises(hmmocr.UsageError, match="n-best"):
        hmmocr.recognize(scan[0], [gmm, cnn], n_best=2)
