"""Scoring a file with pandas and scikit-learn: `MODEL DATA OUT`."""

import pickle
import sys
from pathlib import Path

import pandas as pd

model_file, data, out = sys.argv[1:]
model = pickle.loads(Path(model_file).read_bytes())
rows = pd.read_csv(data, engine="pyarrow") if data.endswith(".csv") else pd.read_parquet(data)
raw = model.raw(rows[model.names].to_numpy())
score = model.weights @ raw
result = pd.DataFrame({"id": rows["id"], "score": score, "alert": score >= model.threshold})
result[["gaussian", "pca", "isolation_forest"]] = raw.T
result.to_csv(out, index=False) if out.endswith(".csv") else result.to_parquet(out)
