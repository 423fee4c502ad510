"""How long the inference probe measures, on a clock that only the server's answers move."""

from itertools import chain, repeat
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from rackwright.acceptance.collect.kubernetes import ANSWERS, EXTRA_S
from rackwright.node.probes import in_pod

WARM_UP = [0.2]


@pytest.fixture
def measure(monkeypatch):
    def measure(delays, status=200):
        clock, delays = SimpleNamespace(now=0), chain(WARM_UP, delays)

        def answer():
            clock.now += next(delays)
            return SimpleNamespace(status=status, read=lambda: b'"OUTPUT"')

        monkeypatch.setattr(in_pod, "time", SimpleNamespace(monotonic=lambda: clock.now))
        monkeypatch.setattr(in_pod.http.client, "HTTPConnection", Mock(return_value=Mock(getresponse=answer)))
        return in_pod.inference("probe:8000", [1], 1, ANSWERS, EXTRA_S), clock.now - sum(WARM_UP)

    return measure


def test_a_bad_second_does_not_set_a_sound_servers_figures(measure):
    found, _ = measure(chain([0.7, 0.3, 0.3], repeat(0.002)))
    (level,) = found["levels"]
    assert (level["p95_ms"], level["requests_s"]) == pytest.approx((2, ANSWERS / (1.3 + 0.002 * (ANSWERS - 3))))


def test_a_sick_server_is_found_slow_in_a_bounded_time(measure):
    found, took = measure(repeat(0.5))
    assert found["levels"] == [pytest.approx({"clients": 1, "requests_s": 2, "p50_ms": 500, "p95_ms": 500})]
    assert took == pytest.approx(1 + EXTRA_S, abs=0.5)


def test_a_fast_server_is_loaded_for_the_time_asked(measure):
    assert measure(repeat(0.0001))[1] == pytest.approx(1, abs=0.001)


def test_an_error_is_no_answer(measure):
    assert measure(repeat(0.002), status=503)[0]["failure"].startswith("HTTP 503")
