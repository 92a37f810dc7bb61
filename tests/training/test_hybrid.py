import itertools
import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.special import log_softmax

import hmmocr
from hmmocr.hmm.batch_trellis import BatchTrellis
from hmmocr.hmm.topology import bigram_counts, chain_graph, left_to_right, loop_graph
from hmmocr.hmm.trellis import forward_backward
from hmmocr.nn.devices import CPU
from hmmocr.parallel import Workers
from hmmocr.settings import Settings
from hmmocr.training import hybrid, learner, time_limit
from hmmocr.training.corpus import Sample
from hmmocr.training.objectives import cross_entropy, mutual_information
from hmmocr.training.plan import Plan, make_plan
from hmmocr.training.tape import Tape
from tests import fake_cupy

train_anew = partial(hmmocr.train, start="scratch")
TOPOLOGY = left_to_right(np.array([1, 2, 3]), log_skip=-2)
TEXTS = np.array([0, 1, 2, 0]), np.array([0, 2, 2, 1, 1, 0])


def mmi(logits, xp=np, smoothing=0.0, texts=TEXTS):
    ends = np.cumsum([0, *(TOPOLOGY.lengths[units].sum() for units in texts)])
    spans = xp.asarray(np.array([[a, a + 1, b - 1, b] for a, b in itertools.pairwise(ends)], np.int32))
    graph = chain_graph(TOPOLOGY, np.concatenate(texts))
    transcript = BatchTrellis(xp, graph._replace(initial=np.zeros(ends[-1]), final=np.zeros(ends[-1])))
    any_text = BatchTrellis(xp, loop_graph(TOPOLOGY, bigram_counts(np.concatenate(TEXTS), len(TOPOLOGY.lengths))))
    log_prior = xp.asarray(np.linspace(-3, -1, 6, dtype=np.float32))
    return mutual_information(xp, xp.asarray(logits), log_prior, transcript, spans, any_text, smoothing=smoothing)


def entropy(logits, xp=np):
    return cross_entropy(xp, xp.asarray(logits), xp.asarray(np.arange(24).reshape(2, 12) % 6))


@pytest.fixture
def logits(rng):
    return rng.normal(size=(2, 12, 6)).astype(np.float32)


@pytest.mark.parametrize("objective", [mmi, entropy])
def test_the_gradient_equals_finite_differences(logits, objective):
    steps = 0.02 * np.eye(logits.size, dtype=np.float32).reshape(-1, *logits.shape)
    expected = [(objective(logits + step)[0] - objective(logits - step)[0]) / 0.04 for step in steps]
    np.testing.assert_allclose(objective(logits)[1].ravel(), expected, atol=2e-3)


def test_smoothing_adds_the_cross_entropy_against_the_transcripts_occupancy(logits):
    wanted = forward_backward(chain_graph(TOPOLOGY, TEXTS[0]), logits[0] - np.linspace(-3, -1, 6)).occupancy
    added = mmi(logits, smoothing=0.5)[1] - mmi(logits)[1]
    np.testing.assert_allclose(added[0], 0.5 * (np.exp(log_softmax(logits[0], axis=1)) - wanted), atol=1e-5)


def test_a_window_that_its_text_does_not_fit_adds_nothing(logits):
    loss, gradient = mmi(logits, smoothing=0.1, texts=(TEXTS[0], np.full(30, 2)))
    assert loss == pytest.approx(mmi(logits[:1], texts=TEXTS[:1])[0]) and not gradient[1].any()


@pytest.mark.parametrize("objective", [mmi, entropy])
def test_the_objectives_are_the_same_on_cuda(cuda, logits, objective):
    for found, expected in zip(objective(logits, cuda.xp), objective(logits), strict=True):
        np.testing.assert_allclose(found.get(), expected, atol=1e-4)


def test_training_on_cuda_learns_and_keeps_its_steps_on_the_device(cuda, lines, tmp_path, monkeypatch):
    learn, downloads = learner.Learner.learn, []

    def watched(*arguments):
        fake_cupy.downloads.clear()
        loss = learn(*arguments)
        downloads.extend(fake_cupy.downloads)
        return loss

    monkeypatch.setattr(learner.Learner, "learn", watched)
    train_anew(lines[:8], tmp_path / "model", device="cuda", passes=30, mmi_share=0.05)
    assert hmmocr.evaluate(lines[:8], model=tmp_path / "model").cer < 10 and not downloads


