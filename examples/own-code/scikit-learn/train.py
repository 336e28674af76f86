"""A random forest on scikit-learn's handwritten digits.

rayrig sweep grid.csv --trainer train.py:train
"""

from typing import Any

from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score


def train(params: dict, trial: Any) -> dict:
    # An empty cell is left out of `params`, so scikit-learn's own default applies.
    forest = RandomForestClassifier(**params, random_state=trial.seed)
    scores = cross_val_score(forest, *load_digits(return_X_y=True), cv=3)
    return {"accuracy": scores.mean()}
