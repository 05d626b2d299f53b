"""Fits a logistic regression many times, after scikit-learn/scikit-learn#8499."""

import sys

from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

features, labels = make_classification(200, 10, random_state=0)
for _fit in range(int(sys.argv[1])):
    LogisticRegression(solver="liblinear").fit(features, labels)
