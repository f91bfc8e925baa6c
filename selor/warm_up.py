"""`python -m selor.warm_up` compiles the inner loops, so that no first fit waits for them."""

import numpy as np
import pandas as pd

import selor


def main() -> None:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((200, 2)), columns=["a", "b"])
    X["text"] = [" ".join(f"w{word}" for word in rng.integers(9999, size=20)) for _ in X.index]
    for classifier in (selor.SelorClassifier, selor.RuleListClassifier):
        classifier().fit(X, X["a"] > 0.5).explain(X)
    selor.SelorRegressor().fit(X[["a", "b"]], X["a"]).explain(X)


if __name__ == "__main__":
    main()
