"""The Austin study's search for a network of single cells, with Optuna."""

from collections.abc import Callable, Sequence
from typing import Any

from uhiscale.learn.networks.architectures import ACTIVATIONS, Architecture

_DEPTHS, _WIDTHS = (2, 10), (12, 66)
# Trials that run together. It is fixed, so that the search is the same on any cluster.
_ROUND = 16


def search(
    score: Callable[[str, list[Architecture]], Sequence[float]], trials: int, seed: int
) -> Architecture:
    """The best of so many. `score` takes the name of a round, and its candidates."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=seed, constant_liar=True)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for first in range(0, trials, _ROUND):
        asked = [study.ask() for _ in range(min(_ROUND, trials - first))]
        scores = score(f"search from trial {first + 1}", list(map(_suggested, asked)))
        for trial, own in zip(asked, scores, strict=True):
            study.tell(trial, own)
    return _suggested(optuna.trial.FixedTrial(study.best_params))


def _suggested(trial: Any) -> Architecture:
    layers = range(trial.suggest_int("layers", *_DEPTHS))
    widths = tuple(trial.suggest_int(f"width {layer}", *_WIDTHS) for layer in layers)
    return Architecture("ann", widths, trial.suggest_categorical("activation", ACTIVATIONS))
