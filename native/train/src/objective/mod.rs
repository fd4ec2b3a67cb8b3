//! Picks the objective for the labels, and says how each output's derivatives are found.

mod cox;
mod intercept;
mod queries;

use emberwood_data::{Budget, Buffer, Error, LabelRule, Phase, Result, Targets, Task, Team, TrainingData};
use emberwood_formula::{Loss, double};
use emberwood_model::{Classes, Header, Objective, ObjectiveSettings};

pub(crate) use self::cox::RiskSets;
use self::intercept::Intercepts;
pub use self::queries::QUERY_BYTES_PER_ROW;
pub(crate) use self::queries::Queries;
use crate::device::Extra;
use crate::params::{ClassWeight, Params};

pub struct Setup {
    pub header: Header,
    /// None if the host computes the derivatives.
    pub loss: Option<Loss>,
    pub outputs: Vec<Output>,
    /// See [`crate::Scales::hessian_factor`].
    pub hessian_factor: f64,
    /// What each class's rows are multiplied by. Empty if they are left as they are.
    class_weights: Vec<f64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Output {
    /// Its label column.
    pub label: usize,
    pub parameter: f32,
    pub extra: Extra,
    /// The header's base margin less the offset.
    pub initial_score: f32,
    pub label_offset: f64,
}

fn estimator(task: Task) -> &'static str {
    match task {
        Task::Regression => "regressor",
        Task::Classification => "classifier",
        Task::Ranking => "ranker",
    }
}

impl Setup {
    /// Refuses something that belongs to another task.
    pub fn check_task(what: &str, own: Task, task: Task, advice: &str) -> Result<()> {
        if own == task {
            return Ok(());
        }
        Err(Error::Parameter(format!("{what} belongs to the {}; use that, or {advice}", estimator(own))))
    }

    /// What labels the objective takes. It needs no data, so a fit with the wrong objective fails early.
    pub fn label_rule(params: &Params, task: Task) -> Result<LabelRule> {
        use Objective::*;
        let Some(objective) = params.objective else {
            return Ok(LabelRule { is_shiftable: task != Task::Ranking, ..LabelRule::ANY });
        };
        let own = match objective {
            Custom => task,
            _ if objective.is_classification() => Task::Classification,
            _ if objective.is_ranking() => Task::Ranking,
            _ => Task::Regression,
        };
        Setup::check_task(
            &format!("objective '{}'", objective.name()),
            own,
            task,
            "leave objective as auto",
        )?;
        let fixed = LabelRule { is_shiftable: false, ..LabelRule::ANY };
        Ok(match objective {
            SquaredError | AbsoluteError | PseudoHuber | Quantile => LabelRule::ANY,
            SquaredLogError => LabelRule { low: -0.999_999, ..fixed },
            Proportion => LabelRule { low: 0.0, high: 1.0, ..fixed },
            Poisson | Tweedie => LabelRule { low: 0.0, ..fixed },
            Gamma => LabelRule { low: 1e-30, ..fixed },
            Aft => LabelRule { high: f64::INFINITY, ..fixed },
            _ => fixed,
        })
    }

