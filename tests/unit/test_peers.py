import random

import pytest

from rackwright.acceptance.checks.peers import among_peers


@pytest.mark.parametrize("count", [2, 4, 32])
@pytest.mark.parametrize("slow", [92, 80, 40])
def test_a_slow_half_does_not_excuse_itself(count, slow):
    assert slow < among_peers([100, slow] * (count // 2), 0.05, None, "").value < 100


@pytest.mark.parametrize(("count", "noise"), [(4, 0.01), (32, 0.02), (512, 0.02)])
def test_noise_alone_seldom_looks_slow(count, noise):
    chance, below = random.Random(1), 0
    for _ in range(20_000 // count):
        rates = [chance.gauss(1, noise) for _ in range(count)]
        floor = among_peers(rates, 0.05, None, "").value
        below += sum(rate < floor for rate in rates)
    assert below < 20
