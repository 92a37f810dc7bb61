"""Learn a hand from a few lines, and read others: python examples/train_and_read.py TRAIN TEST

`python examples/make_lines.py example` makes data to try it on.
"""

import sys

import hmmocr

train, test = sys.argv[1:] if len(sys.argv) == 3 else sys.exit(__doc__)
model = hmmocr.train(hmmocr.read(train)[:20], "hand.hmmocr", passes=8)
for page in hmmocr.recognize(test, model)[:3]:
    print(page.name, page.text)
print(f"CER {hmmocr.evaluate(test).cer:.1f}% before, and {hmmocr.evaluate(test, model=model).cer:.1f}% after")