    /// With a starting model, its header stands, but for more categories.
    pub fn new(params: &Params, data: &TrainingData, start: Option<&Header>, team: &Team) -> Result<Setup> {
        let (targets, intercepts) = (&data.targets, Intercepts { targets: &data.targets, team });
        let objective = choose_objective(params, targets)?;
        let (loss, mut outputs, settings) = describe(objective, params, targets)?;
        let margins = targets.base_margins.len();
        if margins > 0 && margins != outputs.len() {
            return Err(Error::Data(format!(
                "each row has {margins} base margins, but the model has {} outputs; give one for each",
                outputs.len()
            )));
        }
        let class_totals =
            targets.classes.as_ref().map(|classes| intercepts.class_totals(classes.count())).transpose()?;
        let class_weights = class_weights(params, class_totals.as_deref())?;
        let scores = match class_totals {
            // Base margins stand in for the intercept, as in XGBoost.
            _ if margins > 0 || start.is_some() => vec![0.0; outputs.len()],
            Some(mut totals) => {
                totals.iter_mut().zip(&class_weights).for_each(|(total, weight)| *total *= weight);
                Intercepts::of_classes(&totals, outputs.len())
            }
            None => {
                outputs.iter().map(|output| intercepts.of_output(objective, output)).collect::<Result<_>>()?
            }
        };
        let base_margins =
            scores.iter().zip(&outputs).map(|(&score, output)| f64::from(score) + output.label_offset);
        let mut header = Header {
            missing: data.missing,
            settings,
            dictionaries: data.dictionaries.clone(),
            extra_parallel_trees: params.num_parallel_tree - 1,
            ..Header::new(objective, data.features.clone(), targets.classes.clone(), base_margins.collect())
        };
        if let Some(start) = start {
            let extends = |(feature, known): (&u32, &Vec<String>)| {
                header.dictionaries.get(feature).is_some_and(|texts| texts.starts_with(known))
            };
            if (&start.features, &start.classes, start.base_margins.len())
                != (&header.features, &header.classes, outputs.len())
                || !start.dictionaries.iter().all(extends)
            {
                return Err(Error::Data("the rows have other features, categories, classes or targets than the starting model; train a new one".to_owned()));
            }
            if start.needs_row_margins && margins == 0 {
                return Err(Error::Data(
                    "the starting model was trained with base margins, but these rows have none; set baseMarginCol"
                        .to_owned(),
                ));
            }
            header = Header { dictionaries: header.dictionaries, ..start.clone() };
        }
        header.needs_row_margins = margins > 0;
        // Scores come from the header, so that a fit that goes on from this model starts from the same ones.
        outputs
            .iter_mut()
            .zip(&header.base_margins)
            .for_each(|(output, base)| output.initial_score = (base - output.label_offset) as f32);
        // LightGBM's softmax hessian is K / (K - 1) times p (1 - p), where the formula has XGBoost's 2.
        let hessian_factor = match outputs.len() as f64 {
            classes @ 2.0.. if loss == Some(Loss::Softmax) && params.follows_lightgbm => {
                classes / (classes - 1.0) / 2.0
            }
            _ => 1.0,
        };
        Ok(Setup { header, loss, outputs, hessian_factor, class_weights })
    }

    /// The weights that a device takes, unless those are the rows' own.
    pub fn device_weights(&self, targets: &Targets, budget: &Budget) -> Result<Option<Buffer<f32>>> {
        if self.class_weights.is_empty() {
            return Ok(None);
        }
        let mut weights = budget.zeroed(targets.rows(), Phase::Sketch, "weights")?;
        weights.iter_mut().enumerate().for_each(|(row, weight)| *weight = self.weight_of(targets, row));
        Ok(Some(weights))
    }

    /// A row's own weight times its class's.
    pub fn weight_of(&self, targets: &Targets, row: usize) -> f32 {
        let of_class =
            self.class_weights.get(targets.labels[0][row] as usize).map_or(1.0, |&weight| weight as f32);
        targets.weights.as_ref().map_or(1.0, |weights| weights[row]) * of_class
    }

    /// The same for labels. AFT takes the logs of each time's bounds.
    pub fn device_labels(&self, targets: &Targets, budget: &Budget) -> Result<Option<Vec<Buffer<f32>>>> {
        if self.header.objective != Objective::Aft {
            return Ok(None);
        }
        let column = || budget.zeroed::<f32>(targets.rows(), Phase::Sketch, "labels");
        let (mut lower_logs, mut upper_logs) = (column()?, column()?);
        for (row, (lower_log, upper_log)) in lower_logs.iter_mut().zip(&mut *upper_logs).enumerate() {
            let [lower, upper] = time_bounds(targets, row);
            if !(lower >= 0.0 && lower.is_finite() && upper >= lower && upper > 0.0) {
                return Err(Error::Data(format!(
                    "label column '{}' gives a time from {lower:?} to {upper:?}; a survival time must be positive, \
                     and its lower bound at most its upper one",
                    targets.names.labels[0]
                )));
            }
            (*lower_log, *upper_log) = (double::log(lower) as f32, double::log(upper) as f32);
        }
        Ok(Some(vec![lower_logs, upper_logs]))
    }
}

/// A single label is a time, or the negative of a time that the event is known to come after.
pub(crate) fn time_bounds(targets: &Targets, row: usize) -> [f64; 2] {
    let first = f64::from(targets.labels[0][row]);
    match targets.labels.get(1) {
        Some(upper) => [first, upper[row].into()],
        None => [first.abs(), if first < 0.0 { f64::INFINITY } else { first }],
    }
}

fn choose_objective(params: &Params, targets: &Targets) -> Result<Objective> {
    Ok(match (params.objective, targets.classes.as_ref().map(Classes::count)) {
        (None, None) if targets.groups.is_some() => Objective::RankNdcg,
        (None, None) => Objective::SquaredError,
        (None | Some(Objective::Logistic), Some(2)) => Objective::Logistic,
        (Some(Objective::Logistic), Some(classes @ 3..)) => {
            return Err(Error::Data(format!(
                "label column '{}' has {classes} classes, but binary:logistic takes two; use multi:softprob",
                targets.names.labels[0]
            )));
        }
        (None | Some(Objective::Logistic), Some(_)) => Objective::Softprob,
        (Some(objective), _) => objective,
    })
}

