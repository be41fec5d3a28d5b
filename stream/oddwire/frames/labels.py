"""The words for fraud and for normal."""

import polars as pl

from oddwire.arrays import Floats
from oddwire.frames.columns import reject, require_column, stated
from oddwire.frames.typed_columns import standard

_FRAUD = "1|yes|y|true|t|fraud|fraudulent|chargeback|anomaly|anomalous|outlier"
_NORMAL = (
    "0|no|n|false|f|legit|legitimate|genuine|normal|valid|ok|clean|inlier"
    "|(?:no|not|non)[ _-]?fraud(?:ulent)?"
)


def labels_of(frame: pl.DataFrame, column: str) -> Floats:
    """1.0 for fraud, 0.0 for normal, and NaN where the label is blank."""
    values = standard(require_column(frame, column))
    text = stated(values.cast(pl.String))
    # The ULB data set is often found with its classes written '0' and '1'.
    fraud, normal = (
        text.str.contains(rf"(?i)^'?(?:{words})(?:[.,]0+)?'?$") for words in (_FRAUD, _NORMAL)
    )
    remedy = "Use 1 or 0, yes or no, true or false, fraud or legit, or a blank where it is unknown."
    reject(values, ~(fraud | normal), f"is not a label. {remedy}")
    return fraud.cast(pl.Float64).to_numpy(writable=True)
