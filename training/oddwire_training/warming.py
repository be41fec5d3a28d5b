"""Filling Numba's cache by serving a small model of every line-up that training makes."""

import numpy as np
from msgspec.structs import replace

from oddwire.detectors import Layer, Network
from oddwire.kafka import record_batches
from oddwire.service.pipeline import Loaded
from oddwire.service.warm import warm
from oddwire_training.options import TrainOptions
from oddwire_training.simulate import simulate
from oddwire_training.training import train_frame


def compile_kernels() -> None:
    rows = simulate(cards=100, days=20, fraud_share=0.05)
    model = train_frame(rows, TrainOptions(network=False)).model
    *detectors, trees, guard = model.ensemble.members
    # Training a network needs TensorFlow, but serving one does not.
    unit = Layer(np.ones((1, 1), np.float32), np.ones(1, np.float32))
    network = replace(trees, detector=Network(np.zeros(1, np.int64), ((unit, unit, unit),)))
    for supervised in ((), (trees,), (trees, network)):
        ensemble = replace(model.ensemble, members=(*detectors, *supervised, guard))
        warm(Loaded(replace(model, ensemble=ensemble), "warm"))
    record_batches.warm()
