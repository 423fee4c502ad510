"""Searches a library's settings, one after another. It sees only the rates that it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean, variance

from rackwright.base.errors import RackwrightError

Settings = dict[str, str]
Measure = Callable[[Settings], float]
"""0 for a run that failed."""
LEAST_GAIN, STANDARD_ERRORS = 0.02, 4


def _each(name: str, *values: object, **beside: str) -> list[Settings]:
    return [{name: str(value), **beside} for value in values]


CANDIDATES: dict[str, list[Settings]] = {
    "nccl": [
        *_each("NCCL_IB_QPS_PER_CONNECTION", 2, 4),
        *_each("NCCL_IB_SPLIT_DATA_ON_QPS", 0, 1),
        *_each("NCCL_MIN_NCHANNELS", 16, 32),
        *_each("NCCL_BUFFSIZE", 2**23, 2**24),
        *_each("NCCL_CROSS_NIC", 0, 1),
    ],
    "ucx": [
        *_each("UCX_RNDV_THRESH", 8192, 65536),
        *_each("UCX_RNDV_SCHEME", "get_zcopy", "put_zcopy"),
        *_each("UCX_MAX_RNDV_RAILS", 1, 4),
    ],
    "mvapich": [
        *_each(
            "MPIR_CVAR_ALLREDUCE_INTRA_ALGORITHM",
            *("recursive_doubling", "reduce_scatter_allgather", "ring"),
            MPIR_CVAR_ALLREDUCE_DEVICE_COLLECTIVE="0",
        ),
        *_each("MPIR_CVAR_CH4_OFI_ENABLE_MULTI_NIC_STRIPING", 1),
    ],
}


@dataclass(frozen=True)
class Try:
    settings: Settings
    without_gbytes_s: list[float]
    with_gbytes_s: list[float]
    kept: bool


@dataclass
class Outcome:
    winners: Settings = field(default_factory=dict)
    tries: list[Try] = field(default_factory=list)


def beats_the_noise(new: Sequence[float], old: Sequence[float]) -> bool:
    gain, error = fmean(new) - fmean(old), (variance(new) / len(new) + variance(old) / len(old)) ** 0.5
    return all(new) and all(old) and gain > max(LEAST_GAIN * fmean(old), STANDARD_ERRORS * error)


def search(candidates: Sequence[Settings], measure: Measure, repeats: int, tell: Callable[[Try], None]) -> Outcome:
    """One run screens a candidate. It is then judged on fresh runs, in turns with the best so far, so that neither
    its luck nor a drift counts for it."""
    outcome, best = Outcome(), [measure({})]
    if not best[0]:
        raise RackwrightError("the benchmark fails with the site's own settings. Run `pytest validation/` first.")
    for candidate in candidates:
        changed = outcome.winners | candidate
        old, new, kept = best, [measure(changed)], False
        if new[0] > fmean(best):
            turns = [(measure(outcome.winners), measure(changed)) for _ in range(repeats)]
            old, new = [turn[0] for turn in turns], [turn[1] for turn in turns]
            kept = beats_the_noise(new, old)
            outcome.winners, best = (changed, new) if kept else (outcome.winners, old)
        outcome.tries.append(Try(candidate, old, new, kept))
        tell(outcome.tries[-1])
    return outcome
