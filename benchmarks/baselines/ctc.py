"""A CNN-BLSTM-CTC for lines or words, sized for a CPU: python ctc.py TRAIN VALID TEST FOLDER CPU_MINUTES

It needs torch and hmmocr. The rate halves whenever the validation CER stalls, and training ends after the third
time, or at the limit. As time doubles, FOLDER gets the posteriors of the best averaged weights so far.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from ink import distorted, inks_of, padded
from rapidfuzz.distance import Levenshtein
from torch import nn

import hmmocr
from hmmocr.text.tokens import tokenize

BATCH, STRIDE, RATE = 4, 4, 2e-3
PAPER = 32
PATIENCE, HALVINGS = 5, 3  # in checks, which are five epochs apart


class Reader(nn.Module):
    def __init__(self, n_symbols):
        super().__init__()
        layers = []
        for before, channels, stride in (1, 16, (2, 2)), (16, 32, (2, 1)), (32, 48, (1, 2)), (48, 64, (2, 1)):
            size = 5 if before == 1 else 3
            layers += [
                nn.Conv2d(before, channels, size, stride, size // 2, bias=False),
                nn.BatchNorm2d(channels),
                nn.ReLU(),
            ]
        self.convolutions, self.dropout = nn.Sequential(*layers), nn.Dropout(0.25)
        self.project = nn.Linear(64 * 5, 160)
        self.recurrent = nn.LSTM(160, 96, 2, dropout=0.25, bidirectional=True)
        self.head = nn.Linear(192, n_symbols)
        self.shortcut = nn.Conv1d(160, n_symbols, 3, padding=1)  # a second CTC loss, as in Retsinas et al. 2022

    def forward(self, ink):
        features = self.project(self.convolutions(ink).permute(3, 0, 1, 2).flatten(2)).relu()
        features = self.dropout(features)
        logits = self.head(self.dropout(self.recurrent(features)[0]))
        return logits.log_softmax(2), self.shortcut(features.permute(1, 2, 0)).permute(2, 0, 1).log_softmax(2)


def posteriors(network, inks):
    """With paper after each line, as in a batch."""
    with torch.no_grad():
        return [
            network.eval()(torch.from_numpy(padded([ink / 255], ink.shape[1] + PAPER)))[0][:, 0].numpy() for ink in inks
        ]


def greedy(log_probs, symbols):
    best = log_probs.argmax(1)
    return " ".join("".join(symbols[own] for own in best[np.diff(best, prepend=0) != 0] if own).split())


def main(train, valid, test, folder, minutes):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    rng, model = np.random.default_rng(0), hmmocr.train(train, emissions="gmm", distorted_copies=0, mixtures=1, jobs=1)
    started = time.process_time()
    (pages, inks), held_out = inks_of(train, model), {"valid": inks_of(valid, model), "test": inks_of(test, model)}
    symbols = ["<ctc>", *sorted({token for page in pages for token in tokenize(page.text)})]
    labels = [torch.tensor([symbols.index(token) for token in tokenize(page.text)]) for page in pages]
    network = Reader(len(symbols)).to(memory_format=torch.channels_last)
    averaged = torch.optim.swa_utils.AveragedModel(
        network, multi_avg_fn=torch.optim.swa_utils.get_ema_multi_avg_fn(0.99), use_buffers=True
    )
    optimizer = torch.optim.AdamW(network.parameters(), RATE, weight_decay=0.05, fused=True)
    best, best_cer, stalled, halvings, due, epoch = Reader(len(symbols)), np.inf, 0, 0, 1.0, 0
    Path(folder).mkdir(parents=True, exist_ok=True)
    while True:
        network.train()
        for _ in range(5):
            order = np.argsort([ink.shape[1] * rng.uniform(0.85, 1.15) for ink in inks])
            for start in rng.permutation(range(0, len(order), BATCH)):
                chosen = order[start : start + BATCH]
                batch = [distorted(inks[index], rng) for index in chosen]
                lengths = [-(-ink.shape[1] // STRIDE) for ink in batch], [len(labels[index]) for index in chosen]
                wanted = torch.cat([labels[index] for index in chosen])
                outputs = network(torch.from_numpy(padded(batch, -(-max(own.shape[1] for own in batch) // 32) * 32)))
                main_loss, side_loss = (
                    nn.functional.ctc_loss(own, wanted, *lengths, zero_infinity=True) for own in outputs
                )
                optimizer.zero_grad()
                (main_loss + 0.1 * side_loss).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 2)
                optimizer.step()
                averaged.update_parameters(network)
        epoch, truths = epoch + 5, [page.text for page in held_out["valid"][0]]
        read = [greedy(own, symbols) for own in posteriors(averaged, held_out["valid"][1])]
        cer = 100 * sum(map(Levenshtein.distance, truths, read)) / sum(map(len, truths))
        stalled = 0 if cer < 0.99 * best_cer or cer > 50 else stalled + 1
        if cer < best_cer:
            best_cer = cer
            best.load_state_dict(averaged.module.state_dict())
        if stalled == PATIENCE:
            stalled, halvings, optimizer.param_groups[0]["lr"] = 0, halvings + 1, optimizer.param_groups[0]["lr"] / 2
        spent = (time.process_time() - started) / 60
        is_done = halvings == HALVINGS or spent > float(minutes)
        print(f"epoch {epoch}, {spent:.1f} min, validation CER {cer:.2f}, halvings {halvings}", flush=True)
        if spent > due or is_done:
            due = 2 * spent
            for name, (own_pages, own_inks) in held_out.items():
                matrices = dict(zip((page.stem for page in own_pages), posteriors(best, own_inks), strict=True))
                for stem in f"{name}-{60 * spent:05.0f}s", name:
                    np.savez(Path(folder, f"{stem}.npz"), symbols=symbols, **matrices)
        if is_done:
            return


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 6 else sys.exit(__doc__)
