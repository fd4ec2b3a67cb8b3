//! The objective block, and the base score, which is stored as a prediction rather than a margin.

use emberwood_model::{Features, Header, Link, Objective, ObjectiveSettings};

use crate::assemble::numbered_classes;
use crate::document::{Field, Value};
use crate::error::{Result, damaged, quoted, refused};

/// XGBoost keeps a base probability this far from 0 and 1.
const LEAST_PROBABILITY: f32 = 1e-6;

/// The margin that XGBoost starts from, in its own float arithmetic. Softmax scores are margins already.
pub fn base_margin(link: Link, score: f32) -> f64 {
    f64::from(match link {
        Link::Logistic => 0.0 - (1.0 / score.clamp(LEAST_PROBABILITY, 1.0 - LEAST_PROBABILITY) - 1.0).ln(),
        Link::Exponential => score.ln(),
        Link::Identity | Link::Sorted | Link::Softmax => score,
    })
}

pub fn base_score(link: Link, margin: f64) -> f32 {
    (match link {
        Link::Logistic => 1.0 / (1.0 + (-margin).exp()),
        Link::Exponential => margin.exp(),
        Link::Identity | Link::Sorted | Link::Softmax => margin,
    }) as f32
}

pub fn write(header: &Header) -> Value {
    use Objective::*;
    let objective = match (header.objective, header.link()) {
        (Custom, Link::Logistic) => Logistic,
        (Custom, Link::Softmax) => Softprob,
        (Custom, _) => SquaredError,
        (objective, _) => objective,
    };
    let settings = &header.settings;
    let number = |setting: Option<f64>, default: f64| Value::text(setting.unwrap_or(default) as f32);
    let block = match objective {
        SquaredError | SquaredLogError | Proportion | Logistic | Gamma => {
            Some(("reg_loss_param", vec![("scale_pos_weight", Value::text(1))]))
        }
        PseudoHuber => Some(("pseudo_huber_param", vec![("huber_slope", number(settings.huber_slope, 1.0))])),
        Quantile => {
            let quantiles =
                Value::Floats(settings.quantiles.iter().map(|&quantile| quantile as f32).collect());
            Some(("quantile_loss_param", vec![("quantile_alpha", Value::text(quantiles))]))
        }
        Softprob => {
            Some(("softmax_multiclass_param", vec![("num_class", Value::text(header.base_margins.len()))]))
        }
        Poisson => Some(("poisson_regression_param", vec![("max_delta_step", Value::text(0.7))])),
        Tweedie => Some((
            "tweedie_regression_param",
            vec![("tweedie_variance_power", number(settings.tweedie_power, 1.5))],
        )),
        Aft => Some((
            "aft_loss_param",
            vec![
                (
                    "aft_loss_distribution",
                    Value::text(settings.aft_distribution.as_deref().unwrap_or("normal")),
                ),
                ("aft_loss_distribution_scale", number(settings.aft_scale, 1.0)),
            ],
        )),
        RankNdcg | RankMap | RankPairwise => {
            Some(("lambdarank_param", vec![("lambdarank_pair_method", Value::text("topk"))]))
        }
        AbsoluteError | Cox | Custom => None,
    };
    let block = block.map(|(key, entries)| (key, Value::map(entries)));
    Value::map([("name", Value::text(objective.name()))].into_iter().chain(block))
}

/// `scores` has one for each output.
pub fn read(block: Field, features: Features, scores: &[f32]) -> Result<Header> {
    let objective = match (block.get("name")?.text()?, scores.len()) {
        ("reg:linear", _) => Objective::SquaredError,
        ("multi:softmax", _) => Objective::Softprob,
        ("binary:logistic", 2..) => Objective::Proportion,
        // These predict their margins, which is all that a custom objective says.
        ("binary:logitraw", _) | ("reg:expectileerror", 1) => Objective::Custom,
        (name, _) => *Objective::ALL.iter().find(|objective| objective.name() == name).ok_or_else(|| {
            refused!(
                "XGBoost's objective {} cannot be imported: no objective here predicts as it does",
                quoted(name)
            )
        })?,
    };
    let classes = if objective.is_classification() { numbered_classes(scores.len().max(2)) } else { None };
    let mut header = Header::new(objective, features, classes, Vec::new());
    header.base_margins = scores.iter().map(|&score| base_margin(header.link(), score)).collect();
    header.settings = read_settings(block)?;
    Ok(header)
}

fn read_settings(block: Field) -> Result<ObjectiveSettings> {
    let find = |group, key| block.find(group).and_then(|group| group.find(key));
    // The shortest digits of a float give back the 0.1 that the user wrote, rather than 0.100000001.
    let widen =
        |float: f32| float.to_string().parse::<f64>().map_err(|_| damaged!("a setting is not a number"));
    let number = |group, key| find(group, key).map(|field| widen(field.parse()?)).transpose();
    let quantiles = find("quantile_loss_param", "quantile_alpha").map(Field::parse_list).transpose()?;
    let distribution = find("aft_loss_param", "aft_loss_distribution").map(Field::text).transpose()?;
    let quantiles: Vec<f64> = quantiles.into_iter().flatten().map(widen).collect::<Result<_>>()?;
    if !quantiles.is_sorted() {
        return Err(refused!("the model's quantiles do not ascend; train it with quantile_alpha in order"));
    }
    Ok(ObjectiveSettings {
        quantiles,
        huber_slope: number("pseudo_huber_param", "huber_slope")?,
        tweedie_power: number("tweedie_regression_param", "tweedie_variance_power")?,
        aft_distribution: distribution.map(str::to_owned),
        aft_scale: number("aft_loss_param", "aft_loss_distribution_scale")?,
    })
}
