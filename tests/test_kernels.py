"""The CPU's kernels against NumPy and known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from boltzdyn.energy.parameters import Parameter
from boltzdyn.models.transition.options import FactorTrainingOptions
from boltzdyn.training.optimiser import Optimiser
from boltzdyn_kernels import gibbs, philox, updates
from boltzdyn_kernels.cpu import small_products
from boltzdyn_kernels.cpu.backend import CpuBackend
from boltzdyn_kernels.cpu.sparse import SparseFrames
from boltzdyn_kernels.frames import upload_frames
from boltzdyn_kernels.rows import DenseFrames
from boltzdyn_kernels.weights import Weights
from helpers import moving_dots

ALL = 0xFFFFFFFF


@pytest.mark.parametrize(
    ("counter", "key", "answer"),
    [  # the test vectors of Random123
        ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
        ((ALL,) * 4, (ALL, ALL), (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
        (
            (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
            (0xA4093822, 0x299F31D0),
            (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
        ),
    ],
)
def test_philox_gives_the_known_answers(counter, key, answer):
    assert philox.philox(tuple(map(np.uint32, counter)), *map(np.uint32, key)) == answer


def normals(backend, shape, seed=1, step=2, stream=3):
    out, clock = backend.zeros(*shape), philox.new_clock(seed, step)
    with backend.active():
        backend.run(gibbs.add_normal, len(out), out, backend.zeros(1, shape[1]), clock, stream)
    return out


def test_compiled_normals_are_box_muller_of_philox(single):
    found = normals(single, (40, 39), seed=5 + (6 << 32))
    for row, column in np.ndindex(found.shape):
        counter = tuple(map(np.uint32, (column // 4, row, 2, 3)))
        words = np.array(philox.philox(counter, np.uint32(5), np.uint32(6))).reshape(2, 2)
        radial, angular = ((words[column % 4 // 2] >> 9) + 0.5) / 2**23
        point = np.sqrt(-2 * np.log(radial)) * np.exp(2j * np.pi * angular)
        assert found[row, column] == pytest.approx([point.real, point.imag][column % 2], abs=3e-6)


def test_normals_are_normal_and_independent(single):
    draws = normals(single, (500, 401))
    assert stats.kstest(draws.ravel(), "norm").pvalue > 0.01
    others = [
        normals(single, draws.shape, **change)
        for change in ({"seed": 2}, {"step": 3}, {"stream": 4})
    ]
    for other in (*others, np.roll(draws, 1, axis=0), np.roll(draws, 1, axis=1)):
        assert abs(np.mean(draws * other)) < 0.01


def test_draws_depend_on_neither_threads_nor_the_size_of_the_batch():
    one, two = (normals(CpuBackend(threads=n), (64, 103)) for n in (1, 2))
    assert_array_equal(one, two)
    assert_array_equal(normals(CpuBackend(), (5, 100)), one[:5, :100])


def test_binary_draws_have_their_probabilities(single):
    probabilities = single.upload(np.tile(np.linspace(0, 1, 7), (100_000, 1)))
    out = single.zeros(*probabilities.shape)
    single.run(gibbs.draw_binary, len(out), out, probabilities, philox.new_clock(1), 1)
    assert_allclose(out.mean(axis=0), probabilities[0], atol=0.006)
    assert not out[:, 0].any()
    assert out[:, -1].all()


def test_the_fast_sigmoid_is_accurate_and_passes_nan_on(single):
    inputs = single.upload([[*np.linspace(-50, 50, 9001), -1e30, 1e30, np.nan]])
    out, zero = single.zeros(2, *inputs.shape)
    single.run(gibbs.activate, 1, out, inputs, zero, zero)
    assert_allclose(out, special.expit(inputs.astype(float)), rtol=5e-7, atol=1e-25)


@given(st.tuples(*[st.integers(1, 9)] * 3), st.tuples(*[st.booleans()] * 3), st.integers(1, 2))
def test_products_take_transposes_and_slices(sizes, flags, threads):
    (rows, inner, columns), (flip_left, flip_right, accumulate) = sizes, flags
    backend, random = CpuBackend(np.float64, threads), np.random.default_rng(0)
    left, right, whole = random.normal(size=(3, 12, 11))
    left = (left.T if flip_left else left)[1 : 1 + rows, 2 : 2 + inner]
    right = (right.T if flip_right else right)[:inner, 1 : 1 + columns]
    expected = whole.copy()
    expected[:rows, 2 : 2 + columns] = left @ right + accumulate * whole[:rows, 2 : 2 + columns]
    with backend.active():
        backend.multiply(left, right, whole[:rows, 2 : 2 + columns], accumulate)
    assert_allclose(whole, expected, atol=1e-12)


@pytest.mark.parametrize("threads", [1, 2])
@given(st.tuples(*[st.integers(1, 45)] * 3), st.tuples(*[st.booleans()] * 3))
def test_our_own_small_products_stay_inside_their_slices(threads, sizes, flags):
    (rows, inner, columns), (flip_left, flip_right, accumulate) = sizes, flags
    backend, random = CpuBackend(threads=threads), np.random.default_rng(0)
    left, right, whole = random.normal(size=(3, 50, 50)).astype(np.float32)
    left = (left.T if flip_left else left)[1 : 1 + rows, 2 : 2 + inner]
    right = (right.T if flip_right else right)[:inner, 1 : 1 + columns]
    expected, place = whole.copy(), np.s_[:rows, 2 : 2 + columns]
    expected[place] = left @ right + accumulate * whole[place]
    panels = backend.zeros(backend.threads, *small_products.PANEL)
    arguments = panels, left, right, whole[place], accumulate, small_products.FULL
    with backend.active():
        backend.run(small_products.multiply, len(panels), *arguments)
    assert_allclose(whole, expected, atol=1e-4)


@pytest.mark.parametrize("transposed", [False, True])
def test_triangular_products_skip_only_zeros(monkeypatch, transposed):
    monkeypatch.setattr(small_products, "beat_blas", lambda: True)
    single, random = CpuBackend(threads=1), np.random.default_rng(0)
    left, root = (
        single.upload(random.normal(size=(7, 53))),
        single.upload(np.triu(random.normal(size=(53, 53)))),
    )
    out = single.zeros(7, 53)
    with single.active():
        single.multiply_triangular(left, root, out, transposed)
    assert_allclose(out, left @ (root.T if transposed else root), atol=1e-4)


def test_the_sparse_form_is_chosen_from_the_data(single):
    assert isinstance(upload_frames(single, moving_dots(0).states), SparseFrames)
    noise = np.random.default_rng(0).normal(size=(50, 70))
    assert isinstance(upload_frames(single, [noise]), DenseFrames)


@pytest.mark.parametrize(("levels", "gap", "size"), [(200, 0, 2), (300, 0, 9), (5, np.nan, 9)])
def test_sparse_frames_keep_every_value_however_far_apart(levels, gap, size):
    backend, frames = CpuBackend(np.float64, 1), np.full((1000, 900), 0.5)
    frames[:levels, 0] = frames[:levels, 255] = frames[-levels:, 899] = np.arange(levels)
    frames[3, 700] = gap
    sparse = upload_frames(backend, np.split(frames, 4))
    window = sparse.window(1000, 1)
    window.move(np.arange(1000), 0)
    assert_allclose(window.dense(), frames, atol=0)
    _, gaps, codes, values = sparse.entries
    assert gaps.nbytes + (codes.nbytes or values.nbytes) == size * len(gaps)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("columns", [5, 64, 150])
@pytest.mark.parametrize("moments", [0, 2])
def test_sparse_windows_act_like_dense_ones(threads, columns, moments):
    backend, random = CpuBackend(np.float64, threads), np.random.default_rng(1)
    pieces, positions = moving_dots(0).states, random.integers(3, 100, 11)
    start, gradient, other = (
        random.normal(size=(210, columns)),
        *random.normal(size=(2, 11, columns)),
    )
    results = []
    for frames in (upload_frames(backend, pieces), DenseFrames(backend, pieces)):
        weights, window, out = (
            Weights(backend, start),
            frames.window(11, 3),
            backend.zeros(11, columns),
        )
        state, settings = (
            backend.zeros(moments, *start.shape),
            backend.upload([0.1, 0.9, 0.2, 1, 1]),
        )
        with backend.active():
            for shift in (-3, -1):
                window.move(positions, shift)
                window.add_gradient(weights, gradient)
                if shift == -1:
                    window.add_gradient(weights, other)
                weights.update(state, settings, 1.0, 0.01, backend.upload(np.ones((1, columns))))
                window.project(weights, out)
            results.append((out, weights.values, window.dense(), window.split(3).dense()))
    for sparse, dense in zip(*results, strict=True):
        assert_allclose(sparse, dense, atol=1e-9)


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"normalise": False, "momentum": 0.8, "momentum_epochs": 2},
        {"optimiser": "adam", "schedule": "cosine"},
    ],
)
def test_optimisers_follow_their_formulas(exact, given):
    options = FactorTrainingOptions(learning_rate=0.05, weight_cost=0.1, epochs=3, **given)
    random, norms = np.random.default_rng(2), np.array([2.0, 0.5, 1.0])
    parameters = {
        "matrix": Parameter((40, 3), norms, normalised=2, rate_scale=0.5),
        "bias": Parameter((1, 3)),
    }
    expected = {name: random.normal(size=p.shape) for name, p in parameters.items()}
    weights = {name: Weights(exact, values) for name, values in expected.items()}
    optimiser, clock = Optimiser(options, parameters, weights), philox.new_clock(0)
    first, second = dict.fromkeys(weights, 0), dict.fromkeys(weights, 0)
    for step in range(6):
        sizes = np.array([4, 3])
        schedule, no_cases = optimiser.schedule(step // 2, sizes), np.zeros(0, np.int64)
        exact.run(updates.advance, 1, clock, optimiser.settings, schedule, no_cases, no_cases, 0)
        for name, old in expected.items():
            total = random.normal(size=old.shape)
            weights[name].add_product(np.eye(len(old)), total)
            gradient, cost = total / sizes[step % 2], 0.1 * old * (name == "matrix")
            if options.optimiser == "adam":
                first[name] = 0.9 * first[name] + 0.1 * gradient
                second[name] = 0.99 * second[name] + 0.01 * gradient**2
                move = (
                    first[name]
                    / (1 - 0.9 ** (step + 1))
                    / np.sqrt(second[name] / (1 - 0.99 ** (step + 1)))
                )
                done = (step + 0.5) / 6
                share = done / 0.1 if done < 0.1 else np.cos(np.pi / 2 * (done - 0.1) / 0.9) ** 2
                old += 0.05 * share * parameters[name].rate_scale * (move - cost)
            else:
                first[name] = (
                    options.momentum * min((step + 1) / 4, 1) * first[name] + gradient - cost
                )
                old += 0.05 * first[name]
            if options.normalise and name == "matrix":
                old[:, :2] *= norms[:2] / np.linalg.norm(old[:, :2], axis=0)
        optimiser.update()
    for name, values in expected.items():
        assert_allclose(weights[name].values, values, atol=1e-5)
