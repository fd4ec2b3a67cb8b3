//! Picks the objective for the labels, and the margins that boosting starts from.

use emberwood_data::{Error, Result, Targets, Task, Team, TrainingData};
use emberwood_formula::{Loss, log};
use emberwood_model::{Classes, Header, Objective};

use crate::params::Params;
use crate::scales::{bits_of, power_of_two};

/// Keeps the base margin of a class without rows finite.
const MIN_PRIOR: f64 = 1e-6;

pub struct Setup {
    pub header: Header,
    pub loss: Loss,
    /// The base margins in the labels' own offset and width.
    pub initial_scores: Vec<f32>,
}

impl Setup {
    /// Refuses an objective that does not suit the task. It needs no data, so a fit can fail early.
    pub fn check_task(params: &Params, task: Task) -> Result<()> {
        match params.objective {
            Some(objective) if objective.is_classification() != (task == Task::Classification) => {
                let estimator = if objective.is_classification() { "classifier" } else { "regressor" };
                Err(Error::Parameter(format!(
                    "objective '{}' belongs to the {estimator}; use that, or leave objective as auto",
                    objective.name()
                )))
            }
            _ => Ok(()),
        }
    }

    pub fn new(params: &Params, data: &TrainingData, team: &Team) -> Result<Setup> {
        let targets = &data.targets;
        let classes = targets.classes.as_ref().map(Classes::count);
        let objective = match (params.objective, classes) {
            (_, None) => Objective::SquaredError,
            (None | Some(Objective::Logistic), Some(2)) => Objective::Logistic,
            (Some(Objective::Logistic), Some(classes @ 3..)) => {
                return Err(Error::Data(format!(
                    "label column '{}' has {classes} classes, but binary:logistic takes two; use multi:softprob",
                    targets.label_name
                )));
            }
            _ => Objective::Softprob,
        };
        let log_priors = || -> Result<Vec<f32>> {
            let totals =
                exact_sums(targets, team, classes.unwrap_or(0), |label, weight| (label as usize, weight))?;
            let all: f64 = totals.iter().sum();
            Ok(totals.iter().map(|total| log((total / all).max(MIN_PRIOR) as f32)).collect())
        };
        let (loss, initial_scores) = match objective {
            Objective::SquaredError => {
                let mean = exact_sums(targets, team, 1, |label, weight| (0, label * weight))?[0]
                    / exact_sums(targets, team, 1, |_, weight| (0, weight))?[0];
                (Loss::Squared, vec![mean as f32])
            }
            Objective::Logistic => {
                let priors = log_priors()?;
                (Loss::Logistic, vec![priors[1] - priors[0]])
            }
            _ => (Loss::Softmax, log_priors()?),
        };
        let base_margins =
            initial_scores.iter().map(|&score| f64::from(score) + targets.label_offset).collect();
        let header = Header {
            missing: data.missing,
            ..Header::new(objective, data.features.clone(), targets.classes.clone(), base_margins)
        };
        Ok(Setup { header, loss, initial_scores })
    }
}

/// Sums `term(label, weight)` by its key over all workers, in fixed point so that order does not matter.
fn exact_sums(
    targets: &Targets,
    team: &Team,
    keys: usize,
    term: impl Fn(f64, f64) -> (usize, f64),
) -> Result<Vec<f64>> {
    let terms = || targets.rows().map(|(label, weight)| term(label.into(), weight.into()));
    // No product of two floats is below this without being zero.
    let largest = terms()
        .map(|(_, value)| value.abs())
        .fold(1e-100, |one, other| if other > one { other } else { one });
    let scale = power_of_two(62 - bits_of(team.reduce(largest, f64::max)?));
    let mut sums = vec![0i128; keys];
    terms().for_each(|(key, value)| sums[key] += i128::from((value * scale) as i64));
    Ok(team.reduce_each(sums, |sum, more| sum + more)?.into_iter().map(|sum| sum as f64 / scale).collect())
}
