"""What the user may choose about training."""

from dataclasses import dataclass, field
from typing import Literal

from oddwire.errors import InputError
from oddwire.features.schema import Roles
from oddwire.features.values import DAY_S

DEFAULT_ALERT_RATE = 0.001


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    roles: Roles = field(default_factory=Roles)
    """Those that are given. The others are guessed."""
    ignore: tuple[str, ...] = ()
    split: Literal["time", "random"] | None = None
    test_share: float = 0.2
    alert_rate: float | None = None
    label_delay_s: float = 7 * DAY_S
    supervised: bool = True
    network: bool = True
    clean: bool = False
    """The rows taken as normal hold no anomalies, so none is trimmed as suspect."""
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.test_share <= 0.9:
            raise InputError("--test-share must be between 0 and 0.9, such as 0.2.")
        if self.alert_rate is not None and not 0 < self.alert_rate <= 0.5:
            raise InputError("--alert-rate is a share above 0 and up to 0.5: 0.001 means 0.1%.")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"--seed must be between 0 and {2**31 - 1}.")
        if self.split not in ("time", "random", None):
            raise InputError("--split must be time or random.")

    @property
    def kept_as_text(self) -> tuple[str, ...]:
        """The columns that are not read as numbers or dates, so that nothing in them can fail."""
        return (*self.ignore, *self.roles.names, *filter(None, [self.roles.label]))
