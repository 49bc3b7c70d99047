"""From an objective's minimum to chi-squares, difference tests and standard errors."""

from mireport.models.estimators.base import Estimator, block_covariances, covariance_at, raw_difference
from mireport.models.estimators.likelihood import POSITIVE_FORM

__all__ = ["POSITIVE_FORM", "Estimator", "block_covariances", "covariance_at", "raw_difference"]
