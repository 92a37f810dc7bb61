"""Classifiers of isolated letters: python letters.py TRAIN TEST MODEL FOLDER

It needs torch, scikit-learn, scikit-image and hmmocr. MODEL is hmmocr's classifier, whose normalisation they all
get. Settings are chosen on a tenth of TRAIN. FOLDER gets each one's readings, for `hmmocr evaluate`.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from ink import distorted, inks_of
from skimage.feature import hog
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from torch import nn

import hmmocr

SIDE, COPIES, EPOCHS, BATCH = 48, 2, 20, 64
CLASSICAL = {
    "k-NN": [lambda k=k: KNeighborsClassifier(k, weights="distance") for k in (1, 5, 15)],
    "random forest": [lambda: RandomForestClassifier(200, random_state=0)],
    "SVM": [lambda c=c: SVC(C=c, cache_size=1000) for c in (3, 30)],
}
FEATURES = {
    "pixels": lambda square: square.reshape(-1, 3, SIDE // 3, 3).mean((1, 3)).ravel(),
    "HOG": lambda square: hog(square, 9, (10, 8), (2, 2)),
}


def square(ink):
    """Centred, and from 0 to 1."""
    ink = np.pad(ink / 255 if ink.dtype == np.uint8 else ink, ((0, 0), (SIDE, SIDE)))
    middle = round(np.average(np.arange(ink.shape[1]), weights=ink.sum(0) + 1e-9))
    return np.pad(ink[:, middle - SIDE // 2 : middle + SIDE // 2], ((4, 4), (0, 0))).astype(np.float32)


def convolution(before, after, stride=1):
    return nn.Sequential(nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU())


class Residual(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.inner = nn.Sequential(convolution(channels, channels), convolution(channels, channels)[:2])

    def forward(self, x):
        return (x + self.inner(x)).relu()


def small_cnn(n_classes):
    layers = (
        convolution(1, 16, 2),
        convolution(16, 32, 2),
        convolution(32, 48),
        convolution(48, 64, 2),
        convolution(64, 64, 2),
    )
    return nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.3), nn.Linear(64 * 9, n_classes))


def small_resnet(n_classes):
    layers = (
        convolution(1, 16, 2),
        convolution(16, 24, 2),
        Residual(24),
        convolution(24, 48, 2),
        Residual(48),
        Residual(48),
    )
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Dropout(0.2), nn.Linear(48 * 4, n_classes))


def by_network(network, inks, labels, tested, rng, strength):
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=EPOCHS * (len(inks) // BATCH))
    for _ in range(EPOCHS):
        for chosen in rng.permutation(len(inks))[: len(inks) // BATCH * BATCH].reshape(-1, BATCH):
            batch = torch.from_numpy(np.array([square(distorted(inks[own], rng, strength)) for own in chosen]))
            optimizer.zero_grad()
            nn.functional.cross_entropy(
                network(batch[:, None]), torch.from_numpy(labels[chosen]), label_smoothing=0.1
            ).backward()
            optimizer.step()
            schedule.step()
    with torch.no_grad():
        return network.eval()(torch.from_numpy(tested)[:, None]).argmax(1).numpy()


def main(train, test, model, folder):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rng, model = np.random.default_rng(0), hmmocr.load(model)
    (pages, inks), (test_pages, test_inks) = inks_of(train, model), inks_of(test, model)
    classes, labels = np.unique([page.text for page in pages], return_inverse=True)
    tested, strength = np.array(list(map(square, test_inks))), model.settings.distortion

    def write(name, guesses, started):
        read = [
            hmmocr.Page(page.name, page.image, (hmmocr.Line(classes[own], 1),))
            for page, own in zip(test_pages, guesses, strict=True)
        ]
        hmmocr.write(read, Path(folder, f"{name}.tsv"))
        print(f"{name}: {time.process_time() - started:.0f} CPU s", flush=True)

    for name, network in ("small CNN", small_cnn), ("small ResNet", small_resnet):
        started = time.process_time()
        write(name, by_network(network(len(classes)), inks, labels, tested, rng, strength), started)
    squares = [*map(square, inks), *(square(distorted(ink, rng, strength)) for _ in range(COPIES) for ink in inks)]
    is_held = np.tile(rng.random(len(inks)) < 0.1, 1 + COPIES)
    y, is_judged = np.tile(labels, 1 + COPIES), is_held & (np.arange(len(squares)) < len(inks))
    for feature, describe in FEATURES.items():
        x, x_tested = (np.array(list(map(describe, own)), np.float32) for own in (squares, tested))
        for name, makers in CLASSICAL.items():
            started = time.process_time()
            best = max(
                makers,
                key=lambda make: makers[1:] and make().fit(x[~is_held], y[~is_held]).score(x[is_judged], y[is_judged]),
            )
            write(f"{name}, {feature}", best().fit(x, y).predict(x_tested), started)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 5 else sys.exit(__doc__)
