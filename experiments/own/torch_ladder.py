"""The ladder in an ordinary PyTorch loop, beside a separate training for each size."""

import time

import numpy as np

from experiments.common import make_parser, write_json, write_table
from experiments.own.rows import add_data_option, pixels

RUNGS = (32, 23, 16, 11, 8, 6, 4, 3, 2, 1)
ALONE = (32, 16, 8, 4, 2, 1)
# Training rows, validation rows, hidden units, batch size and epochs.
SETS = {"digits": (1297, 500, 128, 64, 100), "mnist": (4000, 2000, 256, 128, 32)}
_RATE = 5e-3


def compare(name, folder, seed, quick):
    """The validation errors at each size both ways, and the CPU seconds of the ladder and of one training."""
    import torch
    from torch import nn

    *counts, width, batch_size, epochs = SETS[name]
    epochs = 4 if quick else epochs
    training, validation = pixels(name, folder, counts)
    features = training.shape[1]

    def make(size):
        torch.manual_seed(seed)
        encoder = nn.Sequential(nn.Linear(features, width), nn.ReLU(), nn.Linear(width, size))
        decoder = nn.Sequential(nn.Linear(size, width), nn.ReLU(), nn.Linear(width, features), nn.Sigmoid())
        return nn.Sequential(encoder, decoder)

    def train(network, epochs):
        optimiser = torch.optim.Adam(network.parameters(), fused=True)
        steps = epochs * -(-len(training) // batch_size)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=steps)
        for _ in range(epochs):
            for batch in training[torch.randperm(len(training))].split(batch_size):
                optimiser.zero_grad()
                nn.functional.mse_loss(network(batch), batch).backward()
                optimiser.step()
                schedule.step()
        with torch.no_grad():
            return (network(validation) - validation).square().sum(1).mean().item()

    train(make(1), 1)  # PyTorch loads its optimisers on first use.
    start = time.process_time()
    alone = {size: train(make(size), epochs) for size in ALONE}
    middle = time.process_time()
    network, ladder = make(RUNGS[0]), {}
    for size in RUNGS:
        mask = torch.arange(RUNGS[0]) < size
        with network[0].register_forward_hook(lambda module, rows, codes, mask=mask: codes * mask):
            ladder[size] = train(network, epochs // 4 if ladder else epochs)
    seconds = {"ladder": time.process_time() - middle, "one training": (middle - start) / len(ALONE)}
    return {"alone": alone, "ladder": ladder, "seconds": seconds}


def main(arguments=None):
    parser = add_data_option(make_parser("own", __doc__))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args(arguments)
    results, lines = {}, []
    for name in ["digits"] if options.quick else options.sets:
        seeds = range(1 if options.quick else options.seeds)
        runs = results[name] = [compare(name, options.data, seed, options.quick) for seed in seeds]
        alone, ladder = (
            np.array([[run[way][size] for size in ALONE] for run in runs]) for way in ("alone", "ladder")
        )
        seconds = [
            f"{np.mean([run['seconds'][way] for run in runs]):.1f}" for way in ("one training", "ladder")
        ]
        lines.append([f"{name}: separate", f"{seconds[0]} each", *(f"{e:.3g}" for e in alone.mean(axis=0))])
        ratios = (ladder / alone).T
        lines.append(
            [f"{name}: ladder ÷ separate", seconds[1], *(f"{r.min():.2f}–{r.max():.2f}" for r in ratios)]
        )
    write_json(options.out / "torch-ladder.json", results)
    write_table(options.out / "torch-ladder.md", ["validation error", "CPU seconds", *ALONE], lines)


if __name__ == "__main__":
    main()
