"""The kernels against the libraries that fit them, and the contract that all detectors keep."""

import msgspec
import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, IsolationForest

from oddwire.detectors import Detector
from oddwire.detectors.trees import PLACE_UNIT, Trees
from oddwire.features.encoder import LIMIT
from oddwire.model.file import read_file, write_file
from oddwire_training.fit import network
from oddwire_training.fit.boosting import bin_edges, binned, export_boosting
from oddwire_training.fit.forest import export_forest
from oddwire_training.fit.linear import RIDGE, Moments

RNG = np.random.default_rng(0)
FEATURES = (RNG.normal(size=(12, 12)) @ RNG.standard_t(5, (12, 1500)) + 1).astype(np.float32)
COLUMNS = np.array([0, 2, 3, 5, 6, 7, 11])
ROWS = FEATURES[COLUMNS].T.astype(np.float64)
FRAUD = ROWS[:, 0] + ROWS[:, 1] ** 2 / 9 + RNG.normal(size=len(ROWS)) > 7


def multivariate_gaussian():
    covariance = np.cov(ROWS.T) + RIDGE * np.eye(len(COLUMNS))
    reference = -multivariate_normal(ROWS.mean(axis=0), covariance).logpdf(ROWS)
    return Moments.of(FEATURES).gaussian(COLUMNS), reference


def per_feature_gaussian():
    spread = np.sqrt(ROWS.var(axis=0, ddof=1) + RIDGE)
    reference = -norm(ROWS.mean(axis=0), spread).logpdf(ROWS).sum(axis=1)
    return Moments.of(FEATURES).gaussian(COLUMNS, multivariate=False), reference


def weighted_gaussian():
    weights = np.array([0.4, 0, 0.1, 0.2, 0, 0.25, 0.05])
    rows, kept = ROWS[:, weights > 0], weights[weights > 0]
    spread = np.sqrt((rows.var(axis=0, ddof=1) + RIDGE) * 0.4 / kept)
    reference = -norm(rows.mean(axis=0), spread).logpdf(rows).sum(axis=1)
    return Moments.of(FEATURES).weighted_gaussian(COLUMNS, weights), reference


def pca():
    fitted = PCA(3).fit(ROWS)
    reference = ((ROWS - fitted.inverse_transform(fitted.transform(ROWS))) ** 2).sum(axis=1)
    return Moments.of(FEATURES).pca(COLUMNS, 3), reference


def forest(samples=256):
    fitted = IsolationForest(max_samples=samples, random_state=0).fit(ROWS)
    return export_forest(fitted, COLUMNS), -fitted.score_samples(ROWS)


def shallow_forest():
    return forest(samples=3)


def boosted_trees(depth=5):
    edges = [bin_edges(values, FRAUD) for values in FEATURES[COLUMNS]]
    inputs = binned(FEATURES[COLUMNS], edges)
    fitted = HistGradientBoostingClassifier(max_depth=depth, random_state=0).fit(inputs, FRAUD)
    return export_boosting(fitted, COLUMNS, edges), fitted.decision_function(inputs)


def shallow_boosted_trees():
    return boosted_trees(depth=2)


def keras_network():
    pytest.importorskip("tensorflow", reason="install oddwire's tensorflow extra")
    model, inputs = network.build(len(COLUMNS), seed=0), np.clip(ROWS, -12, 12)
    model.fit(inputs, FRAUD, epochs=2, verbose=0)
    chance = model.predict(inputs, verbose=0).ravel().astype(np.float64)
    return network.export_network(model, COLUMNS), np.log(chance / (1 - chance))


KINDS = [
    multivariate_gaussian,
    per_feature_gaussian,
    weighted_gaussian,
    pca,
    forest,
    shallow_forest,
    boosted_trees,
    shallow_boosted_trees,
    keras_network,
]


@pytest.fixture(scope="module", params=KINDS)
def fitted(request):
    return request.param()


def test_it_matches_its_library(fitted):
    detector, reference = fitted
    np.testing.assert_allclose(detector.score(FEATURES), reference, rtol=2e-5, atol=2e-5)


def test_a_score_does_not_depend_on_the_batch(fitted):
    detector, whole = fitted[0], fitted[0].score(FEATURES)
    cuts = np.unique([1, 2, *np.random.default_rng(1).integers(3, len(whole), 40)])
    parts = [detector.score(part.copy()) for part in np.split(FEATURES, cuts, axis=1)]
    assert np.array_equal(np.concatenate(parts), whole)
    assert len(detector.score(FEATURES[:, :0].copy())) == 0


@pytest.mark.parametrize("depth", range(1, 10))
def test_any_trees_give_the_leaves_that_a_descent_reaches(depth):
    """With few distinct numbers, values tie with thresholds and whole subtrees have one leaf."""
    rng, shape = np.random.default_rng(depth), (20, 2**depth)
    features, thresholds = (rng.integers(3, size=s).astype(np.float32) for s in ((12, 150), shape))
    leaves = (rng.random(shape) < rng.random((20, 1)) ** 3).astype(np.float32)
    leaves[0], places = np.arange(2**depth), rng.integers(7, size=shape, dtype=np.uint32)
    trees = Trees(COLUMNS, places * PLACE_UNIT, thresholds, leaves)

    tree, nodes = np.arange(20)[:, None], np.ones((20, 150), int)
    for _ in range(depth):
        values = features[COLUMNS[places[tree, nodes]], np.arange(150)]
        nodes = 2 * nodes + (values > thresholds[tree, nodes])
    expected = leaves[tree, nodes - 2**depth].sum(axis=0)

    for rows in (1, 5, 6, 64, 65, 150):
        assert np.array_equal(trees.total(features[:, :rows].copy()), expected[:rows])


def test_it_is_pure_and_finite_at_the_limits(fitted):
    extreme = np.random.default_rng(2).choice([-LIMIT, 0, LIMIT], (12, 300)).astype(np.float32)
    given = extreme.copy()
    assert np.isfinite(fitted[0].score(given)).all()
    assert np.array_equal(given, extreme)


def test_it_survives_saving(fitted, tmp_path):
    class Holder(msgspec.Struct):
        detector: Detector

    write_file(tmp_path / "file", Holder(fitted[0]))
    loaded = read_file(tmp_path / "file", Holder)[0].detector
    assert np.array_equal(loaded.score(FEATURES), fitted[0].score(FEATURES))
