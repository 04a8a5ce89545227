"""A scikit-learn estimator."""

import json
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native
from ._data import aligned
from ._options import Plain, keywords


class Classifier(ClassifierMixin, BaseEstimator):
    """A binary classifier under any of flipfit's losses, fitted exactly, as by `flipfit fit`.

    It minimises the mean loss plus `l2 / 2 * |w|^2`. `estimator="corrected"` allows for labels that were flipped
    at the rate `rho`. `kernel="rbf"` is for `loss="unhinged"`, usually with `intercept=False`. `class_weights` is
    "balanced", a pair in the order of `classes_`, or a dict from labels to weights, as in scikit-learn.

    After `fit`, `status_` and `objective_` say how it ended, and a linear fit has `coef_` and `intercept_`.
    Without a minimiser it warns. A separable fit then has the weights that a tiny penalty gives.
    """

    loss: str
    l2: float
    intercept: bool
    estimator: str
    rho: float
    class_weights: str | tuple[float, float] | Mapping[Any, float] | None
    scale: str
    kernel: str
    bandwidth: float | None
    starts: int
    seed: int
    backend: str

    def __init__(
        self,
        loss: str = "logistic",
        *,
        l2: float = 0.0,
        intercept: bool = True,
        estimator: str = "plain",
        rho: float = 0.0,
        class_weights: str | tuple[float, float] | Mapping[Any, float] | None = None,
        scale: str = "none",
        kernel: str = "linear",
        bandwidth: float | None = None,
        starts: int = 1,
        seed: int = 0,
        backend: str = "auto",
    ) -> None:
        self.loss = loss
        self.l2 = l2
        self.intercept = intercept
        self.estimator = estimator
        self.rho = rho
        self.class_weights = class_weights
        self.scale = scale
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.starts = starts
        self.seed = seed
        self.backend = backend

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _keywords(self) -> list[tuple[str, "Plain | None"]]:
        options = self.get_params(deep=False)
        if hasattr(self.class_weights, "keys"):
            by_label = dict(options["class_weights"])
            options["class_weights"] = compute_class_weight(by_label, classes=self.classes_, y=self.classes_)
        return keywords(options)

    def fit(self, X: ArrayLike, y: ArrayLike) -> "Classifier":
        """The larger of the two labels is the positive one."""
        x, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        if type_of_target(labels) != "binary":
            raise ValueError(
                "Only binary classification is supported. Wrap it in OneVsRestClassifier for more classes."
            )
        self.classes_ = np.unique(labels)
        if len(self.classes_) < 2:
            raise ValueError("y holds only one class")
        found = _native.fit(self._keywords(), aligned(x), labels == self.classes_[1])
        self.status_, self.objective_, self._scorer, is_settled = found
        for name in ("coef_", "intercept_"):
            self.__dict__.pop(name, None)
        if self.kernel == "linear":
            scorer = json.loads(self._scorer)
            self.coef_, self.intercept_ = np.array([scorer["weights"]]), np.array([scorer["intercept"]])
        if not is_settled:
            warnings.warn(f"the fit is {self.status_}; a small l2 usually gives a minimiser", ConvergenceWarning, 2)
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """The score of each row. Above zero means `classes_[1]`."""
        check_is_fitted(self)
        x = validate_data(self, X, dtype=np.float64, reset=False)
        return _native.scores(self._keywords(), self._scorer, aligned(x))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    @available_if(lambda self: _native.fits_log_odds(str(self.loss)))
    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """For the logistic loss: the probability of each of `classes_`."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))
