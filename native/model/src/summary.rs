//! A model in a few readable lines.

use std::collections::BTreeMap;

use crate::header::{Classes, Features};
use crate::importance::Importance;
use crate::model::Model;
use crate::tree::Tree;
use crate::wording::{listed, plain, rounded};

const SHOWN: usize = 10;

impl Model {
    /// Its objective, inputs, size and metrics, and the features with the most gain.
    pub fn summary(&self) -> String {
        let header = self.header();
        let facts = [
            ("objective", Some(header.objective.name().to_owned())),
            ("classes", header.classes.as_ref().map(spell_classes)),
            ("outputs", (self.outputs() > 1).then(|| self.outputs().to_string())),
            ("features", Some(self.spell_features())),
            ("missing", header.missing.map(|marker| format!("null, NaN and {marker:?}"))),
            ("base margins", header.needs_row_margins.then(|| "needed for scoring".to_owned())),
            ("rounds", Some(self.spell_rounds())),
            ("trees", Some(self.spell_trees())),
        ];
        let facts = facts.into_iter().filter_map(|(name, fact)| Some([name.to_owned(), fact?]));
        let facts = table(facts.chain(self.final_metrics()).collect(), 2);
        if self.used_features().is_empty() {
            facts
        } else {
            format!("{facts}\n\n{}", self.leading_features())
        }
    }

    fn spell_features(&self) -> String {
        let features = &self.header().features;
        let mut kinds = BTreeMap::new();
        match features {
            Features::Slots { kind, count, .. } => drop(kinds.insert(kind.name(), *count)),
            Features::Named(named) => {
                named.iter().for_each(|one| *kinds.entry(one.kind.name()).or_default() += 1)
            }
        }
        let kinds: Vec<String> = kinds.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        format!("{} ({}), {} in use", features.count(), kinds.join(", "), self.used_features().len())
    }

    fn spell_rounds(&self) -> String {
        let history = self.history();
        let tried =
            history.series.iter().map(|series| series.earlier_rounds as usize + series.values.len()).max();
        match history.best_rounds.zip(tried) {
            Some((best, tried)) => format!("{best}, the best of {tried}"),
            None => self.rounds().to_string(),
        }
    }

    fn spell_trees(&self) -> String {
        let leaves: usize = self.trees().iter().map(|tree| tree.nodes.len().div_ceil(2)).sum();
        let depth = self.trees().iter().map(Tree::depth).max().unwrap_or(0);
        format!("{}, with {leaves} leaves and a depth of up to {depth}", self.trees().len())
    }

    /// Each series' value at the model's last round, which with early stopping is not the series' last.
    fn final_metrics(&self) -> impl Iterator<Item = [String; 2]> {
        self.history().series.iter().filter_map(|series| {
            let value = series.values.get(self.rounds().checked_sub(series.earlier_rounds as usize + 1)?)?;
            Some([plain(&format!("{} {}", series.rows, series.metric)), rounded(*value).to_string()])
        })
    }

    fn leading_features(&self) -> String {
        let (features, splits) = (&self.header().features, self.importance(Importance::Weight));
        let mut ranked: Vec<_> = self.importance(Importance::TotalGain).into_iter().zip(splits).collect();
        ranked.sort_by(|((_, one), _), ((_, other), _)| other.total_cmp(one));
        let total = ranked.iter().map(|((_, gain), _)| gain).sum::<f64>().max(f64::MIN_POSITIVE);
        let rows = ranked.iter().take(SHOWN).map(|&((feature, gain), (_, splits))| {
            let (name, kind) = (plain(&features.name(feature)), features.kind(feature).name().to_owned());
            [name, kind, format!("{:.1}%", 100.0 * gain / total), splits.to_string()]
        });
        let heading = ["feature", "kind", "gain", "splits"].map(str::to_owned);
        let shown = table([heading].into_iter().chain(rows).collect(), 2);
        if ranked.len() > SHOWN { format!("{shown}\nand {} more", ranked.len() - SHOWN) } else { shown }
    }
}

fn spell_classes(classes: &Classes) -> String {
    match classes {
        Classes::Booleans => "false, true".to_owned(),
        Classes::Numbers(numbers) => listed(&numbers.iter().map(f64::to_string).collect::<Vec<_>>(), SHOWN),
        Classes::Texts(texts) => listed(texts, SHOWN),
    }
}

/// The first `text_columns` are set to the left, and the others to the right.
fn table<const COLUMNS: usize>(rows: Vec<[String; COLUMNS]>, text_columns: usize) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; COLUMNS] = std::array::from_fn(width);
    let lines = rows.iter().map(|row| {
        let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| {
            let padding = " ".repeat(width - cell.chars().count());
            if column < text_columns { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}
