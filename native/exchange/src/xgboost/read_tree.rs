//! One of XGBoost's trees.

use std::collections::HashMap;

use emberwood_model::least_double_rounding_to;

use crate::assemble::{Assembler, ForeignNode, Test};
use crate::document::Field;
use crate::error::{Result, damaged, refused};

/// The values in each of its leaves. Old files say 0 for 1.
fn leaf_size(tree: Field) -> Result<usize> {
    Ok(tree.get("tree_param")?.parse_or("size_leaf_vector", 1)?.max(1))
}

/// A tree with several values in a leaf becomes a tree for each of the `outputs`.
pub fn read(tree: Field, output: u32, outputs: usize, weight: f32, assembler: &mut Assembler) -> Result<()> {
    let size = leaf_size(tree)?;
    let vectors = match tree.find("leaf_weights") {
        _ if size == 1 => None,
        _ if size != outputs => return Err(damaged!("a leaf has {size} values for {outputs} outputs")),
        Some(vectors) => Some(vectors.floats()?),
        None => {
            return Err(refused!(
                "vector leaves from XGBoost before 3.2 cannot be imported; train with a later release, \
                 or with multi_strategy=one_output_per_tree"
            ));
        }
    };
    let (integers, floats) = (|key| tree.get(key)?.integers(), |key| tree.get(key)?.floats());
    let (lefts, rights) = (integers("left_children")?, integers("right_children")?);
    let (features, defaults) = (integers("split_indices")?, integers("default_left")?);
    let (conditions, gains, covers) =
        (floats("split_conditions")?, floats("loss_changes")?, floats("sum_hessian")?);
    if [rights.len(), features.len(), defaults.len(), conditions.len(), gains.len(), covers.len()]
        != [lefts.len(); 6]
    {
        return Err(damaged!("a tree's lists differ in length"));
    }
    let (types, sets) = (optional_integers(tree, "split_type")?, category_sets(tree)?);

    for slot in 0..size {
        let leaf_value = |node: usize| match &vectors {
            None => Ok(conditions[node]),
            // A vector leaf's right child is its row of values.
            Some(vectors) => (usize::try_from(rights[node]).ok())
                .and_then(|row| Some(vectors.chunks_exact(size).nth(row)?[slot]))
                .ok_or_else(|| damaged!("a leaf has no values")),
        };
        assembler.add_tree(if size == 1 { output } else { slot as u32 }, lefts.len(), |node| {
            let cover = covers[node] / size as f32;
            if lefts[node] == -1 {
                return Ok(ForeignNode::Leaf {
                    value: (leaf_value(node)? * weight).into(),
                    cover,
                    number: node,
                });
            }
            let test = match types.get(node) {
                None | Some(0) => Test::Below(least_double_rounding_to(conditions[node])),
                Some(_) => Test::Among(
                    sets.get(&(node as i64)).ok_or_else(|| damaged!("a split has no categories"))?,
                ),
            };
            Ok(ForeignNode::Split {
                feature: features[node],
                test,
                missing_goes_left: defaults[node] != 0,
                children: [lefts[node], rights[node]],
                gain: gains[node] / size as f32,
                cover,
            })
        })?;
    }
    Ok(())
}

/// Files from before categories lack their lists.
fn optional_integers<'a>(tree: Field<'a>, key: &str) -> Result<&'a [i64]> {
    tree.find(key).map_or(Ok(&[]), Field::integers)
}

/// The codes that go right, by node.
fn category_sets<'a>(tree: Field<'a>) -> Result<HashMap<i64, &'a [i64]>> {
    let list = |key| optional_integers(tree, key);
    let (codes, starts, sizes) =
        (list("categories")?, list("categories_segments")?, list("categories_sizes")?);
    let set = |(&node, (&start, &size)): (&i64, (&i64, &i64))| {
        Some((node, codes.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(size).ok()?)?))
    };
    let sets: Option<_> = list("categories_nodes")?.iter().zip(starts.iter().zip(sizes)).map(set).collect();
    sets.ok_or_else(|| damaged!("a split's categories reach past their list"))
}
