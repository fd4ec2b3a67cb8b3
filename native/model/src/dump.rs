//! One tree in the user's own terms, as JSON or as indented text.

use chrono::{DateTime, NaiveDate};
use serde::Serialize;

use crate::header::FeatureKind;
use crate::model::Model;
use crate::tree::{Branch, Tree, least_double_rounding_to};
use crate::wording::{listed, plain, rounded};

const SHOWN_CATEGORIES: usize = 4;
/// Deeper nodes are indented no further, or a chain of them would take its length squared.
const MAX_INDENT: usize = 64;

#[derive(Serialize)]
struct TreeDump {
    output: u32,
    nodes: Vec<NodeDump>,
}

#[derive(Serialize)]
struct NodeDump {
    id: usize,
    value: f32,
    cover: f32,
    #[serde(flatten)]
    split: Option<SplitDump>,
}

#[derive(Serialize)]
struct SplitDump {
    feature: String,
    condition: String,
    #[serde(flatten)]
    test: Test,
    yes: u32,
    no: u32,
    missing: u32,
    gain: f32,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Test {
    Threshold(f64),
    Categories(Vec<String>),
}

impl Model {
    /// `docs/java.md` describes the keys. None if there is no such tree.
    pub fn tree_json(&self, index: usize) -> Option<String> {
        Some(serde_json::to_string(&self.dump(index)?).expect("every key is text"))
    }

    /// A line for each node, depth first.
    pub fn tree_text(&self, index: usize) -> Option<String> {
        let nodes = self.dump(index)?.nodes;
        let (mut lines, mut waiting) = (Vec::new(), vec![(0, 0, String::new())]);
        while let Some((id, depth, answer)) = waiting.pop() {
            let (node, indent) = (&nodes[id as usize], "  ".repeat(MAX_INDENT.min(depth)));
            let cover = rounded(node.cover.into());
            let Some(split) = &node.split else {
                lines.push(format!(
                    "{indent}{answer}leaf {id} = {} (cover {cover})",
                    rounded(node.value.into())
                ));
                continue;
            };
            let gain = rounded(split.gain.into());
            lines.push(format!("{indent}{answer}{}? (gain {gain}, cover {cover})", split.condition));
            for (child, answer) in [(split.no, "no"), (split.yes, "yes")] {
                let also = if child == split.missing { " or missing" } else { "" };
                waiting.push((child, depth + 1, format!("{answer}{also}: ")));
            }
        }
        Some(lines.join("\n"))
    }

    fn dump(&self, index: usize) -> Option<TreeDump> {
        let tree = self.trees().get(index)?;
        let nodes = tree.nodes.iter().enumerate().map(|(id, node)| NodeDump {
            id,
            value: node.value,
            cover: node.cover,
            split: node.branch.map(|branch| self.dump_split(tree, &branch)),
        });
        Some(TreeDump { output: tree.output, nodes: nodes.collect() })
    }

    fn dump_split(&self, tree: &Tree, branch: &Branch) -> SplitDump {
        let (header, left, right) = (self.header(), branch.left, branch.left + 1);
        let feature = header.features.name(branch.feature as usize);
        let (words, test, [yes, no]) = match branch.categories {
            Some(set) => {
                let texts = header.dictionaries.get(&branch.feature);
                let name = |&code: &u32| {
                    texts
                        .and_then(|texts| texts.get(code as usize).cloned())
                        .unwrap_or_else(|| code.to_string())
                };
                let names: Vec<String> = tree.category_sets[set as usize].iter().map(name).collect();
                (
                    format!("in {{{}}}", listed(&names, SHOWN_CATEGORIES)),
                    Test::Categories(names),
                    [right, left],
                )
            }
            None if branch.threshold == f64::NEG_INFINITY && branch.missing_goes_left => {
                ("is missing".to_owned(), Test::Threshold(branch.threshold), [left, right])
            }
            None => {
                let bound = spell_bound(branch.threshold, header.features.kind(branch.feature as usize));
                (format!("< {bound}"), Test::Threshold(branch.threshold), [left, right])
            }
        };
        let (condition, missing) =
            (format!("{} {words}", plain(&feature)), if branch.missing_goes_left { left } else { right });
        SplitDump { feature, condition, test, yes, no, missing, gain: branch.gain }
    }
}

fn spell_bound(threshold: f64, kind: FeatureKind) -> String {
    let (whole, float) = (threshold.ceil(), threshold as f32);
    let instant = DateTime::from_timestamp_micros(whole as i64);
    let time = match kind {
        FeatureKind::Date => NaiveDate::from_epoch_days(whole as i32).map(|day| day.to_string()),
        FeatureKind::Timestamp => instant.map(|time| time.to_string()),
        FeatureKind::LocalTimestamp => instant.map(|time| time.naive_utc().to_string()),
        _ => None,
    };
    // Most thresholds stand for a float, which has far fewer digits. Large floats skip whole numbers, though.
    let is_float = least_double_rounding_to(float) == threshold && float.abs() < (1 << 24) as f32;
    time.unwrap_or_else(|| if is_float { format!("{float:?}") } else { format!("{threshold:?}") })
}
