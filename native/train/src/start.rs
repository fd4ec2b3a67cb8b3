//! The scores that rows start with, when they have base margins or the fit goes on from a model.

use emberwood_data::{Binning, Budget, Buffer, Coding, CutSource, Error, Phase, Result, Team, TrainingData};
use emberwood_model::{Forest, Model};

use crate::objective::Setup;

const PURPOSE: &str = "starting scores";

/// Leaves are added as floats and in order, as in training, so that the scores are those of one longer fit.
pub(crate) fn set_start_scores(
    data: &mut TrainingData,
    setup: &Setup,
    start: Option<&Model>,
    team: &Team,
    budget: &Budget,
) -> Result<()> {
    if start.is_none() && data.targets.base_margins.is_empty() {
        return Ok(());
    }
    let (rows, outputs) = (data.raw.rows(), setup.outputs.len());
    data.raw.make_room((2 * rows * outputs * size_of::<f32>()) as u64 + data.raw.min_scan_bytes(), budget)?;
    let mut by_row: Buffer<f32> = budget.zeroed(rows * outputs, Phase::Sketch, PURPOSE)?;
    for (index, score) in by_row.iter_mut().enumerate() {
        let margin =
            data.targets.base_margins.get(index % outputs).map_or(0.0, |margins| margins[index / outputs]);
        *score = setup.outputs[index % outputs].initial_score + margin;
    }
    if let Some(start) = start {
        add_leaves(start, data, &mut by_row, team, budget)?;
    }
    for output in 0..outputs {
        let mut scores: Buffer<f32> = budget.zeroed(rows, Phase::Sketch, PURPOSE)?;
        scores.iter_mut().zip(by_row.chunks(outputs)).for_each(|(score, row)| *score = row[output]);
        data.start_scores.push(scores);
    }
    Ok(())
}

fn add_leaves(
    start: &Model,
    data: &TrainingData,
    by_row: &mut [f32],
    team: &Team,
    budget: &Budget,
) -> Result<()> {
    let _sets =
        budget.lease(start.category_set_bytes(), Phase::Sketch, "the starting model's category sets")?;
    // An import numbers its leaves as its maker did, which a copy of its trees alone does not.
    let (forest, trees) =
        (Forest::new(&Model::new(start.header().clone(), start.trees().to_vec())?), start.trees());
    let (features, outputs) = (forest.features(), start.outputs());
    let codes = match &data.cut_source {
        CutSource::Saved(manifest) => Some(manifest.binning(&data.raw)),
        CutSource::Quantised(quantised) if quantised.cuts.is_some() => {
            Some(quantised.binning(&data.raw, &data.features, team, budget)?)
        }
        _ => None,
    };
    codes.iter().try_for_each(|binning| check_cuts(start, binning))?;
    let column = |feature: usize| {
        codes.as_ref().and_then(|binning| Some((binning, binning.column_of(feature as u32)?)))
    };
    let absent = |feature: usize| match column(feature) {
        Some((binning, column)) if binning.coding == (Coding::Codes { offset: 0 }) => {
            binning.columns[column].absent_code.into()
        }
        _ => {
            if data.missing == Some(0.0) || start.header().absent_is_missing {
                f64::NAN
            } else {
                0.0
            }
        }
    };
    data.raw.map_blocks(features, absent, (by_row, outputs), budget, |values, scores| {
        let rows = scores.len() / outputs;
        for (values, &feature) in values.chunks_mut(rows).zip(features) {
            // Any value in a code's bin goes the way that the row's own did.
            let Some((binning, column)) = column(feature) else { continue };
            let lowest = |code: u32| {
                code.checked_sub(1)
                    .map_or(f64::NAN, |bin| binning.columns[column].cuts.thresholds()[bin as usize])
            };
            values.iter_mut().for_each(|value| *value = lowest(binning.code(column, *value)));
        }
        let mut leaves = vec![0; rows * trees.len()];
        forest.leaves(
            |place, first, into: &mut [f64]| {
                into.copy_from_slice(&values[place * rows + first..][..into.len()])
            },
            &mut leaves,
        );
        for (scores, leaves) in scores.chunks_mut(outputs).zip(leaves.chunks(trees.len().max(1))) {
            trees
                .iter()
                .zip(leaves)
                .for_each(|(tree, &leaf)| scores[tree.output as usize] += tree.nodes[leaf as usize].value);
        }
    })
}

/// Codes can stand for values only if every split falls between two of them.
fn check_cuts(start: &Model, binning: &Binning) -> Result<()> {
    for tree in start.trees() {
        for branch in tree.nodes.iter().filter_map(|node| node.branch) {
            let Some(cuts) = binning.column_of(branch.feature).map(|column| &binning.columns[column].cuts)
            else {
                continue;
            };
            let last_category = branch.categories.and_then(|set| tree.category_sets[set as usize].last());
            if cuts.bin_below(last_category.map_or(branch.threshold, |&last| f64::from(last + 1))).is_none() {
                return Err(Error::Data(format!(
                    "the starting model splits feature '{}' inside one of these bins; go on from it with raw values",
                    start.header().features.name(branch.feature as usize)
                )));
            }
        }
    }
    Ok(())
}
