import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import correlate

import hmmocr
from hmmocr.cuda import cuda_source
from hmmocr.errors import HmmocrError
from hmmocr.nn import network as network_module
from hmmocr.nn.adamw import adamw_rates
from hmmocr.nn.backprop import Backprop
from hmmocr.nn.devices import CPU, open_device
from hmmocr.nn.geometry import Window, line_reader
from hmmocr.nn.network import Runner, convolve
from hmmocr.nn.parameters import Layout
from tests import fake_cupy
from tests.nn.array_steps import ArraySteps

PACKAGE = Path(hmmocr.__file__).parent
LAYOUT = Layout(line_reader((3, 4, 4, 5), 6, (1, 3)), n_rows=40, n_outputs=7)


def run_pass(steps, parameters, x, d_logits, dropout=0.3):
    xp = steps.xp
    backprop = Backprop(LAYOUT, steps, xp.asarray(parameters), n_lines=len(x), n_columns=x.shape[1], dropout=dropout)
    mask_starts = xp.asarray(backprop.draw_mask_starts(np.random.default_rng(1)))
    logits = steps.to_host(backprop.forward(xp.asarray(x), mask_starts)).copy()
    backprop.backward(xp.asarray(d_logits))
    return logits, steps.to_host(backprop.gradient), steps.to_host(backprop.moments)


@pytest.fixture
def case(rng):
    parameters = LAYOUT.initial(rng) + rng.normal(0, 0.1, LAYOUT.size)
    return tuple(own.astype(np.float32) for own in (parameters, rng.random((2, 16, 40)), rng.normal(size=(2, 8, 7))))


@pytest.fixture
def network(case):
    return LAYOUT.folded(case[0], run_pass(CPU, *case)[2])


