"""One network's weights, and the gradient step that improves them."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from hmmocr.image.normalization import HEIGHT
from hmmocr.nn.adamw import Moments, adamw_step
from hmmocr.nn.array_steps import Array, ArraySteps
from hmmocr.nn.backprop import Backprop
from hmmocr.nn.network import Network
from hmmocr.nn.parameters import Layout
from hmmocr.parallel import Workers
from hmmocr.settings import Settings
from hmmocr.training.plan import SHARD_WINDOWS, Plan
from hmmocr.training.tape import WINDOW_COLUMNS, Tape, Windows

WEIGHT_DECAY = 0.1
MEMORY_STEPS = 100  # or a tenth of those taken so far

Objective = Callable[[Array, Windows], tuple[Array, Array]]


class Learner:
    """A step is cut into fixed shards, each with its own seed and batch-norm statistics.

    So the result does not depend on how many cores share the shards. A GPU takes them all as one.
    """

    def __init__(self, plan: Plan, n_states: int, settings: Settings, steps: ArraySteps) -> None:
        self.plan, self.settings, self.steps, xp = plan, settings, steps, steps.xp
        self.layout = Layout(plan.layers, n_rows=HEIGHT, n_outputs=n_states)
        self.parameters = xp.asarray(self.layout.initial(np.random.default_rng(settings.seed)))
        self.adam_moments = xp.zeros((2, self.layout.size), dtype="float32")
        self.norm_moments = xp.ones((2, self.layout.n_channels), dtype="float32")
        self.averaged = self.parameters.copy()
        """Over the same steps as `norm_moments`, which would not fit the latest weights while those move fast."""
        self.step = 0
        n_shards = plan.n_shards if xp is np else 1
        self.n_windows = SHARD_WINDOWS * plan.n_shards // n_shards
        shard = partial(Backprop, n_lines=self.n_windows, n_columns=WINDOW_COLUMNS, dropout=settings.dropout)
        self.shards = [shard(self.layout, steps, self.parameters) for _ in range(n_shards)]

    def network(self) -> Network:
        return self.layout.folded(self.steps.to_host(self.averaged), self.steps.to_host(self.norm_moments))

    def learn(self, tape: Tape, objective: Objective, rate: float, workers: Workers) -> float:
        """Take one step and return its loss a frame. If that is not finite, nothing has changed."""

        def run(index: int) -> Array:
            rng, shard = np.random.default_rng([self.settings.seed, self.step, index]), self.shards[index]
            windows = tape.draw(rng, self.n_windows, self.settings.distortion)
            with np.errstate(all="ignore"):  # overflow shows in the loss
                loss, d_logits = objective(shard.forward(windows.ink, rng), windows)
                shard.backward(d_logits)
                return loss + 0 * shard.gradient.sum()

        loss = float(sum(workers.stream(run, range(len(self.shards))))) / self.plan.step_frames
        if not math.isfinite(loss):
            return loss
        self.step += 1
        gradient, moments = self.shards[0].gradient, self.shards[0].moments
        for shard in self.shards[1:]:
            gradient += shard.gradient
            moments += shard.moments
        share = max(1 / MEMORY_STEPS, 10 / (self.step + 9))
        self.averaged += share * (self.parameters - self.averaged)
        self.norm_moments += share * (moments / len(self.shards) - self.norm_moments)
        update = partial(adamw_step, self.steps, step=self.step, rate=rate, gradient_scale=1 / self.plan.step_frames)
        n_weights = self.layout.n_weights
        for part, decay in (slice(n_weights), WEIGHT_DECAY), (slice(n_weights, None), 0):
            own = Moments(self.adam_moments[0, part], self.adam_moments[1, part])
            update(self.parameters[part], gradient[part], own, decay=decay)
        return loss
