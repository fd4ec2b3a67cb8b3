//! One of LightGBM's trees.

use super::section::Section;
use crate::assemble::{Assembler, ForeignNode, Test};
use crate::error::{Result, damaged, refused};

/// LightGBM reads anything this close to zero as zero.
const NEARLY_ZERO: f64 = 1e-35f32 as f64;

const CATEGORICAL: u8 = 1;
const DEFAULT_LEFT: u8 = 2;
/// The next two bits of a decision type say what counts as missing. With neither, NaN is read as zero.
const ZERO_IS_MISSING: u8 = 4;
const NAN_IS_MISSING: u8 = 8;

/// What the splits so far need of zero. LightGBM decides by split, and a model here has one marker for all.
#[derive(Default)]
pub struct Zero {
    pub must_be_missing: bool,
    pub must_be_a_value: bool,
}

/// A leaf's value becomes `(value - offset) * scale`.
pub struct Leaves {
    pub offset: f64,
    pub scale: f64,
}

/// The middle of a tree's leaves.
pub fn centre(tree: &Section) -> Result<f64> {
    let mut values: Vec<f64> = tree.list("leaf_value")?;
    values.sort_by(f64::total_cmp);
    Ok(values.get(values.len() / 2).map_or(0.0, |&value| value))
}

pub fn read(
    tree: &Section,
    output: u32,
    leaves: Leaves,
    zero: &mut Zero,
    assembler: &mut Assembler,
) -> Result<()> {
    if tree.find("is_linear").is_some_and(|flag| flag != "0") {
        return Err(refused!("LightGBM's linear trees cannot be imported; train without linear_tree"));
    }
    let leaf_count: usize = tree.number("num_leaves")?;
    let splits = leaf_count.checked_sub(1).ok_or_else(|| damaged!("a tree has no leaves"))?;
    let values: Vec<f64> = tree.list_of(leaf_count, "leaf_value")?;
    // LightGBM's SHAP values weigh children by their rows rather than their hessians.
    let leaf_rows: Vec<f32> = if splits == 0 { vec![1.0] } else { tree.list_of(leaf_count, "leaf_count")? };
    let (split_rows, gains) = (tree.list_of(splits, "internal_count")?, tree.list_of(splits, "split_gain")?);
    let (lefts, rights) = (tree.list_of(splits, "left_child")?, tree.list_of(splits, "right_child")?);
    let (features, thresholds) =
        (tree.list_of(splits, "split_feature")?, tree.list_of::<f64>(splits, "threshold")?);
    let (decisions, sets) = (tree.list_of::<u8>(splits, "decision_type")?, category_sets(tree)?);

    // Leaves are numbered after the splits here. In the file, a negative child is a leaf's complement.
    let child = |child: i32| match i64::from(child) {
        leaf @ ..0 => splits as i64 + !leaf,
        split if split < splits as i64 => split,
        _ => -1,
    };
    assembler.add_tree(output, splits + leaf_count, |node| {
        if let Some(number) = node.checked_sub(splits) {
            let value = (values[number] - leaves.offset) * leaves.scale;
            return Ok(ForeignNode::Leaf { value, cover: leaf_rows[number], number });
        }
        let (decision, threshold) = (decisions[node], thresholds[node]);
        let (test, missing_goes_left, is_mirrored) = if decision & CATEGORICAL == 0 {
            let missing_goes_left = route_missing(decision, threshold, zero);
            match threshold {
                // No threshold is above infinity, but every value is at least its opposite.
                f64::INFINITY => (Test::Below(f64::NEG_INFINITY), !missing_goes_left, true),
                _ => (Test::Below(exclusive(threshold)), missing_goes_left, false),
            }
        } else {
            // There the set goes left, and all else right.
            let set = sets.get(threshold as usize).ok_or_else(|| damaged!("a split has no categories"))?;
            zero.must_be_a_value |= set.first() == Some(&0);
            (Test::Among(set), true, true)
        };
        let children = if is_mirrored { [rights[node], lefts[node]] } else { [lefts[node], rights[node]] };
        Ok(ForeignNode::Split {
            feature: features[node],
            test,
            missing_goes_left,
            children: children.map(child),
            gain: gains[node],
            cover: split_rows[node],
        })
    })
}

/// The least value that goes right, where LightGBM sends `threshold` itself left.
fn exclusive(threshold: f64) -> f64 {
    match threshold {
        _ if threshold.abs() > NEARLY_ZERO || threshold.is_nan() => threshold.next_up(),
        0.0.. => NEARLY_ZERO.next_up(),
        _ => -NEARLY_ZERO,
    }
}

/// Whether NaN goes left. Notes what the split needs of zero.
fn route_missing(decision: u8, threshold: f64, zero: &mut Zero) -> bool {
    let (zero_is_left, default_is_left) = (0.0 <= threshold, decision & DEFAULT_LEFT != 0);
    if decision & ZERO_IS_MISSING != 0 {
        zero.must_be_missing |= default_is_left != zero_is_left;
    } else if decision & NAN_IS_MISSING != 0 {
        zero.must_be_a_value |= default_is_left != zero_is_left;
    } else {
        return zero_is_left;
    }
    default_is_left
}

/// Each set is a run of 32-bit words, with a bit for each code.
fn category_sets(tree: &Section) -> Result<Vec<Vec<i64>>> {
    let (boundaries, words) = (tree.list::<usize>("cat_boundaries")?, tree.list::<u32>("cat_threshold")?);
    let set = |ends: &[usize]| {
        let words = words
            .get(ends[0]..ends[1])
            .ok_or_else(|| damaged!("a split's categories reach past their list"))?;
        let codes = (0..32 * words.len()).filter(|code| words[code / 32] >> (code % 32) & 1 == 1);
        Ok(codes.map(|code| code as i64).collect())
    };
    boundaries.windows(2).map(set).collect()
}
