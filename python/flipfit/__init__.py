"""Thousands of classifiers fitted to noisy labels at once, on the GPU or the CPU.

>>> import flipfit
>>> result = flipfit.sweep(n=400, rho=[0, 0.04], trials=200)
>>> bool(result.summary.risk[1] < result.summary.risk[0])
True
"""

import os
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from ._batch import BatchResult, fit_batch
from ._results import Figure, ReproduceResult, Result, VerifyResult
from ._studies import reproduce, sweep, threshold, verify

if TYPE_CHECKING:
    from ._classifier import Classifier

__version__ = version("flipfit")
# Mesa's layer that sorts adapters prints errors where there is no desktop.
if "XDG_RUNTIME_DIR" not in os.environ:
    os.environ.setdefault("NODEVICE_SELECT", "1")

__all__ = [
    "BatchResult",
    "Classifier",
    "Figure",
    "ReproduceResult",
    "Result",
    "VerifyResult",
    "fit_batch",
    "reproduce",
    "sweep",
    "threshold",
    "verify",
]


def __getattr__(name: str) -> Any:
    # scikit-learn takes a second to import, which a sweep need not wait for.
    if name == "Classifier":
        from ._classifier import Classifier

        return Classifier
    raise AttributeError(f"module 'flipfit' has no attribute {name!r}")
