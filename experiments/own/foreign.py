"""Trainers as their own libraries' manuals would write them. They know nothing of aebound."""

import tempfile

import numpy as np


def _fitted(network, rows, epochs, rate=3e-3):
    import torch

    torch.set_flush_denormal(True)
    rows = torch.from_numpy(rows)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=epochs * -(-len(rows) // 128))
    for _ in range(epochs):
        for batch in rows[torch.randperm(len(rows))].split(128):
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(network(batch), batch).backward()
            optimiser.step()
            schedule.step()
    network.eval()
    return lambda new: network(torch.from_numpy(new))


def torch_dense(size, rows, validation):
    import torch
    from torch import nn

    torch.manual_seed(0)
    features = rows.shape[1]
    encoder = [nn.Linear(features, 128), nn.ReLU(), nn.Linear(128, size)]
    decoder = [nn.Linear(size, 128), nn.ReLU(), nn.Linear(128, features)]
    return _fitted(nn.Sequential(*encoder, *decoder), rows, max(1, 128_000 // len(rows)), 1e-2)


def torch_conv(size, images, validation):
    """For 8 × 8 images in [0, 1], with batch normalisation."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    network = nn.Sequential(
        *(nn.Unflatten(1, (1, 8)), nn.Conv2d(1, 16, 3, 2, 1), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(256, size), nn.Linear(size, 256), nn.ReLU(), nn.Unflatten(1, (16, 4, 4))),
        *(nn.ConvTranspose2d(16, 1, 4, 2, 1), nn.Sigmoid(), nn.Flatten(1, 2)),
    )
    return _fitted(network, images, 50, 2e-2)


def pythae_vae(size, rows, validation):
    """pythae's own network and training pipeline. Its decoder ends in a sigmoid."""
    import torch
    from pythae.models import BetaVAE, BetaVAEConfig
    from pythae.pipelines import TrainingPipeline
    from pythae.trainers import BaseTrainerConfig

    torch.manual_seed(0)
    model = BetaVAE(BetaVAEConfig(input_dim=rows.shape[1:], latent_dim=size, beta=0.02))
    with tempfile.TemporaryDirectory() as folder:
        settings = BaseTrainerConfig(output_dir=folder, num_epochs=25, learning_rate=3e-3, no_cuda=True)
        TrainingPipeline(model, settings)(train_data=rows, eval_data=validation)
    model.eval()
    return lambda new: model.decoder(model.encoder(torch.from_numpy(new)).embedding).reconstruction


def sklearn_nmf(size, rows, validation):
    from sklearn.decomposition import NMF

    model = NMF(size, max_iter=1000, random_state=0).fit(rows)
    return lambda new: model.inverse_transform(model.transform(np.maximum(new, 0)))
