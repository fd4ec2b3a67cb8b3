import pytest
from emberwood.spark import EmberwoodRegressor


def test_history_and_the_best_round(model):
    assert {(series.rows, series.metric) for series in model.history} >= {
        ("validation", "auc"),
        ("train", "logloss"),
    }
    losses = model.history[-1].values
    assert model.bestRound == model.numTrees == 1 + losses.index(min(losses))


def test_importance_is_ordered_and_adds_up(model):
    assert list(model.featureImportance())[:2] == ["x", "plan"]
    assert model.featureImportances.size == 3 and model.featureImportances.toArray().sum() == pytest.approx(1)


def test_walking_the_trees_ends_in_the_leaves_that_transform_gives(model, rows):
    def leaf(nodes, row, at=0):
        split = nodes[at].split
        if split is None:
            return at
        value = row[split.feature]
        if value is None:
            return leaf(nodes, row, split.missing)
        holds = value in split.categories if split.categories else value < split.threshold
        return leaf(nodes, row, split.yes if holds else split.no)

    trees = [model.tree(index).nodes for index in range(model.numTrees)]
    for row in model.transform(rows, {model.leafPredictionCol: "leaves"}).collect():
        assert [leaf(nodes, row) for nodes in trees] == row.leaves


def test_the_summary_reads_as_lines_and_keeps_names_out_of_html(rows):
    model = EmberwoodRegressor(numRounds=1).fit(rows.selectExpr("x as `<b>x</b>`", "label"))
    assert "<b>x</b>" in model.treeText(0) and model.bestRound is None
    assert "reg:squarederror" in repr(model.summary()).splitlines()[0]
    assert "&lt;b&gt;x" in model._repr_html_() and "<b>" not in model._repr_html_()
