import matplotlib.pyplot as plt
import numpy as np
import pytest
from emberwood.spark import EmberwoodClassifier, EmberwoodRegressor, plot
from pyspark.ml.feature import VectorAssembler


@pytest.fixture(autouse=True)
def draw_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def first_row_of_dots(ax):
    dots = ax.collections[0]
    chosen = np.asarray(dots.get_offsets())[:, 1] < 0.5
    return np.asarray(dots.get_offsets())[chosen, 0], np.asarray(dots.get_array())[chosen]


def test_learning_curves_show_the_history_and_the_best_round(model):
    ax = plot.learning_curves(model)
    _, validation, best = ax.lines
    assert ax.get_ylabel() == "logloss" and list(validation.get_ydata()) == model.history[-1].values
    assert best.get_xdata()[0] == model.bestRound == validation.get_xdata()[np.argmin(validation.get_ydata())]
    with pytest.raises(ValueError, match="it has auc, logloss"):
        plot.learning_curves(model, "rmse")


def test_importance_draws_on_given_axes(model):
    _, own = plt.subplots()
    assert plot.importance(model, top=2, ax=own) is own and row_names(own) == ["x", "plan"]
    assert own.patches[0].get_width() == pytest.approx(model.featureImportances[0])


def test_shap_dots_are_coloured_by_the_value(model, rows):
    ax = plot.shap_values(model, model.transform(rows), rows=200)
    effects, colours = first_row_of_dots(ax)
    assert row_names(ax)[:2] == ["x", "plan"] and len(effects) == 200
    assert np.corrcoef(effects, colours)[0, 1] > 0.8


def test_shap_follows_a_vectors_names_and_a_chosen_class(rows):
    def assembled(*names):
        table = rows.selectExpr("x", "-x as y", "noise", "int(x / 4) as label")
        return VectorAssembler(inputCols=names, outputCol="features", handleInvalid="keep").transform(table)

    model = EmberwoodClassifier(numRounds=3).fit(assembled("noise", "x"))
    for output, sign in [(0, -1), (2, 1)]:
        ax = plot.shap_values(model, assembled("x", "noise"), output=output)
        assert row_names(ax)[0] == "x" and sign * np.corrcoef(*first_row_of_dots(ax))[0, 1] > 0.6
    with pytest.raises(ValueError, match="from 0 to 2"):
        plot.shap_values(model, assembled("x", "noise"), output=3)


def test_a_tree_sums_up_what_is_too_deep(model):
    nodes = model.tree(0).nodes
    whole = [text.get_text() for text in plot.tree(model).texts]
    assert all(f"{node.value:+.3g}" in whole for node in nodes if node.split is None)
    root, *ends = sorted(
        (text for text in plot.tree(model, depth=1).texts if text.get_bbox_patch()),
        key=lambda text: text.get_position(),
    )
    assert root.get_text().replace("\n", " ") == nodes[0].split.condition
    assert len(ends) == 2 and any("leaves" in text.get_text() for text in ends)


def test_names_are_not_typeset(rows):
    name = r"$\oops$ a.`b"
    table = rows.select(rows.x.alias(name), "label")
    model = EmberwoodRegressor(numRounds=1).fit(table)
    assert row_names(plot.importance(model)) == row_names(plot.shap_values(model, table)) == [name]
    assert any(name in text.get_text() for text in plot.tree(model).texts)


def test_a_model_without_splits_has_empty_plots(rows):
    model = EmberwoodRegressor(numRounds=1, minSplitLoss=1e9).fit(rows)
    assert row_names(plot.importance(model)) == row_names(plot.shap_values(model, rows)) == []
    assert len(plot.tree(model).texts) == 1
    with pytest.raises(ValueError, match="recorded no metrics"):
        plot.learning_curves(model)


@pytest.mark.classic
def test_a_memory_plan_has_a_bar_for_each_purpose(spark):
    plan = EmberwoodRegressor(memoryBudget="256m").memoryPlan(10**6, 500)
    ax = plot.memory_plan(plan)
    drawn = dict(zip(filter(None, row_names(ax)), (bar.get_width() for bar in ax.patches)))
    assert drawn["row state"] == plan.hostBytes["row state"] and drawn["disk"] == plan.diskBytes > 0
