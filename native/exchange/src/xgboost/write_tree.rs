//! One tree in XGBoost's layout. Our numbering already has siblings side by side, as its predictor assumes.

use emberwood_model::{Branch, Features, Node, Tree, least_double_rounding_to};

use crate::document::{Value, Width};
use crate::error::{Result, refused};

/// The float below which XGBoost sends the values that the branch sends left.
fn condition(branch: &Branch, features: &Features, float_inputs: bool) -> Result<f32> {
    let (threshold, float) = (branch.threshold, branch.threshold as f32);
    if branch.categories.is_some() {
        Ok(0.0)
    } else if threshold == least_double_rounding_to(float) {
        Ok(float)
    } else if float_inputs {
        Ok(if f64::from(float) < threshold { float.next_up() } else { float })
    } else {
        Err(refused!(
            "feature '{}' is split at {threshold:?}, between doubles that XGBoost rounds to one float; \
             train on the column as floats, or set floatInputs if it will only ever hold floats",
            features.name(branch.feature as usize)
        ))
    }
}

/// `offset` is added to every leaf.
pub fn write(tree: &Tree, id: usize, offset: f64, features: &Features, float_inputs: bool) -> Result<Value> {
    let value = |node: &Node| (f64::from(node.value) + offset) as f32;
    let (mut parents, mut conditions) = (vec![i32::MAX.into(); tree.nodes.len()], Vec::new());
    let (mut set_nodes, mut set_starts, mut set_sizes, mut codes) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (node, number) in tree.nodes.iter().zip(0..) {
        let Some(branch) = &node.branch else {
            if !value(node).is_finite() {
                return Err(refused!(
                    "the model's base margin is too large for XGBoost's floats; scale the label"
                ));
            }
            conditions.push(value(node));
            continue;
        };
        conditions.push(condition(branch, features, float_inputs)?);
        parents[branch.left as usize..][..2].fill(number);
        if let Some(set) = branch.categories.map(|place| &tree.category_sets[place as usize]) {
            set_nodes.push(number);
            set_starts.push(codes.len() as i64);
            set_sizes.push(set.len() as i64);
            codes.extend(set.iter().copied().map(i64::from));
        }
    }
    let floats = |of: &dyn Fn(&Node) -> f32| Value::Floats(tree.nodes.iter().map(of).collect());
    let branches = |width, in_leaf, of: fn(Branch) -> u32| {
        Value::integers(
            width,
            tree.nodes.iter().map(|node| node.branch.map_or(in_leaf, |branch| of(branch).into())),
        )
    };
    Ok(Value::map([
        ("id", Value::Integer(id as i64)),
        (
            "tree_param",
            Value::map([
                ("num_deleted", Value::text(0)),
                ("num_feature", Value::text(features.count())),
                ("num_nodes", Value::text(tree.nodes.len())),
                ("size_leaf_vector", Value::text(1)),
            ]),
        ),
        ("parents", Value::Integers(Width::I32, parents)),
        ("left_children", branches(Width::I32, -1, |branch| branch.left)),
        ("right_children", branches(Width::I32, -1, |branch| branch.left + 1)),
        ("split_indices", branches(Width::I32, 0, |branch| branch.feature)),
        ("split_conditions", Value::Floats(conditions)),
        ("split_type", branches(Width::U8, 0, |branch| branch.categories.is_some().into())),
        ("default_left", branches(Width::U8, 0, |branch| branch.missing_goes_left.into())),
        ("base_weights", floats(&value)),
        ("loss_changes", floats(&|node| node.branch.map_or(0.0, |branch| branch.gain))),
        ("sum_hessian", floats(&|node| node.cover)),
        ("categories_nodes", Value::Integers(Width::I32, set_nodes)),
        ("categories_segments", Value::Integers(Width::I64, set_starts)),
        ("categories_sizes", Value::Integers(Width::I64, set_sizes)),
        ("categories", Value::Integers(Width::I32, codes)),
    ]))
}
