"""The lines that the model learns from: the pool's, less some hands, and synthetic ones."""

import random
import string
from collections import Counter

import sources

import hmmocr
from hmmocr.text.tokens import tokenize

HELD_OUT_EVERY = 15  # of the hands, in the order of their names
LEAST_COUNT = 20  # of a letter in the pool, unless the fonts add to it
LETTERS = string.ascii_letters + "àáâäæçèéêëìíîïñòóôöùúûüÿœßÀÄÇÈÉÖÜ"
MARKS = ".,;:!?'\"()-/&=+*%$£§[]«»¿¡°"
ALPHABET = set(LETTERS + string.digits + MARKS + " ")
SYNTHETIC_LINES = {"en": 2500, "de": 550, "es": 250, "it": 200, "la": 100}
RARE_EXAMPLES = 60  # more of each letter and mark


def pool_lines(pool):
    """Rows of image, text and hand: for training, and held out."""
    rows = [
        (page.image.resolve(), page.text.translate(sources.PLAIN_MARKS), f"{manifest.parent.name}/{page.group}")
        for manifest in sorted(pool.glob("*/lines.tsv"))
        for page in hmmocr.read(manifest)
    ]
    held_out = set(sorted({hand for _, _, hand in rows})[HELD_OUT_EVERY // 2 :: HELD_OUT_EVERY])
    training = [row for row in rows if row[2] not in held_out]
    counts = Counter(token for _, text, _ in training for token in tokenize(text))
    usable = ALPHABET | {token for token, count in counts.items() if count >= LEAST_COUNT}
    return [row for row in training if usable.issuperset(tokenize(row[1]))], [row for row in rows if row[2] in held_out]


def synthetic_texts(cache):
    rng, texts = random.Random(0), []
    words = {language: " ".join(sources.paragraphs(cache, language)).split() for language in sources.TEXTS}
    for language, n_lines in SYNTHETIC_LINES.items():
        for start in rng.sample(range(len(words[language]) - 12), n_lines):
            texts.append(_some_capitals(words[language][start : start + rng.randint(4, 9)], rng))
    vocabulary = sorted({word for own in words.values() for word in own if word.isalpha() and len(word) < 10})
    rare = []
    for letter in LETTERS:
        having = [word for word in vocabulary if (letter in word if letter.islower() else word[0] == letter.lower())]
        for word in rng.choices(having or [letter], k=RARE_EXAMPLES // (2 if letter.isascii() else 1)):
            rare.append(word if letter.islower() else word.capitalize())
    for mark in MARKS * RARE_EXAMPLES:
        word = rng.choice(vocabulary) if rng.random() < 0.6 else str(rng.randrange(10 ** rng.randint(1, 4)))
        rare.append(mark + word if mark in "([«¿¡$£§" else word + rng.choice(["", "", " "]) + mark)
    rng.shuffle(rare)
    texts += [" ".join(rare[start : start + 5]) for start in range(0, len(rare), 5)]
    return [text for text in texts if ALPHABET.issuperset(text)]


def _some_capitals(words, rng):
    change = rng.choices([str, str.capitalize, str.upper], [90, 7, 3])[0]
    return " ".join(map(change, words))
