//! Reads a model from XGBoost.

use emberwood_model::Model;

use super::{extras, features, objective, read_tree};
use crate::assemble::{Assembler, check_size};
use crate::document::{Field, Value};
use crate::error::{Error, Result, damaged, quoted, refused};
use crate::options::{ImportOptions, Rounds};

pub fn import(document: &Value, options: ImportOptions) -> Result<Model> {
    let learner = find_learner(Field::root(document))?;
    let booster = learner.get("gradient_booster")?;
    let model = match booster.get("name")?.text()? {
        "gbtree" => booster.get("model")?,
        "dart" => booster.get("gbtree")?.get("model")?,
        other => {
            return Err(refused!("XGBoost's booster {} cannot be imported; only trees can", quoted(other)));
        }
    };
    let shape = learner.get("learner_model_param")?;
    let feature_count = shape.get("num_feature")?.parse()?;
    let outputs = shape.parse_or("num_class", 0usize)?.max(shape.parse_or("num_target", 1)?).max(1);
    check_size(feature_count, outputs)?;
    let scores = match shape.get("base_score")?.parse_list()? {
        scores if scores.len() == outputs => scores,
        scores if scores.len() == 1 => vec![scores[0]; outputs],
        scores => return Err(damaged!("it has {} base scores for {outputs} outputs", scores.len())),
    };

    let cats = model.find("cats").filter(|_| !options.category_codes);
    let schema = features::read_schema(learner, cats, feature_count)?;
    let mut header = objective::read(learner.get("objective")?, schema.features(), &scores)?;
    let parallel_trees = model.get("gbtree_model_param")?.parse_or("num_parallel_tree", 1u32)?.max(1);
    header.extra_parallel_trees = parallel_trees - 1;
    header.dictionaries = schema.dictionaries();
    header.absent_is_missing = true;
    let attributes = learner.get("attributes")?;
    extras::restore(attributes, options.category_codes, &mut header)?;
    header.missing = options.missing.or(header.missing).filter(|marker| !marker.is_nan());
    if let Some(name) = features::text_with_marker_for_code(&header) {
        return Err(refused!(
            "the missing marker is also the code of a category of feature {}; set categoryCodes and pass codes",
            quoted(&name)
        ));
    }
    header.absent_is_missing = options.absent_is_missing.unwrap_or(header.absent_is_missing);

    let (trees, tree_outputs) = (model.get("trees")?.items()?, model.get("tree_info")?.integers()?);
    if trees.len() != tree_outputs.len() {
        return Err(damaged!("'tree_info' has {} entries for {} trees", tree_outputs.len(), trees.len()));
    }
    // DART's weights have moved from release to release.
    let weights = model.find("weight_drop").or(booster.find("weight_drop")).map(Field::floats).transpose()?;
    let kept = kept_trees(attributes, model, header.trees_per_round(), options.rounds)?;
    let mut assembler = Assembler::new(&schema);
    for (position, (tree, &output)) in trees.zip(tree_outputs).take(kept).enumerate() {
        let weight = weights.as_ref().and_then(|weights| weights.get(position)).map_or(1.0, |&weight| weight);
        read_tree::read(tree, output.try_into().unwrap_or(u32::MAX), outputs, weight, &mut assembler)?;
    }
    assembler.finish(header)
}

fn find_learner(root: Field) -> Result<Field> {
    if root.find("tree_info").is_some() {
        return Err(refused!(
            "this is LightGBM's JSON dump, which cannot be imported; use its save_model instead"
        ));
    }
    // A memory snapshot holds the model beside its configuration.
    root.find("Model").unwrap_or(root).find("learner").ok_or(Error::Unrecognised)
}

/// Early stopping leaves its last rounds in the file, and XGBoost's interfaces differ on whether they count.
fn kept_trees(
    attributes: Field,
    model: Field,
    trees_per_round: usize,
    choice: Option<Rounds>,
) -> Result<usize> {
    let all = model.get("trees")?.items()?.len();
    let Some(best) = attributes.find("best_iteration").filter(|_| choice != Some(Rounds::All)) else {
        return Ok(all);
    };
    let rounds = best.parse::<u32>()? as usize + 1;
    let best = match model.find("iteration_indptr") {
        Some(starts) => starts
            .integers()?
            .get(rounds)
            .map_or(Ok(all), |&start| usize::try_from(start))
            .map_err(|_| damaged!("a round starts before the first tree"))?,
        None => rounds.saturating_mul(trees_per_round),
    };
    if best < all && choice.is_none() {
        return Err(refused!(
            "the model was best after {rounds} rounds but holds more; set rounds to 'best', \
             as XGBoost's scikit-learn interface scores, or to 'all', as its Booster does"
        ));
    }
    Ok(best)
}
