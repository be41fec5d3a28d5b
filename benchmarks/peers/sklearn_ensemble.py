"""The same three detectors, in scikit-learn."""

import numpy as np
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest


class Ensemble:
    def __init__(self, rows: np.ndarray, names: list[str], alert_rate: float) -> None:
        self.names = names
        self.mean, self.spread = rows.mean(axis=0), rows.std(axis=0)
        scaled = (rows - self.mean) / self.spread
        self.gaussian = EmpiricalCovariance().fit(scaled)
        self.pca = PCA(rows.shape[1] // 3).fit(scaled)
        self.forest = IsolationForest(random_state=0).fit(scaled)
        self.weights = 1 / self.raw(rows).std(axis=1)
        self.threshold = np.quantile(self.score(rows), 1 - alert_rate)

    def raw(self, rows: np.ndarray) -> np.ndarray:
        scaled = (rows - self.mean) / self.spread
        centred = scaled - self.gaussian.location_
        # A matrix product, because `mahalanobis` is several times slower.
        distance = np.einsum("ij,ij->i", centred @ self.gaussian.precision_, centred)
        error = scaled - self.pca.inverse_transform(self.pca.transform(scaled))
        return np.array(
            [distance, np.einsum("ij,ij->i", error, error), -self.forest.score_samples(scaled)]
        )

    def score(self, rows: np.ndarray) -> np.ndarray:
        return self.weights @ self.raw(rows)
