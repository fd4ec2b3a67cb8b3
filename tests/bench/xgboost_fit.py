"""XGBoost's side of a comparison. It reports as `emberwood-bench fit` does."""

from __future__ import annotations

import argparse
import json
import time

import numpy as np
import xgboost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", type=int, required=True)
    for name in ("--train", "--test", "--predictions"):
        parser.add_argument(name, required=True)
    parser.add_argument("params", nargs="*", metavar="NAME=VALUE")
    options = parser.parse_args()
    params = dict(pair.split("=", 1) for pair in options.params)
    rounds = int(params.pop("num_round"))
    train, test = (
        np.fromfile(path, dtype="<f4").reshape(-1, options.features + 1)
        for path in (options.train, options.test)
    )
    features, labels = np.ascontiguousarray(train[:, :-1]), np.ascontiguousarray(train[:, -1])

    # A tiny fit first, so that neither trainer is timed while it makes a GPU context.
    xgboost.train(params, xgboost.DMatrix(features[:100], labels[:100]), 1)
    start = time.perf_counter()
    matrix = xgboost.QuantileDMatrix(
        features, labels, max_bin=int(params["max_bin"]), nthread=int(params["nthread"])
    )
    binned = time.perf_counter()
    booster = xgboost.train(params, matrix, rounds)
    trained = time.perf_counter()

    booster.predict(xgboost.DMatrix(test[:, :-1])).astype("<f4").tofile(options.predictions)
    # XGBoost falls back to the CPU by itself, so ask where it ran.
    device = json.loads(booster.save_config())["learner"]["generic_param"]["device"]
    report = {"bin_s": binned - start, "train_s": trained - binned}
    print(json.dumps({"trainer": f"XGBoost {xgboost.__version__}", "device": device, **report}))


if __name__ == "__main__":
    main()
