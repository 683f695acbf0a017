import subprocess
import sys

import pytest

import aebound


@pytest.mark.parametrize(
    ("statement", "absent"),
    [
        ("import aebound", "jax numpy"),
        ("from aebound import bounds", "flax sklearn matplotlib pandas tensorflow_datasets"),
        ("from aebound import train_autoencoder", "sklearn matplotlib"),
        ("from aebound import find_latent_size", "sklearn matplotlib"),
        ("from aebound.jobs import find_floors", "jax sklearn matplotlib pandas"),
    ],
)
def test_names_load_lazily(statement, absent):
    program = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert not set(absent.split()) & set(loaded.stdout.split())


def test_every_public_name_resolves():
    for package in (aebound, aebound.search, aebound.evaluate, aebound.models, aebound.graphs):
        assert all(getattr(package, name) is not None for name in package.__all__)
    with pytest.raises(AttributeError):
        _ = aebound.nothing