def test_steps_on_cuda_have_the_cpus_losses(cuda, rng):
    units = np.pad(rng.integers(1, 3, 60), 1)
    n_states = TOPOLOGY.lengths[units].sum()
    sample = Sample("", rng.integers(256, size=(40, 4 * n_states), dtype=np.uint8), units, False, None)

    def losses(steps):
        tape = Tape([(sample, np.arange(2 * n_states) // 2)], TOPOLOGY, steps.xp)
        transcript, any_text = (
            tape.transcript(np.inf),
            BatchTrellis(steps.xp, loop_graph(TOPOLOGY, bigram_counts(units, len(TOPOLOGY.lengths)))),
        )

        def objective(logits, windows):
            return mutual_information(steps.xp, logits, 0, transcript, windows.spans, any_text, smoothing=0.1)

        own = learner.Learner(Plan("small", 1, 3, 6, 0), TOPOLOGY.n_states, Settings(), steps)
        own.begin(tape, objective, Workers(1))
        return [own.learn(rate) for rate in (1e-5, 1e-4, 3e-4, 1e-4, 0, 0)]

    np.testing.assert_allclose(losses(cuda), losses(CPU), rtol=5e-3)


def test_tandem_learns_to_read(lines, unseen):
    model = train_anew(lines, emissions="tandem", passes=4, distorted_copies=0)
    assert hmmocr.evaluate(unseen, model=model).cer < 5 and {"layers", "gaussians"} <= set(model.emissions.summary())


def test_an_interrupted_run_resumes_to_the_same_model(lines, tmp_path):
    def interrupt(step, done):
        if done > 0.6:
            raise KeyboardInterrupt

    def train(name, **options):
        train_anew(lines[:8], tmp_path / name, valid=lines[8:10], passes=50, log=tmp_path / f"{name}.log", **options)

    train("whole")
    with pytest.raises(KeyboardInterrupt):
        train("resumed", progress=interrupt)
    assert (tmp_path / "resumed.checkpoint").exists() and not (tmp_path / "resumed").exists()
    steps = []
    train("resumed", progress=lambda step, done: steps.append(step))
    assert "Resuming" in steps and "Cross-entropy" not in steps and "Flat start" not in steps
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()
    assert not (tmp_path / "resumed.checkpoint").exists()
    whole, resumed = (
        [row.split("\t")[1:] for row in (tmp_path / f"{n}.log").read_text().splitlines()] for n in ("whole", "resumed")
    )
    assert whole == resumed and whole[0] == ["stage", "loss", "valid_cer"] and whole[-1][0] == "mmi"
    assert float(whole[-1][2]) < float(next(row for row in whole if row[0] == "cross-entropy")[2])


def test_a_run_that_resumes_late_is_still_tuned_on_lines_that_it_had_not_seen(lines, tmp_path):
    def interrupt(step, done):
        if done > 0.9:
            raise KeyboardInterrupt

    train_anew(lines, tmp_path / "whole", passes=2)
    with pytest.raises(KeyboardInterrupt):
        train_anew(lines, tmp_path / "resumed", passes=2, progress=interrupt)
    assert train_anew(lines, tmp_path / "resumed", passes=2).provenance["tuned_on"] == "held-back lines"
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()


def test_the_checkpoint_of_another_run_is_not_used(lines, tmp_path, caplog):
    def interrupt(step, done):
        if done > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_anew(lines[:4], tmp_path / "model", passes=1, progress=interrupt)
    train_anew(lines[4:8], tmp_path / "model", passes=1)
    assert "other lines or settings" in caplog.text


def test_a_time_limit_shortens_the_whole_schedule(lines, tmp_path, monkeypatch):
    class Clock:  # each step of the network takes one second, and nothing else takes any
        now = 0.0

        def monotonic(self):
            return self.now

    clock, rates, learn = Clock(), [], learner.Learner.learn

    def timed(self, rate):
        clock.now += 1
        rates.append(rate)
        return learn(self, rate)

    monkeypatch.setattr(learner.Learner, "learn", timed)
    for module in hybrid, time_limit:
        monkeypatch.setattr(module, "time", clock)
    train_anew(lines[:8], passes=5000, time_limit="1m", log=tmp_path / "log")
    assert 45 <= clock.now <= 60 and rates[-1] < max(rates) / 10 and "mmi" in (tmp_path / "log").read_text()


@pytest.mark.parametrize("limit", ["soon", "0", -5, "10 days"])
def test_a_wrong_time_limit_is_refused(limit):
    with pytest.raises(hmmocr.UsageError, match="time limit"):
        hmmocr.train("unread.tsv", time_limit=limit)


def test_a_nan_rolls_back_to_the_last_good_weights(lines, monkeypatch, caplog):
    learn, calls = learner.Learner.learn, itertools.count()

    def poisoned(self, *arguments):
        if next(calls) == 20:
            self.parameters[5000] = math.nan
        return learn(self, *arguments)

    monkeypatch.setattr(learner.Learner, "learn", poisoned)
    model = train_anew(lines[:8], passes=60)
    assert caplog.text.count("turned NaN") == 1 and hmmocr.evaluate(lines[:8], model=model).cer < 10


def test_training_that_keeps_diverging_stops_with_a_message(lines, tmp_path):
    with pytest.raises(hmmocr.HmmocrError, match="diverged"):
        train_anew(lines[:4], tmp_path / "model", passes=50, learning_rate=1e6)
    assert not (tmp_path / "model").exists()


def test_swapped_transcripts_are_named_and_do_no_harm(lines, unseen, caplog):
    wrong = {index: replace(lines[index], lines=lines[index + 40].lines) for index in (3, 11, 22, 30)}
    model = train_anew([wrong.get(index, page) for index, page in enumerate(lines)], passes=12)
    assert {page.label for page in lines if page.label in caplog.text} == {page.label for page in wrong.values()}
    assert hmmocr.evaluate(unseen, model=model).cer < 3


def test_more_data_gets_a_larger_network_and_fewer_passes():
    few, many = (make_plan(n_frames, Settings(), network="auto") for n_frames in (70_000, 5_000_000))
    assert many.layers[-1].channels > few.layers[-1].channels and many.n_steps > few.n_steps
    assert many.n_steps * many.step_frames / 5_000_000 < few.n_steps * few.step_frames / 70_000
    assert make_plan(5_000_000, Settings(), network="auto", core_seconds=60).network == "small"


def test_an_mlp_reads_handcrafted_features(lines, unseen, tmp_path):
    hmmocr.train(lines, tmp_path / "model", emissions="mlp", passes=12)
    assert hmmocr.evaluate(unseen, model=tmp_path / "model").cer < 5
