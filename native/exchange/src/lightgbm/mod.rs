//! Reads a model in LightGBM's text format.

mod features;
mod objective;
mod section;
mod tree;

use emberwood_model::Model;

use crate::assemble::{Assembler, check_size};
use crate::error::{Result, damaged, refused};
use crate::options::ImportOptions;
use section::Sections;
use tree::{Leaves, Zero};

pub fn import(bytes: &[u8], options: ImportOptions) -> Result<Model> {
    let sections = Sections::read(str::from_utf8(bytes).map_err(|_| damaged!("it is not UTF-8"))?)?;
    let (head, trees) = (&sections.head, &sections.trees);
    let feature_count = head.number::<u32>("max_feature_idx")? as usize + 1;
    let outputs: usize = head.number("num_tree_per_iteration")?;
    check_size(feature_count, outputs)?;
    let is_listed =
        head.find("tree_sizes").is_none_or(|sizes| sizes.split_whitespace().count() == trees.len());
    if outputs == 0 || !trees.len().is_multiple_of(outputs) || !is_listed {
        return Err(damaged!("some of its trees are absent"));
    }
    let schema = features::read_schema(&sections, feature_count, options.category_codes)?;
    let (mut header, mut scale) = objective::read(&sections, schema.features(), outputs)?;
    if head.find("average_output").is_some() {
        scale /= (trees.len() / outputs).max(1) as f64;
    }

    let (mut assembler, mut zero) = (Assembler::new(&schema), Zero::default());
    for (position, tree) in trees.iter().enumerate() {
        // The first round's leaves include the base, beside which floats would lose their differences.
        let offset = if position < outputs { tree::centre(tree)? } else { 0.0 };
        header.base_margins[position % outputs] += offset * scale;
        tree::read(tree, (position % outputs) as u32, Leaves { offset, scale }, &mut zero, &mut assembler)?;
    }
    header.dictionaries = schema.dictionaries();
    header.missing = marker(&zero, options.missing.filter(|marker| !marker.is_nan()))?;
    header.absent_is_missing = options.absent_is_missing.unwrap_or(false);
    assembler.finish(header)
}

fn marker(zero: &Zero, wanted: Option<f64>) -> Result<Option<f64>> {
    match wanted {
        _ if !zero.must_be_missing => Ok(wanted),
        _ if zero.must_be_a_value => Err(refused!(
            "the model counts zero as missing in some splits and as a value or category in others; \
             train it without zero_as_missing"
        )),
        None | Some(0.0) => Ok(Some(0.0)),
        Some(other) => {
            Err(refused!("the model counts zero as missing, so {other:?} cannot be too; leave missing unset"))
        }
    }
}
