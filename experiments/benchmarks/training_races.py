"""The races against PyTorch, which is imported only when one of them runs."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout
from functools import partial
from itertools import count, pairwise
from multiprocessing import get_context
from pathlib import Path

import jax
import numpy as np

from aebound import Autoencoder
from aebound.data.synthetic import swiss_roll
from aebound.evaluate import chart_r2, knn_recall
from aebound.methods.vanilla import Vanilla
from aebound.models import Architecture, initial_model
from aebound.training import RowSource, Schedule, train
from experiments.benchmarks.race import Race, timed
from experiments.lower_bound import table_1
from experiments.lower_bound.paper_data import synthetic_problem
from experiments.lower_bound.paper_training import LEARNING_RATE, Run, measure_all

_PAPER_REPEATS = 5


def size_races(options):
    """To the answer, against a bisection."""
    ours, peer, _ = _mnist_commands(options)

    def answer(*arguments):
        return f"size {_report(*arguments)['latent_dim']}"

    yield Race("the size for 90% of MNIST", partial(answer, *ours, "--answer-only"), partial(answer, *peer))


def curve_races(options):
    """To the whole curve, against a network for each power of two. The results are their test errors."""
    ours, peer, test = _mnist_commands(options)

    def errors(*arguments):
        sizes = _report(*arguments)["sizes"]
        return ", ".join(f"{row['error']:.4g}" for row in sizes if row["latent_dim"].bit_count() == 1)

    yield Race("MNIST at sizes 1, 2, 4 … 64", partial(errors, *ours), partial(errors, *peer, test))


def _mnist_commands(options):
    training, test = (str(options.mnist / f"{part}-images-idx3-ubyte.gz") for part in ("train", "t10k"))
    ours = ("size", training, "--test", test, "--keep", "90%", "--effort", str(options.effort), "--json")
    return ("aebound", *ours), ("experiments.benchmarks.torch_peer", training), test


def _report(*arguments):
    """From a whole process, with imports, reading and compilation, and no compilation cache."""
    environment = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    command = [sys.executable, "-m", *arguments]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, env=environment).stdout)


def table_races(options):
    """Algorithm 1 on the uniform data, with the mean error of five runs at each size. Compilation counts."""
    import torch

    from experiments.benchmarks.torch_peer import sigmoid_error

    problems = [synthetic_problem("uniform", table_1.ROWS, seed) for seed in range(_PAPER_REPEATS)]
    epochs = 2 if options.quick else table_1.EPOCHS

    def search(errors_of):
        def error_at(size):
            return np.mean(errors_of([Run(each, size, epochs, seed) for seed, each in enumerate(problems)]))

        found = table_1.search(problems[0], "paper-approx", error_at)
        return f"size {found.latent_dim}, error {found.trials[-1].validation_error or np.nan:.3f} at 48"

    def ours():
        jax.clear_caches()
        with tempfile.TemporaryDirectory() as out, redirect_stdout(sys.stderr):
            return search(lambda runs: [points[-1]["test_error"] for points in measure_all(runs, Path(out))])

    peer_error = partial(sigmoid_error, learning_rate=LEARNING_RATE)

    def peer(mapping):
        return search(lambda runs: list(mapping(peer_error, runs)))

    yield Race("Table 1's search, the peer's five repeats in turn", ours, partial(peer, map))
    with get_context("spawn").Pool(_PAPER_REPEATS, torch.set_num_threads, (1,)) as pool:
        # The workers load their libraries off the clock.
        pool.map(peer_error, [Run(each, 1, 20, 0) for each in problems], chunksize=1)
        yield Race("Table 1's search, the peer's in five processes", ours, partial(peer, pool.map))


def blae_races(options):
    """From 1,500 rows of the Swiss roll to the codes of 1,000 others, with a new seed for each turn."""
    from experiments.benchmarks.torch_blae import fit_blae

    roll = swiss_roll(2500, 0)
    rows, test, effort = roll.values[:1500], roll.values[1500:], 0.01 if options.quick else 1

    def quality(codes):
        return f"R² {chart_r2(codes, roll.factors[1500:]):.4f}, recall {knn_recall(test, codes):.2f}"

    def ours(seeds, compiling):
        if compiling:
            jax.clear_caches()
        model = Autoencoder(2, "blae", "none", effort=effort, seed=next(seeds))
        return partial(quality, model.fit(rows).transform(test))

    def peer(seeds):
        return partial(quality, fit_blae(rows, effort, next(seeds))(test))

    for name, compiling in (("with compilation", True), ("a later fit", False)):
        yield Race(
            f"BLAE on the Swiss roll, {name}", partial(ours, count(), compiling), partial(peer, count())
        )


def step_races(options):
    """500 steps of a sigmoid network and its mirror, after compilation."""
    import torch

    from experiments.benchmarks.torch_peer import chain, stepper

    rows, steps = np.random.default_rng(0).random((10_000, 784), np.float32), 5 if options.quick else 500
    source, tensor = RowSource(rows), torch.from_numpy(rows)
    peak = matrix_product_peak()

    def peer_steps(step, batch_size):
        for batch in torch.randint(len(rows), (steps, batch_size)):
            step(tensor[batch])

    def with_share(operations, function):
        return f"{operations / timed(function)[0] / peak:.0%} of {peak / 1e9:.0f} GFLOPS"

    for hidden, latent, batch_size in ((422, 60, 50), (512, 32, 256)):
        widths = [784, hidden, latent, hidden, 784]
        shape = Architecture("sigmoid", (784,), latent, (hidden,), (hidden,), activation="sigmoid")
        model, schedule = initial_model(shape, rows, seed=0), Schedule(steps, batch_size, 0.002, steps)
        ours = partial(train, model, Vanilla(), source, schedule, seed=0)
        # Three products a layer, but the first layer's input needs no gradient.
        weights = [inputs * outputs for inputs, outputs in pairwise(widths)]
        operations = 2 * steps * batch_size * (3 * sum(weights) - weights[0])
        for compiled in (False,) if options.quick else (False, True):
            _, step = stepper(chain(widths, torch.nn.Sigmoid), 0.002, compiled)
            peer = partial(peer_steps, step, batch_size)
            ours(), peer()
            yield Race(
                f"{steps} steps of 784-{hidden}-{latent} at batch {batch_size}{', torch.compile' * compiled}",
                partial(with_share, operations, ours),
                partial(with_share, operations, peer),
            )


def matrix_product_peak(side=2048):
    """Floating-point operations a second in the best of twenty large float32 products."""
    matrix, product = jax.numpy.ones((side, side)), jax.jit(jax.numpy.matmul)
    return 2 * side**3 / min(timed(lambda: product(matrix, matrix).block_until_ready())[0] for _ in range(20))
