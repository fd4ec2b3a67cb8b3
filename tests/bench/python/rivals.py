"""The peers that only the matrix needs, each given XGBoost's parameters in its own terms."""

from __future__ import annotations

import importlib.util
from collections.abc import Callable
from functools import partial
from typing import Any

from harness import Bench
from trainers import Fitted, Params, Rows, Scorer, fit_lightgbm, fit_xgboost, timed, xgboost_settings

Trainer = Callable[[Bench, Params, Rows, Rows], Fitted]

# LightGBM's name for each of XGBoost's objectives, and CatBoost's with its kind of prediction.
OBJECTIVES = {
    "binary:logistic": ("binary", "Logloss", "Probability"),
    "multi:softprob": ("multiclass", "MultiClass", "Probability"),
    "reg:squarederror": ("regression", "RMSE", "RawFormulaVal"),
    "rank:ndcg": ("lambdarank", "LambdaMart", "RawFormulaVal"),
}


def fit_like_xgboost(bench: Bench, params: Params, train: Rows, test: Rows, **changes: object) -> Fitted:
    settings = {
        "objective": OBJECTIVES[params["objective"]][0],
        "n_estimators": params["num_round"],
        "learning_rate": params["eta"],
        "max_depth": params["max_depth"],
        "num_leaves": params.get("max_leaves") or 1 << params["max_depth"],
        "max_bin": params["max_bin"] - 1,
        "min_child_weight": 1,
        "reg_lambda": 1,
        "subsample": params.get("subsample", 1),
        "subsample_freq": 1,
        "colsample_bytree": params.get("colsample_bytree", 1),
        "metric": params.get("eval_metric", "None").replace("logloss", "binary_logloss"),
    }
    return fit_lightgbm(bench, {**settings, **changes}, train, test)


def fit_hessboost(bench: Bench, params: Params, train: Rows, test: Rows) -> Fitted:
    import hessboost

    def matrix_of(rows: Rows) -> Any:
        targets = {name: rows.values(name) for name in ("label", "weight", "qid")}
        return hessboost.DMatrix(rows.matrix, **targets, feature_types=rows.feature_types)

    settings, (kept, held) = xgboost_settings(bench, params, train), train.parts
    matrix, bin_s = timed(lambda: matrix_of(kept))
    watched, more_s = timed(lambda: [(matrix, "training"), (matrix_of(held), "validation")] if held else [])
    booster, train_s = timed(
        lambda: hessboost.train(settings, matrix, params["num_round"], evals=watched, verbose_eval=False)
    )
    scorer = Scorer(
        booster.predict, partial(booster.predict, pred_contribs=True), booster.save_raw, hessboost.Booster
    )
    return scorer.measure(bin_s + more_s, train_s, test)


def fit_catboost(bench: Bench, params: Params, train: Rows, test: Rows) -> Fitted:
    import catboost
    import pandas

    def features_of(matrix: Any) -> Any:
        if not train.categorical:
            return matrix
        return pandas.DataFrame(matrix).fillna(dict.fromkeys(train.categorical, -1)).astype(whole)

    def pool_of(rows: Rows) -> Any:
        labels, queries = rows.values("label"), rows.values("qid")
        return catboost.Pool(features_of(rows.matrix), labels, train.categorical, group_id=queries)

    whole, (_, loss, kind) = dict.fromkeys(train.categorical, int), OBJECTIVES[params["objective"]]
    settings = {
        "loss_function": loss,
        "iterations": params["num_round"],
        "learning_rate": params["eta"],
        "depth": params["max_depth"] or 16,
        "border_count": params["max_bin"] - 2,
        "l2_leaf_reg": 1,
        "rsm": params.get("colsample_bytree", 1),
        "boosting_type": "Plain",
        "bootstrap_type": "No",
        "leaf_estimation_iterations": 1,
        "thread_count": bench.options.threads,
        "allow_writing_files": False,
        "logging_level": "Silent",
    }
    if "subsample" in params:
        settings |= {"bootstrap_type": "Bernoulli", "subsample": params["subsample"]}
    if "max_leaves" in params:
        settings |= {"grow_policy": "Lossguide", "max_leaves": params["max_leaves"]}
    kept, held = train.parts
    if held:
        settings |= {"custom_metric": ["AUC"], "use_best_model": False}
    (pool, others), bin_s = timed(lambda: (pool_of(kept), held and pool_of(held)))
    model, train_s = timed(lambda: catboost.CatBoost(settings).fit(pool, eval_set=others))
    path = str(bench.folder / "catboost")
    scorer = Scorer(
        lambda rows: model.predict(features_of(rows), kind, thread_count=bench.options.threads),
        lambda rows: model.get_feature_importance(
            catboost.Pool(features_of(rows), cat_features=train.categorical), "ShapValues"
        ),
        lambda: model.save_model(path),
        lambda _: catboost.CatBoost().load_model(path),
    )
    return scorer.measure(bin_s, train_s, test)


def rivals() -> dict[str, Trainer]:
    """Those that are installed."""
    known: dict[str, tuple[str, Trainer]] = {
        "XGBoost": ("xgboost", fit_xgboost),
        "LightGBM": ("lightgbm", fit_like_xgboost),
        "LightGBM, quantised": ("lightgbm", partial(fit_like_xgboost, use_quantized_grad=True)),
        "hessboost": ("hessboost", fit_hessboost),
        "CatBoost": ("catboost", fit_catboost),
    }
    return {name: fit for name, (module, fit) in known.items() if importlib.util.find_spec(module)}
