"""Plots of models and memory plans. They need matplotlib, which the extra `plot` installs.

Each function draws on the `ax` that it is given, or on a new figure, and returns the axes.
"""

from ._curves import learning_curves
from ._importance import importance
from ._memory import memory_plan
from ._shap import shap_values
from ._tree import tree

__all__ = ["importance", "learning_curves", "memory_plan", "shap_values", "tree"]
