"""Choosing the features and form of the three detectors."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import product
from typing import TypeVar

import numpy as np
from scipy.stats import ks_2samp

from oddwire.arrays import Ints, Singles
from oddwire.detectors import Detector
from oddwire.features.encoder import Encoder, Feature
from oddwire.features.sources import Side
from oddwire_training.candidates import Candidates
from oddwire_training.fit.forest import fit_forest
from oddwire_training.fit.linear import (
    Form,
    Moments,
    cross_fitted,
    fit_gaussian,
    fold_moments,
    weigh_features,
)
from oddwire_training.shaping import one_sided
from oddwire_training.study import Study

FEWEST_FRAUDS = 10
"""With fewer, validation would choose on noise."""

_SIZES = (2, 3, 4, 6, 8, 11, 15, 20, 30)
_SHORTLIST = 40
_WORTHWHILE_GAIN = 0.002
_TRIAL_TREES = 30
_UNWEIGHTED: tuple[Form, ...] = ("per feature", "multivariate")

_Option = TypeVar("_Option")


@dataclass(frozen=True)
class Choice:
    gaussian: list[Feature]
    pca: list[Feature]
    forest: list[Feature]
    form: Form = "per feature"
    components: int | None = None
    """None keeps as many as explain a fifth of the variance: more would take in hidden frauds."""
    precision_by_components: dict[int, float] = field(default_factory=dict)
    weighted_forest: bool = False


def without_labels(candidates: Candidates) -> Choice:
    """Hidden frauds bend a covariance towards themselves, so the Gaussian is per feature here.

    PCA and the guard still see a broken correlation.
    """
    return Choice(candidates.label_free, candidates.label_free, candidates.label_free)


def with_labels(candidates: Candidates, study: Study, seed: int) -> Choice:
    """Try the top features of three rankings at several sizes, and keep each detector's best."""
    plain = Encoder(tuple(candidates.plain)).encode(study.measurements)
    sided = [
        one_sided(f, _telling_side(z, study)) for f, z in zip(candidates.plain, plain, strict=True)
    ]
    features = Encoder(tuple(sided)).encode(study.measurements)
    moments = fold_moments(features, study.folds, ~study.fraud)
    shortlist, subsets = _subsets(features, study)

    def validated(detectors: Iterable[Detector]) -> float:
        return study.precision_of(cross_fitted(detectors, features, study.folds))

    def gaussian_precision(columns: Ints, form: Form) -> float:
        return validated(fit_gaussian(features, columns, form, moments, study))

    def pca_precision(columns: Ints, components: int) -> float:
        return validated(own.pca(columns, components) for own in moments)

    def forest_precision(columns: Ints) -> float:
        normal = np.flatnonzero(~study.fraud)
        return study.precision_of(fit_forest(features, columns, normal, seed, _TRIAL_TREES)[1])

    weighty = shortlist[weigh_features(features, shortlist, moments[-1], study)[-1] > 0]
    forms: list[tuple[Ints, Form]] = [*product(subsets, _UNWEIGHTED), (weighty, "weighted")]
    gaussian, form = _best(forms, lambda option: gaussian_precision(*option))
    shapes = [(c, k) for c in subsets for k in sorted({1, max(len(c) // 4, 1), len(c) // 2})]
    pca, _ = _best(shapes, lambda option: pca_precision(*option))
    curve = {k: pca_precision(pca, k) for k in range(1, len(pca))} or {0: pca_precision(pca, 0)}
    forest = _best(subsets, forest_precision)
    chosen = ([sided[i] for i in columns] for columns in (gaussian, pca, forest))
    return Choice(
        next(chosen),
        next(chosen),
        next(chosen),
        form,
        _best(curve, curve.__getitem__),
        curve,
        weighted_forest=True,
    )


def _best(options: Iterable[_Option], precision: Callable[[_Option], float]) -> _Option:
    """The first option that is as good as any, give or take noise. Simple ones come first."""
    scored = [(precision(option), option) for option in options]
    top = max(value for value, _ in scored)
    return next(option for value, option in scored if value >= top * (1 - _WORTHWHILE_GAIN))


def _telling_side(feature: Singles, study: Study) -> Side:
    views: dict[Side, Singles] = {
        "both": np.abs(feature),
        "high": np.maximum(feature, 0),
        "low": np.maximum(-feature, 0),
    }
    return _best(views, lambda side: study.precision_of(views[side]))


def _subsets(features: Singles, study: Study) -> tuple[Ints, list[Ints]]:
    """The features worth trying at all, and sets of them, the small ones first."""
    differences = [ks_2samp(z[study.fraud], z[~study.fraud], method="asymp")[0] for z in features]
    by_difference = np.argsort(-np.array(differences), kind="stable")
    by_precision = np.argsort([-study.precision_of(np.abs(z)) for z in features], kind="stable")
    shortlist = np.union1d(by_difference[:_SHORTLIST], by_precision[:_SHORTLIST])
    subsets = {tuple(sorted(r[:size])) for r in (by_difference, by_precision) for size in _SIZES}
    forward = _forward(features, shortlist, study)
    subsets |= {tuple(sorted(forward[:size])) for size in (*_SIZES, len(forward))}
    return shortlist, [np.array(subset) for subset in sorted(subsets, key=lambda s: (len(s), s))]


def _forward(features: Singles, shortlist: Ints, study: Study) -> list[int]:
    """Add whichever feature most helps a per-feature Gaussian, for as long as one does."""
    apart = Moments.of(features[:, ~study.fraud]).squared_distances(features, shortlist)
    distances = dict(zip(shortlist.tolist(), apart, strict=True))
    chosen: list[int] = []
    total, reached = np.zeros(features.shape[1]), 0.0
    while distances and len(chosen) < 12:
        precision, column = max((study.precision_of(total + d), c) for c, d in distances.items())
        if len(chosen) >= 2 and precision < reached + _WORTHWHILE_GAIN:
            break
        chosen.append(column)
        total, reached = total + distances.pop(column), precision
    return chosen
