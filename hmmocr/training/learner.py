"""One network's weights, and the gradient step that improves them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from hmmocr.features.extraction import FEATURE_SETS
from hmmocr.image.normalization import FRAME_COLUMNS, HEIGHT
from hmmocr.nn.adamw import adamw_rates
from hmmocr.nn.backprop import Backprop
from hmmocr.nn.network import Network
from hmmocr.nn.parameters import Layout
from hmmocr.nn.steps import Array, Steps
from hmmocr.nn.unfolding import unfolded
from hmmocr.parallel import Workers
from hmmocr.settings import Settings
from hmmocr.training.plan import Plan
from hmmocr.training.tape import WINDOW_COLUMNS, Tape, Windows

MEMORY_STEPS = 100  # or a tenth of those taken so far

Objective = Callable[[Array, Windows], tuple[Array, Array]]


class _Draw(NamedTuple):
    """All that chance decides for one shard."""

    windows: Windows
    mask_starts: Array


class _Rates(NamedTuple):
    of_weights: Array
    of_norms: Array
    of_averages: Array


class Learner:
    """A step is cut into fixed shards, each with its own seed and batch-norm statistics.

    So the result does not depend on how many cores share the shards.
    """

    def __init__(self, plan: Plan, n_states: int, settings: Settings, steps: Steps) -> None:
        self.plan, self.settings, self.steps, xp = plan, settings, steps, steps.xp
        self.features = settings.features if settings.emissions == "mlp" else ""
        _, n_columns, n_rows = self.seen(np.zeros((1, WINDOW_COLUMNS, HEIGHT), np.float32)).shape
        self.layout = Layout(plan.layers, n_rows=n_rows, n_outputs=n_states)
        self.parameters = xp.asarray(self.layout.initial(np.random.default_rng(settings.seed)))
        self.adam_moments = xp.zeros((2, self.layout.size), dtype="float32")
        self.norm_moments = xp.ones((2, self.layout.n_channels), dtype="float32")
        self.averaged = self.parameters.copy()
        """Over the same steps as `norm_moments`, which would not fit the latest weights while those move fast."""
        self.step = 0
        shard = partial(Backprop, n_lines=plan.shard_windows, n_columns=n_columns, dropout=settings.dropout)
        self.shards = [shard(self.layout, steps, self.parameters) for _ in range(plan.n_shards)]

    def network(self) -> Network:
        return self.layout.folded(self.steps.to_host(self.averaged), self.steps.to_host(self.norm_moments))

    def start_from(self, network: Network, ink: np.ndarray) -> None:
        """`ink` is some windows of the new lines."""
        xp, (parameters, moments) = self.steps.xp, unfolded(network, self.layout, self.seen(ink))
        self.parameters[...] = self.averaged[...] = xp.asarray(parameters)
        self.norm_moments[...] = xp.asarray(moments)

    def seen(self, ink: Array) -> Array:
        """What the network gets of [windows, columns, rows]."""
        if not self.features:
            return ink
        side_by_side = (255 * ink.reshape(-1, HEIGHT).T + 0.5).astype(np.uint8, order="C")
        frames = FEATURE_SETS[self.features].describe(side_by_side, FRAME_COLUMNS)
        return np.ascontiguousarray(frames).reshape(len(ink), -1, frames.shape[1])

    def begin(self, tape: Tape, objective: Objective, workers: Workers) -> None:
        """Set what the next steps learn from."""
        self.tape, self.take_step = tape, self.steps.repeated(partial(self._take_step, tape, objective, workers))
        self.draws = self._draw()

    def learn(self, rate: float) -> float:
        """Take one step and return its loss a frame. If that is not finite, the weights are spoilt."""
        self.step += 1
        rates = partial(adamw_rates, step=self.step, rate=rate, gradient_scale=1 / self.plan.step_frames)
        share = np.array([max(1 / MEMORY_STEPS, 10 / (self.step + 9))], np.float32)
        loss = self.take_step(self.draws, _Rates(rates(decay=self.settings.weight_decay), rates(decay=0), share))
        self.draws = self._draw()  # while a GPU works on the step
        return float(loss) / self.plan.step_frames

    def _draw(self) -> tuple[_Draw, ...]:
        draws = []
        for index, shard in enumerate(self.shards):
            rng = np.random.default_rng([self.settings.seed, self.step, index])
            windows = self.tape.draw(rng, self.plan.shard_windows, self.settings.distortion)
            draws.append(_Draw(windows, shard.draw_mask_starts(rng)))
        return tuple(draws)

    @np.errstate(all="ignore")  # overflow shows in the loss
    def _take_step(
        self, tape: Tape, objective: Objective, workers: Workers, draws: tuple[_Draw, ...], rates: _Rates
    ) -> Array:
        @np.errstate(all="ignore")
        def run(index: int) -> Array:
            shard, (windows, mask_starts) = self.shards[index], draws[index]
            loss, d_logits = objective(shard.forward(self.seen(tape.ink_of(windows)), mask_starts), windows)
            shard.backward(d_logits)
            return loss + 0 * shard.gradient.sum()

        loss = sum(workers.stream(run, range(len(self.shards))))
        gradient, moments = self.shards[0].gradient, self.shards[0].moments
        for shard in self.shards[1:]:
            gradient += shard.gradient
            moments += shard.moments
        self.averaged += rates.of_averages * (self.parameters - self.averaged)
        self.norm_moments += rates.of_averages * (moments / len(self.shards) - self.norm_moments)
        n_weights = self.layout.n_weights
        for part, own in (slice(n_weights), rates.of_weights), (slice(n_weights, None), rates.of_norms):
            mean, square = self.adam_moments[:, part]
            self.steps.adamw(self.parameters[part], gradient[part], mean, square, own)
        return loss
