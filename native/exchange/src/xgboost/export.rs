//! Writes a model for XGBoost.

use std::mem::take;

use emberwood_model::{Header, Link, Model, Node, Tree};

use super::objective::{self, base_margin, base_score};
use super::{extras, features, write_tree};
use crate::document::{Value, json, ubjson};
use crate::error::{Result, refused};
use crate::options::{Encoding, ExportOptions};

/// The release whose layout is written.
const VERSION: [i64; 3] = [3, 4, 1];
/// How far a margin may move on its way through a base score.
const BASE_TOLERANCE: f64 = 2e-7;

pub fn export_xgboost(model: &Model, options: ExportOptions) -> Result<Vec<u8>> {
    let header = model.header();
    check_marker(header, options)?;
    let (score, offsets) = split_base(header);
    let (classes, targets) =
        if header.link() == Link::Softmax { (model.outputs(), 1) } else { (0, model.outputs()) };
    let learner = Value::map([
        ("attributes", extras::attributes(header)),
        ("feature_names", features::names(header)),
        ("feature_types", features::types(header)),
        ("objective", objective::write(header)),
        (
            "learner_model_param",
            Value::map([
                ("base_score", Value::text(Value::Float(score))),
                ("boost_from_average", Value::text(0)),
                ("num_class", Value::text(classes)),
                ("num_feature", Value::text(header.features.count())),
                ("num_target", Value::text(targets)),
            ]),
        ),
        (
            "gradient_booster",
            Value::map([("name", Value::text("gbtree")), ("model", booster(model, offsets, options)?)]),
        ),
    ]);
    let document =
        Value::map([("version", Value::List(VERSION.map(Value::Integer).into())), ("learner", learner)]);
    Ok(match options.encoding {
        Encoding::Json => json::write(&document),
        Encoding::Ubjson => ubjson::write(&document),
    })
}

fn check_marker(header: &Header, options: ExportOptions) -> Result<()> {
    if let Some(name) = features::text_with_marker_for_code(header) {
        return Err(refused!(
            "the model's missing marker is also the code of a category of feature '{name}', which XGBoost would \
             count as missing; train with nulls in place of the marker"
        ));
    }
    let [ours, theirs] =
        [header.missing, options.missing].map(|marker| marker.filter(|marker| !marker.is_nan()));
    match (ours, theirs) {
        (Some(marker), _) if ours != theirs => Err(refused!(
            "the model counts {marker:?} as missing, which XGBoost's file cannot say; \
             give XGBoost missing={marker:?} when it scores, and set missing to that here to confirm it"
        )),
        (None, Some(marker)) => Err(refused!(
            "the model counts {marker:?} as a value, so XGBoost must not be given it as missing; leave missing unset"
        )),
        _ => Ok(()),
    }
}

/// One base score for all outputs, since XGBoost before 3.1 silently misreads a list, and what each output's
/// first tree must add to it.
fn split_base(header: &Header) -> (f32, Vec<f64>) {
    let (link, margins) = (header.link(), &header.base_margins);
    let score = base_score(link, margins[0]);
    let is_held =
        |margin: &f64| (base_margin(link, score) - margin).abs() <= BASE_TOLERANCE * margin.abs().max(1.0);
    if margins.iter().all(is_held) {
        (score, vec![0.0; margins.len()])
    } else {
        (base_score(link, 0.0), margins.clone())
    }
}

fn booster(model: &Model, mut offsets: Vec<f64>, options: ExportOptions) -> Result<Value> {
    let header = model.header();
    // XGBoost takes a model without trees to be untrained, and an offset needs a tree to carry it.
    let mut has_tree = vec![false; model.outputs()];
    model.trees().iter().for_each(|tree| has_tree[tree.output as usize] = true);
    let nodes = vec![Node { branch: None, value: 0.0, cover: 1.0 }];
    let constants: Vec<Tree> = (has_tree.into_iter().zip(0..).filter(|(has_tree, _)| !has_tree))
        .map(|(_, output)| Tree { output, nodes: nodes.clone(), category_sets: Vec::new() })
        .collect();

    let (mut trees, mut outputs) = (Vec::new(), Vec::new());
    for (id, tree) in model.trees().iter().chain(&constants).enumerate() {
        let offset = take(&mut offsets[tree.output as usize]);
        trees.push(write_tree::write(tree, id, offset, &header.features, options.float_inputs)?);
        outputs.push(Value::Integer(tree.output.into()));
    }
    let round_starts = (0..trees.len()).step_by(header.trees_per_round()).chain([trees.len()]);
    let parameters = [
        ("num_parallel_tree", Value::text(u64::from(header.extra_parallel_trees) + 1)),
        ("num_trees", Value::text(trees.len())),
    ];
    let entries = [
        ("gbtree_model_param", Value::map(parameters)),
        ("iteration_indptr", Value::List(round_starts.map(|start| Value::Integer(start as i64)).collect())),
        ("tree_info", Value::List(outputs)),
        ("trees", Value::List(trees)),
    ];
    Ok(Value::map(entries.into_iter().chain(features::dictionaries(header)?.map(|cats| ("cats", cats)))))
}
