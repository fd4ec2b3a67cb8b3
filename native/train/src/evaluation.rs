//! Measures the metrics after each round, and decides when to stop early.

use emberwood_data::{Error, Result, Targets};
use emberwood_metric::{ExactSum, Metric, Scored, Tally};
use emberwood_model::{Header, History, Objective, Series};
use rayon::prelude::*;

use crate::custom::Custom;
use crate::learner::Learner;
use crate::params::Params;
use crate::plan::Sharing;
use crate::scored::{Block, with_weighted_rows};

const ROLES: [&str; 2] = ["train", "validation"];

/// Add up the workers' totals and their weights, then divide, and take the square root if `is_root`.
#[derive(Clone, Debug)]
pub struct LossTotal {
    pub name: String,
    pub total: f64,
    pub weight: f64,
    pub is_root: bool,
}

/// For each role, the weighted sum of a custom metric's values and the sum of the weights.
pub(crate) type CustomSums = [[ExactSum; 2]; 2];

pub(crate) struct Evaluation {
    metrics: Vec<Metric>,
    /// Whether a custom metric, which comes last, is better when higher.
    custom: Option<bool>,
    roles: usize,
    patience: Option<usize>,
    /// For each role, each metric's values in this fit's own rounds.
    pub series: Vec<Series>,
}

fn weights_of(targets: &Targets, role: usize) -> Option<&[f32]> {
    [&targets.weights, &targets.validation_weights][role].as_deref()
}

impl Evaluation {
    pub fn new(
        params: &Params,
        header: &Header,
        targets: &Targets,
        earlier_rounds: usize,
    ) -> Result<Evaluation> {
        let roles = 1 + usize::from(targets.validation_weights.is_some());
        if params.early_stopping_rounds.is_some() && roles == 1 {
            return Err(Error::Parameter(
                "earlyStoppingRounds needs validation rows; set validationIndicatorCol".to_owned(),
            ));
        }
        let (mut metrics, custom) = (params.metrics.clone(), params.custom_metric);
        if metrics.is_empty() && custom.is_none() && roles == 2 {
            metrics.push(
                Metric::default_for(header).with_exponential_gain(params.rank_settings.exponential_gain),
            );
        }
        for metric in &metrics {
            metric.check(header).map_err(Error::Parameter)?;
            if metric.needs_queries() && targets.groups.is_none() {
                return Err(Error::Parameter(format!(
                    "the metric '{}' needs queries; use the ranker",
                    metric.name()
                )));
            }
            check_labels(
                targets,
                |label| metric.check_label(header, label),
                &format!("the metric '{}'", metric.name()),
            )?;
        }
        let names = || metrics.iter().map(Metric::name).chain(custom.map(|_| "custom"));
        let series = ROLES[..roles].iter().flat_map(|&rows| {
            names().map(move |name| Series {
                rows: rows.to_owned(),
                metric: name.to_owned(),
                earlier_rounds: earlier_rounds as u32,
                values: Vec::new(),
            })
        });
        Ok(Evaluation {
            series: series.collect(),
            metrics,
            custom,
            roles,
            patience: params.early_stopping_rounds,
        })
    }

    pub fn ask_custom(&self, learner: &mut Learner, custom: &mut dyn Custom) -> Result<CustomSums> {
        let (mut sums, count) =
            (CustomSums::default(), if self.custom.is_some() { learner.counted_rows() } else { 0 });
        let Learner { rows, setup, targets, .. } = learner;
        for block in Block::read(rows.local.as_mut(), count, setup.outputs.len()) {
            let block = block?;
            let mut values = vec![0.0; block.rows.len()];
            block.with_scored(setup, targets, |scored| custom.metric(&scored, &mut values))?;
            for (role, [total, weights]) in sums[..self.roles].iter_mut().enumerate() {
                for (row, value) in block.rows.clone().zip(&values) {
                    let weight = weights_of(targets, role).map_or(1.0, |weights| weights[row].into());
                    total.add(if weight > 0.0 { weight * value } else { 0.0 });
                    weights.add(weight);
                }
            }
        }
        Ok(sums)
    }

    /// Adds a value to every series.
    pub fn record(&mut self, learner: &mut Learner, custom: CustomSums) -> Result<()> {
        if self.series.is_empty() {
            return Ok(());
        }
        let tallies = tally(&self.metrics, self.roles, learner)?;
        let (tallies, custom) =
            learner.team.reduce((tallies, custom), |(tallies, mut custom), (more, more_custom)| {
                custom
                    .as_flattened_mut()
                    .iter_mut()
                    .zip(more_custom.as_flattened())
                    .for_each(|(sum, more)| sum.merge(more));
                (merged(tallies, more), custom)
            })?;
        let (mut tallies, each) = (tallies.iter(), self.series.len() / self.roles);
        for (series, [total, weight]) in self.series.chunks_mut(each).zip(custom) {
            let values = self.metrics.iter().zip(&mut tallies).map(|(metric, tally)| metric.value(tally));
            let mean = Some(total.value() / weight.value()).filter(|mean| !mean.is_nan()).unwrap_or(f64::NAN);
            values.chain([mean]).zip(series).for_each(|(value, series)| series.values.push(value));
        }
        Ok(())
    }