@pytest.mark.parametrize("window", [Window(3, 3), Window(3, 3, 1, 2), Window(6, 6, 2, 2), Window(3, 1, dilation=4)])
def test_convolution_equals_scipys(rng, window):
    x = rng.normal(size=(1, 14, 8 if window.rows > 1 else 1, 3)).astype(np.float32)
    weights = rng.normal(size=(window.columns, window.rows, 3)).astype(np.float32)
    spread = np.zeros(((window.columns - 1) * window.dilation + 1, window.rows, 3))
    spread[:: window.dilation] = weights
    padding = [((size - 1) // 2, size // 2) for size in spread.shape[:2]]
    expected = correlate(np.pad(x[0], [*padding, (0, 0)]), spread, "valid")[
        :: window.column_stride, :: window.row_stride
    ]
    np.testing.assert_allclose(convolve(CPU, x, window, weights.reshape(-1, 1))[0], expected, atol=1e-4)


@pytest.mark.parametrize("layer", range(len(LAYOUT.layers)))
def test_every_layers_gradient_equals_finite_differences(case, rng, layer):
    steps, (parameters, x, d_logits) = ArraySteps(), (own.astype(np.float64) for own in case)
    gradient = run_pass(steps, parameters, x, d_logits)[1]
    for part in range(3):
        direction = np.zeros_like(parameters)
        own = LAYOUT.views(direction)[layer][part]
        own[:] = 1e-7 * rng.normal(size=own.shape)
        up, down = (run_pass(steps, parameters + sign * direction, x, d_logits)[0] for sign in (1, -1))
        assert gradient @ direction == pytest.approx(((up - down) * d_logits).sum() / 2, rel=1e-4, abs=1e-13)


def test_both_devices_equal_the_reference(cuda, case):
    reference = run_pass(ArraySteps(), *(own.astype(np.float64) for own in case))
    for steps in CPU, cuda:
        for found, expected in zip(run_pass(steps, *case), reference, strict=True):
            assert found.dtype == np.float32
            np.testing.assert_allclose(found, expected, atol=1e-3, rtol=1e-3)


def test_a_repeated_function_follows_its_arguments(cuda, rng):
    total = cuda.xp.zeros((3, 5), dtype="float32")

    def add_products(pair, c):
        product = cuda.xp.empty((3, 5), dtype="float32")
        for a, b in pair, (c.T, pair[1]), (pair[0], cuda.xp.ascontiguousarray(pair[1].T).T):
            cuda.matmul(a, b, product)
            total[...] += product
        return total.sum()

    repeated, expected = cuda.repeated(add_products), np.zeros((3, 5))
    for _ in range(3):
        a, b, c = (rng.integers(9, size=shape).astype(np.float32) for shape in ((3, 4), (4, 5), (4, 3)))
        expected += 2 * a @ b + c.T @ b
        assert float(repeated((a, b), c)) == expected.sum()
    np.testing.assert_array_equal(cuda.to_host(total), expected)


@pytest.mark.parametrize("path", sorted(PACKAGE.glob("*/*.cu")), ids=lambda path: path.name)
def test_the_cuda_kernels_compile_with_nvrtc(path):
    nvrtc = pytest.importorskip("cupy_backends.cuda.libs.nvrtc", reason="CuPy is not installed")
    program = nvrtc.createProgram(cuda_source(str(path.relative_to(PACKAGE))), path.name, [], [])
    nvrtc.compileProgram(program, ["-arch=compute_75"])
    assert nvrtc.getPTX(program).count(b".entry") == path.read_text().count("KERNEL ")


def test_folding_batch_norm_changes_nothing(case, rng):
    inks = rng.integers(256, size=(2, 40, 16), dtype=np.uint8)
    x = np.ascontiguousarray(inks.transpose(0, 2, 1), np.float32) / 255
    logits, _, moments = run_pass(CPU, case[0], x, case[2], dropout=0)
    np.testing.assert_allclose(Runner(LAYOUT.folded(case[0], moments), CPU)(inks), logits, atol=1e-4)


def test_neither_pieces_nor_batches_change_a_lines_output(cuda, network, rng, monkeypatch):
    inks = [rng.integers(256, size=(40, width), dtype=np.uint8) for width in (10, 300, 64, 66, 130)]
    whole = [Runner(network, CPU)([ink])[0] for ink in inks]
    monkeypatch.setattr(network_module, "PIECE_COLUMNS", 64)
    for steps in CPU, cuda:
        for found, expected in zip(Runner(network, steps)(inks), whole, strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_very_long_line_needs_little_more_memory_than_its_output(network):
    runner, ink = Runner(network, CPU), np.zeros((40, 60_000), np.uint8)
    runner([ink[:, :100]])
    tracemalloc.start()
    (output,) = runner([ink])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(output) == 30_000 and peak < 2 * output.nbytes + 3e6


def test_adamw_follows_its_formula_on_both_devices(cuda, rng):
    start, gradients = rng.normal(size=9).astype(np.float32), rng.normal(size=(4, 9)).astype(np.float32)
    expected, mean, square = start.astype(float), 0, 0
    for step, gradient in enumerate(gradients, 1):
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        expected -= 0.1 * (0.2 * expected + mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8))
    for steps in ArraySteps(), CPU, cuda:
        weights = steps.xp.asarray(start.copy())
        moments = steps.xp.zeros((2, 9), dtype="float32")
        for step, gradient in enumerate(gradients, 1):
            rates = steps.xp.asarray(adamw_rates(step=step, rate=0.1, decay=0.2))
            steps.adamw(weights, steps.xp.asarray(gradient), *moments, rates)
        np.testing.assert_allclose(steps.to_host(weights), expected, atol=1e-5)


def test_cuda_says_what_is_missing(monkeypatch):
    def no_driver():
        raise RuntimeError("cudaErrorNoDevice")

    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(HmmocrError, match="cuda12 or cuda13"):
        open_device("cuda")
    fake_cupy.stand_in(monkeypatch)
    monkeypatch.setattr(fake_cupy.cuda.runtime, "getDeviceCount", no_driver)
    with pytest.raises(HmmocrError, match=r"NVIDIA GPU.*cudaErrorNoDevice"):
        open_device("cuda")


def test_the_stand_in_is_as_strict_as_cupy():
    device, host = fake_cupy.ones(3), np.ones(3)
    for mistake in lambda: device + host, lambda: host * device, lambda: np.exp(device), lambda: fake_cupy.exp(host):
        with pytest.raises(TypeError):
            mistake()
    pytest.importorskip("cupy", reason="CuPy is not installed")
    with pytest.raises(AssertionError, match="no keyword where"):
        fake_cupy.maximum(device, 0, where=True)
    with pytest.raises(AttributeError):
        fake_cupy.is_busday(device)
