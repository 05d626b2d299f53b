"""Searches for the best C of a LinearSVR over many resamples, after scikit-learn/scikit-learn#34256."""

import warnings

import numpy as np
from sklearn.svm import LinearSVR

RESAMPLES = 120


def main():
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(1)
    features = rng.normal(size=(2000, 8))
    target = features @ rng.normal(size=8)
    scores = {}
    for penalty in (0.01, 0.1, 1, 10, 100):
        total = 0.0
        for _resample in range(RESAMPLES):
            rows = rng.integers(len(features), size=600)
            model = LinearSVR(C=penalty, max_iter=20).fit(features[rows], target[rows])
            total += model.score(features, target)
        scores[penalty] = total / RESAMPLES
        print(f"C={penalty}: R2 {scores[penalty]:.4f}")
    print("best C:", max(scores, key=scores.get))


if __name__ == "__main__":
    main()
