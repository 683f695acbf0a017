from dataclasses import replace

import pytest

from aebound.models import NETWORKS
from aebound.training.plan import largest_with_shared_layers, plan_architecture, rungs


@pytest.mark.parametrize("widest", [1, 2, 5, 45, 63, 64, 65, 700, 5000])
def test_the_ladders_hold_every_power_of_two_and_end_at_the_widest(widest):
    every = [rung for size in (1, 65, 513, 4097) if size <= widest for rung in reversed(rungs(size, widest))]
    assert every == sorted(set(every)) and every[-1] == widest
    assert {2**power for power in range(widest.bit_length())} <= set(every)


def test_a_size_is_served_by_one_ladder():
    assert rungs(17, 700)[:5] == [64, 45, 32, 23, 16]
    assert rungs(23, 50)[:4] == [50, 45, 32, 23]
    assert rungs(300, 700) == [512, 362, 256, 181, 128, 91]


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("rows", [30, 100, 1000])
def test_a_rung_is_said_to_share_its_layers_exactly_when_it_does(network, rows):
    def shape(size):
        return plan_architecture(network, rows, (20, 20), size)

    for size in (3, 17, 40, 70, 300):
        for rung in (rung for rung in rungs(size, 400) if rung > size):
            shares = replace(shape(rung), latent_dim=size) == shape(size)
            assert shares == (rung <= largest_with_shared_layers(network, rows))
