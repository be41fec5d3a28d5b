"""The Keras network."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from oddwire.arrays import Flags, Floats, Ints, Singles
from oddwire.detectors import Layer, Network
from oddwire.detectors.network import INPUT_LIMIT
from oddwire_training.fit.linear import cross_fitted
from oddwire_training.precision import recall_at
from oddwire_training.splits import FOLDS
from oddwire_training.study import Study

_MOST_EPOCHS = 60
_PATIENCE = 8
_STEPS_PER_EPOCH = 128
_BATCH = 256
_FRAUD_SHARE = 0.05
_MOST_WATCHED = 40_000


@dataclass(frozen=True)
class Epoch:
    """Both losses are without dropout, so that their gap shows overfitting alone."""

    loss: float
    validation_loss: float
    recall: float
    """At 0.1% false positives."""
    validation_recall: float


def available() -> bool:
    return find_spec("tensorflow") is not None


def fit_network(
    features: Singles, columns: Ints, study: Study, seed: int
) -> tuple[Network, Floats, list[list[Epoch]]]:
    """The mean of one network per fold, out-of-fold scores, and how each one's training went."""
    trainer = _Trainer(features, columns, study.fraud, seed)
    networks, histories = zip(
        *(trainer.fit(study.folds == fold) for fold in range(FOLDS)), strict=True
    )
    together = Network(columns, tuple(network.folds[0] for network in networks))
    return together, cross_fitted(networks, features, study.folds), list(histories)


def build(inputs: int, seed: int) -> Any:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # it announces itself, and rounds unevenly
    import keras  # takes seconds, and is optional

    def dense(units: int, activation: str) -> Any:
        start = keras.initializers.GlorotUniform(seed + units)
        return keras.layers.Dense(units, activation, kernel_initializer=start)

    model = keras.Sequential(
        [
            keras.Input((inputs,)),
            dense(32, "relu"),
            keras.layers.Dropout(0.3, seed=seed),
            dense(16, "relu"),
            keras.layers.Dropout(0.3, seed=seed + 1),
            dense(1, "sigmoid"),
        ]
    )
    model.compile(keras.optimizers.Adam(2e-3), "binary_crossentropy", steps_per_execution=32)
    return model


def export_network(model: Any, columns: Ints) -> Network:
    arrays = model.get_weights()
    first, second, last = (Layer(arrays[i].T.copy(), arrays[i + 1]) for i in (0, 2, 4))
    return Network(columns, ((first, second, last),))


class _Trainer:
    def __init__(self, features: Singles, columns: Ints, fraud: Flags, seed: int) -> None:
        self._features, self._columns, self._fraud = features, columns, fraud
        self._inputs = np.clip(features[columns].T, -INPUT_LIMIT, INPUT_LIMIT, order="C")
        self._rng = np.random.default_rng(seed)

    def fit(self, held: Flags) -> tuple[Network, list[Epoch]]:
        model = build(len(self._columns), int(self._rng.integers(2**30)))
        import keras
        import tensorflow as tf

        history: list[Epoch] = []
        watched = [self._some(~held), self._some(held)]

        def measure(_: int, logs: dict[str, float]) -> None:
            network = export_network(model, self._columns)
            (loss, recall), (held_loss, held_recall) = (_judge(network, *rows) for rows in watched)
            history.append(Epoch(loss, held_loss, recall, held_recall))
            logs["val_loss"] = held_loss

        inputs, fraud = tf.constant(self._inputs), tf.constant(self._fraud, tf.float32)
        batches = tf.data.Dataset.from_tensor_slices(self._batches(~held)).map(
            lambda rows: (tf.gather(inputs, rows), tf.gather(fraud, rows))
        )
        stop = keras.callbacks.EarlyStopping(patience=_PATIENCE, restore_best_weights=True)
        model.fit(
            batches,
            epochs=_MOST_EPOCHS,
            steps_per_epoch=_STEPS_PER_EPOCH,
            callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=measure), stop],
            shuffle=False,
            verbose=0,
        )
        return export_network(model, self._columns), history

    def _batches(self, rows: Flags) -> Ints:
        """Random batches with a fixed share of fraud, however rare it is."""
        steps, frauds = _MOST_EPOCHS * _STEPS_PER_EPOCH, round(_BATCH * _FRAUD_SHARE)
        groups = ((rows & self._fraud, frauds), (rows & ~self._fraud, _BATCH - frauds))
        return np.hstack([self._rng.choice(np.flatnonzero(g), (steps, n)) for g, n in groups])

    def _some(self, rows: Flags) -> tuple[Singles, Flags]:
        normal = self._rng.permutation(np.flatnonzero(rows & ~self._fraud))[:_MOST_WATCHED]
        chosen = np.concatenate([normal, np.flatnonzero(rows & self._fraud)])
        return self._features.take(chosen, axis=1), self._fraud[chosen]


def _judge(network: Network, features: Singles, fraud: Flags) -> tuple[float, float]:
    logits = network.score(features)
    missed, false = np.logaddexp(0, -logits[fraud]).mean(), np.logaddexp(0, logits[~fraud]).mean()
    loss = _FRAUD_SHARE * missed + (1 - _FRAUD_SHARE) * false
    return float(loss), recall_at(logits, fraud, 0.001)