    /// With early stopping: how many of this fit's rounds gave the best value of the last validation metric.
    pub fn best_rounds(&self) -> Option<usize> {
        let values = &self.series.last().filter(|_| self.patience.is_some())?.values;
        let is_higher_better =
            self.custom.unwrap_or_else(|| self.metrics.last().is_some_and(Metric::is_higher_better));
        let cost = |round: usize| {
            Some(if is_higher_better { -values[round] } else { values[round] })
                .filter(|cost| !cost.is_nan())
                .unwrap_or(f64::INFINITY)
        };
        (0..values.len()).min_by(|&one, &other| cost(one).total_cmp(&cost(other))).map(|round| round + 1)
    }

    pub fn has_stopped(&self, rounds: usize) -> bool {
        self.best_rounds().zip(self.patience).is_some_and(|(best, patience)| rounds - best >= patience)
    }

    /// Continues a starting model's series where they have the same names.
    pub fn into_history(self, earlier: &History, earlier_rounds: usize) -> History {
        let best_rounds = self.best_rounds().map(|rounds| (earlier_rounds + rounds) as u32);
        let mut all = earlier.series.clone();
        all.iter_mut().for_each(|series| {
            series.values.truncate(earlier_rounds.saturating_sub(series.earlier_rounds as usize))
        });
        for series in self.series {
            let leads_up = |old: &&mut Series| {
                (&old.rows, &old.metric, old.earlier_rounds as usize + old.values.len())
                    == (&series.rows, &series.metric, earlier_rounds)
            };
            match all.iter_mut().find(leads_up) {
                Some(old) => old.values.extend(series.values),
                None => all.push(series),
            }
        }
        History { series: all, best_rounds }
    }
}

pub(crate) fn check_labels(
    targets: &Targets,
    check: impl Fn(f64) -> Result<(), &'static str>,
    user: &str,
) -> Result<()> {
    for ((labels, offset), name) in
        targets.labels.iter().zip(&targets.label_offsets).zip(&targets.names.labels)
    {
        for label in labels.iter().map(|&label| f64::from(label) + offset) {
            check(label).map_err(|rule| {
                Error::Data(format!(
                    "label column '{name}' holds {label:?}, but for {user} a label must be {rule}"
                ))
            })?;
        }
    }
    Ok(())
}

/// The objective's own metric on this worker's training rows. It has no weight if it would take other workers.
pub(crate) fn local_loss(learner: &mut Learner) -> Result<LossTotal> {
    let metric = Metric::default_for(&learner.setup.header);
    let weight: f64 =
        learner.targets.weighted(0).take(learner.counted_rows()).map(|(_, weight)| f64::from(weight)).sum();
    let shares_risk_sets = learner.setup.header.objective == Objective::Cox
        && matches!(learner.shape.sharing, Sharing::ByRows { .. });
    let value = if metric.needs_queries() || shares_risk_sets {
        f64::NAN
    } else {
        metric.value(&tally(std::slice::from_ref(&metric), 1, learner)?[0])
    };
    let mean = if metric.is_root() { value * value } else { value };
    let (total, weight) = if mean.is_nan() { (0.0, 0.0) } else { (mean * weight, weight) };
    Ok(LossTotal { name: metric.name().to_owned(), total, weight, is_root: metric.is_root() })
}

fn merged(mut tallies: Vec<Tally>, more: Vec<Tally>) -> Vec<Tally> {
    tallies.iter_mut().zip(&more).for_each(|(tally, more)| tally.merge(more));
    tallies
}

/// For each role, this worker's part of each metric.
fn tally(metrics: &[Metric], roles: usize, learner: &mut Learner) -> Result<Vec<Tally>> {
    let (count, empty) = (learner.counted_rows(), || vec![Tally::default(); roles * metrics.len()]);
    let Learner { rows, setup, targets, queries, .. } = learner;
    let (setup, targets, mut tallies) = (&*setup, &*targets, empty());
    let of_block = |scored: &Scored, by_query: bool| -> Vec<Tally> {
        let own = |metric: &Metric| {
            if metric.needs_queries() == by_query {
                metric.tally(&setup.header, scored)
            } else {
                Tally::default()
            }
        };
        metrics.iter().map(own).collect()
    };
    if let Some(queries) =
        queries.as_ref().filter(|_| metrics.iter().any(Metric::needs_queries) && !rows.is_duplicate())
    {
        let mut scores = vec![0.0; count];
        rows.local.read_scores(0, 0, &mut scores)?;
        let scores = queries.collect(&scores)?;
        let of_role = |role| {
            queries
                .visit(&scores, role, |scored| of_block(scored, true))
                .into_iter()
                .fold(vec![Tally::default(); metrics.len()], merged)
        };
        tallies = (0..roles).flat_map(of_role).collect();
    }
    let count = if metrics.iter().all(Metric::needs_queries) { 0 } else { count };
    let mut blocks = Block::read(rows.local.as_mut(), count, setup.outputs.len()).peekable();
    while blocks.peek().is_some() {
        let some = blocks.by_ref().take(2 * rayon::current_num_threads()).collect::<Result<Vec<_>>>()?;
        let found = some.par_iter().map(|block| {
            block.with_scored(setup, targets, |scored| {
                let of_role = |role| match weights_of(targets, role) {
                    None => of_block(&scored, false),
                    Some(weights) => with_weighted_rows(scored, &weights[block.rows.clone()], |scored| {
                        of_block(&scored, false)
                    }),
                };
                (0..roles).flat_map(of_role).collect()
            })
        });
        tallies = merged(tallies, found.reduce(empty, merged));
    }
    Ok(tallies)
}