fn describe(
    objective: Objective,
    params: &Params,
    targets: &Targets,
) -> Result<(Option<Loss>, Vec<Output>, ObjectiveSettings)> {
    use Objective::*;
    let (columns, classes) = (targets.labels.len(), targets.classes.as_ref().map(Classes::count));
    let most_columns = match objective {
        Aft => 2,
        Quantile | Cox => 1,
        _ if classes.is_some() || targets.groups.is_some() => 1,
        _ => usize::MAX,
    };
    if columns > most_columns {
        return Err(Error::Parameter(format!(
            "there are {columns} label columns, but objective '{}' takes {most_columns} here",
            objective.name()
        )));
    }
    let output = |label: usize, parameter: f64, extra| Output {
        label,
        parameter: parameter as f32,
        extra,
        initial_score: 0.0,
        label_offset: targets.label_offsets[label],
    };
    let each_column =
        |parameter: f64, extra| (0..columns).map(|label| output(label, parameter, extra)).collect();
    let (none, mut settings) = (Extra::Constant(0.0), ObjectiveSettings::default());
    let (loss, outputs) = match objective {
        SquaredError => (Some(Loss::Squared), each_column(0.0, none)),
        SquaredLogError => (Some(Loss::SquaredLog), each_column(0.0, none)),
        AbsoluteError => (Some(Loss::Absolute), each_column(0.0, Extra::ResidualScale)),
        PseudoHuber => {
            (Some(Loss::PseudoHuber), each_column(*settings.huber_slope.insert(params.huber_slope), none))
        }
        Quantile => {
            settings.quantiles = params.quantiles.clone();
            (
                Some(Loss::Quantile),
                params.quantiles.iter().map(|&share| output(0, share, Extra::ResidualScale)).collect(),
            )
        }
        Proportion | Logistic => (Some(Loss::Logistic), each_column(0.0, none)),
        Softprob => (
            Some(Loss::Softmax),
            (0..classes.unwrap_or(1)).map(|class| output(0, class as f64, Extra::Normaliser)).collect(),
        ),
        Poisson => (Some(Loss::Poisson), each_column(params.max_delta_step.unwrap_or(0.0), none)),
        Gamma => (Some(Loss::Gamma), each_column(0.0, none)),
        Tweedie => {
            (Some(Loss::Tweedie), each_column(*settings.tweedie_power.insert(params.tweedie_power), none))
        }
        Aft => {
            let loss = match settings.aft_distribution.insert(params.aft_distribution.clone()).as_str() {
                "logistic" => Loss::AftLogistic,
                "extreme" => Loss::AftExtreme,
                _ => Loss::AftNormal,
            };
            (Some(loss), vec![output(0, *settings.aft_scale.insert(params.aft_scale), Extra::Label(1))])
        }
        Custom if classes.is_some_and(|classes| classes != 2) => {
            (None, vec![output(0, 0.0, none); classes.unwrap_or(1)])
        }
        Cox | RankNdcg | RankMap | RankPairwise | Custom => (None, each_column(0.0, none)),
    };
    Ok((loss, outputs, settings))
}

fn class_weights(params: &Params, totals: Option<&[f64]>) -> Result<Vec<f64>> {
    let classes = totals.map_or(0, <[f64]>::len);
    let refuse = |name: &str, wanted: usize| {
        Err(Error::Parameter(format!(
            "parameter '{name}' is for {wanted} classes, but the labels have {classes}"
        )))
    };
    let mut weights = match (&params.class_weight, totals) {
        (ClassWeight::Listed(weights), _) if weights.is_empty() => vec![1.0; classes],
        (ClassWeight::Listed(weights), _) if weights.len() == classes => weights.clone(),
        (ClassWeight::Listed(weights), _) => return refuse("classWeight", weights.len()),
        (ClassWeight::Balanced, None) => return refuse("classWeight", 2),
        (ClassWeight::Balanced, Some(totals)) => {
            let even =
                totals.iter().sum::<f64>() / totals.iter().filter(|&&total| total > 0.0).count() as f64;
            totals.iter().map(|&total| if total > 0.0 { even / total } else { 1.0 }).collect()
        }
    };
    match weights.as_mut_slice() {
        [_, positive] => *positive *= params.scale_pos_weight,
        _ if params.scale_pos_weight != 1.0 => return refuse("scalePosWeight", 2),
        _ => {}
    }
    Ok(if weights.iter().all(|&weight| weight == 1.0) { Vec::new() } else { weights })
}
