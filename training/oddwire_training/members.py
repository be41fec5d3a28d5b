"""Fitting each member of the ensemble, and calibrating it on rows that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from oddwire.arrays import Floats, Ints
from oddwire.detectors import Detector
from oddwire.features.encoder import Encoder, Feature
from oddwire.model.curve import Curve
from oddwire.model.ensemble import GUARD, Member
from oddwire_training.calibration import calibrate
from oddwire_training.candidates import Candidates
from oddwire_training.fit import network
from oddwire_training.fit.boosting import fit_boosting
from oddwire_training.fit.forest import fit_forest, fit_weighted_forest
from oddwire_training.fit.linear import cross_fitted, fit_gaussian, fold_moments, unsuspicious
from oddwire_training.selection import Choice
from oddwire_training.shaping import tail_width
from oddwire_training.study import Study

_GUARD_TAIL = 2e-4
_WIDEST_GUARD = 30.0

# Supervised members vote with powers of ten of their odds, which stay informative past the last
# normal row that calibration saw. A network's grow without bound away from its data, where they
# mean little, so they level off at ten to one.
_VOTES = {
    name: Curve(np.array([-30, top]) * np.log(10), np.array([-30.0, top]), 1.0, 0.05)
    for name, top in (("boosted_trees", 30), ("network", 1))
}


@dataclass
class Fitted:
    members: list[Member] = field(default_factory=list)
    held_out: list[Floats] = field(default_factory=list)
    """Each member's raw out-of-fold scores for the study's rows."""
    forms: dict[str, str] = field(default_factory=dict)
    epochs: list[list[network.Epoch]] = field(default_factory=list)


class Fitter:
    """Call the methods in the order of the members. The guard comes last."""

    def __init__(
        self, study: Study, candidates: Candidates, choice: Choice, supervised: bool, trim: float
    ) -> None:
        self._study, self._candidates, self._choice = study, candidates, choice
        self._learnable = candidates.plain + candidates.indicators if supervised else []
        wanted = choice.gaussian + choice.pca + choice.forest + candidates.guarded + self._learnable
        self.encoder = Encoder(tuple(dict.fromkeys(wanted)))
        self.fitted = Fitted()
        self._features = features = self.encoder.encode(study.measurements)
        usable = unsuspicious(features, self._columns(candidates.guarded), ~study.fraud, trim)
        self._moments = fold_moments(features, study.folds, usable)

    def label_free(self, seed: int) -> None:
        choice, features, study = self._choice, self._features, self._study
        columns = self._columns(choice.gaussian)
        gaussians = fit_gaussian(features, columns, choice.form, self._moments, study)
        self._add("gaussian", choice.form, *self._validated(gaussians))

        columns = self._columns(choice.pca)
        kept = choice.components or self._moments[-1].components_explaining(columns, 0.2)
        pca, held_out = self._validated([own.pca(columns, kept) for own in self._moments])
        pca = replace(pca, error_range=(float(held_out.min()), float(held_out.max())))
        self._add("pca", f"{kept} of {len(columns)} components", pca, held_out)

        columns = self._columns(choice.forest)
        if choice.weighted_forest:
            forest, held_out = fit_weighted_forest(features, columns, study, seed)
        else:
            forest, held_out = fit_forest(features, columns, np.flatnonzero(~study.fraud), seed)
        self._add("isolation_forest", f"{len(forest.trees.leaves)} trees", forest, held_out)

    def boosted_trees(self, seed: int) -> None:
        columns = self._columns(self._learnable)
        trees, held_out = fit_boosting(self._features, columns, self._study, seed)
        self._add("boosted_trees", f"{len(trees.trees.leaves)} trees", trees, held_out)

    def network(self, seed: int) -> None:
        fitted, held_out, self.fitted.epochs = network.fit_network(
            self._features, self._columns(self._learnable), self._study, seed
        )
        self._add("network", f"the mean of {len(fitted.folds)} networks", fitted, held_out)

    def guard(self) -> None:
        """Each feature is widened to its own far tail, so that no wild one uses up the alerts."""
        columns = self._columns(self._candidates.guarded)
        normal = ~self._study.fraud
        share = max(_GUARD_TAIL, 3 / normal.sum())
        widths = np.minimum([tail_width(z[normal], share) for z in self._features], _WIDEST_GUARD)
        fitted = self._validated([m.widened(widths**2).gaussian(columns) for m in self._moments])
        self._add(GUARD, "multivariate Gaussian", *fitted)

    def _columns(self, features: list[Feature]) -> Ints:
        places = {feature: place for place, feature in enumerate(self.encoder.features)}
        return np.array([places[feature] for feature in features], np.int64)

    def _validated(self, detectors: Sequence[Detector]) -> tuple[Detector, Floats]:
        """The last, which has seen all rows, and out-of-fold scores from the others."""
        return detectors[-1], cross_fitted(detectors, self._features, self._study.folds)

    def _add(self, name: str, form: str, detector: Detector, held_out: Floats) -> None:
        calibration = calibrate(held_out[~self._study.fraud])
        self.fitted.members.append(
            Member(name, detector, calibration, _VOTES.get(name, calibration))
        )
        self.fitted.held_out.append(held_out)
        self.fitted.forms[name] = form
