"""Learning curves of ordinary PyTorch autoencoders, some of which overfit."""

from typing import NamedTuple

from experiments.own.rows import pixels


class Run(NamedTuple):
    data: str
    rows: int
    latent_dim: int
    epochs: int
    rate: float = 1e-3
    restart_every: int | None = None
    normalised: bool = False


RUNS = {
    "MNIST, 300 rows, size 4": Run("mnist", 300, 4, 300),
    "MNIST, 300 rows, size 16": Run("mnist", 300, 16, 300, rate=3e-3),
    "digits, 100 rows": Run("digits", 100, 3, 600, rate=3e-3),
    "digits, 100 rows, restarts": Run("digits", 100, 3, 600, rate=5e-3, restart_every=50),
    "MNIST, 5,000 rows": Run("mnist", 5000, 16, 20),
    "digits": Run("digits", 1297, 8, 100),
    "digits, a high rate": Run("digits", 1297, 16, 100, rate=2e-2),
    "digits, restarts": Run("digits", 1297, 16, 100, rate=1e-2, restart_every=20),
    "digits, batch normalisation and dropout": Run("digits", 1297, 8, 100, rate=1e-2, normalised=True),
}
_VALIDATION_ROWS, _BATCH = 500, 32


def learning_curve(run, folder, seed=0):
    """Each epoch's mean training loss, the loss of its last batch, and its validation error."""
    import torch
    from torch import nn

    torch.manual_seed(seed)
    training, validation = pixels(run.data, folder, [run.rows, _VALIDATION_ROWS])
    features = training.shape[1]
    width = min(256, 2 * features)

    def half(inputs, outputs):
        extra = [nn.BatchNorm1d(width), nn.Dropout(0.1)] if run.normalised else []
        return nn.Sequential(nn.Linear(inputs, width), *extra, nn.ReLU(), nn.Linear(width, outputs))

    network = nn.Sequential(half(features, run.latent_dim), half(run.latent_dim, features), nn.Sigmoid())
    optimiser = torch.optim.Adam(network.parameters(), run.rate, fused=True)
    restarts = torch.optim.lr_scheduler.CosineAnnealingWarmRestarts(optimiser, run.restart_every or 1)
    curve = {"mean": [], "last": [], "validation": []}
    for _ in range(run.epochs):
        network.train()
        losses = []
        for batch in training[torch.randperm(run.rows)].split(_BATCH):
            loss = (network(batch) - batch).square().sum(1).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        if run.restart_every:
            restarts.step()
        network.eval()
        with torch.no_grad():
            curve["validation"].append((network(validation) - validation).square().sum(1).mean().item())
        curve["mean"].append(sum(losses) / len(losses))
        curve["last"].append(losses[-1])
    return curve
