//! Which metrics there are, which models each suits, and how each is tallied and read.

use emberwood_model::{Header, Link, Objective};

use crate::exact::canonical;
use crate::lambda::{RankKind, RankSettings};
use crate::pointwise::{self, Block, squared};
use crate::ranking::{DEFAULT_TOP, RankMeasure, Ranking};
use crate::scored::Scored;
use crate::tally::Tally;
use crate::{aft, auc, cox, names};

const DEFAULT_TWEEDIE_POWER: f64 = 1.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Rmse,
    Mse,
    Rmsle,
    Mae,
    Mape,
    PseudoHuber,
    Quantile,
    LogLoss,
    Error {
        threshold: f64,
    },
    Auc,
    AucPr,
    ClassError,
    ClassLogLoss,
    Poisson,
    Gamma,
    GammaDeviance,
    /// With no power of its own, it takes the model's.
    Tweedie {
        power: Option<f64>,
    },
    Cox,
    Aft,
    IntervalAccuracy,
    Ranking(Ranking),
}

impl Kind {
    fn suits(self, header: &Header) -> bool {
        use Kind::*;
        let (objective, link) = (header.objective, header.link());
        let predicts_labels = link != Link::Softmax
            && !matches!(objective, Objective::Cox | Objective::Aft)
            && header.settings.quantiles.len() <= 1;
        let may_be_binary = link == Link::Logistic || link == Link::Identity && !objective.is_ranking();
        match self {
            Rmse
            | Mse
            | Rmsle
            | Mae
            | Mape
            | PseudoHuber
            | Poisson
            | Gamma
            | GammaDeviance
            | Tweedie { .. } => predicts_labels,
            Quantile => objective == Objective::Quantile,
            LogLoss => link == Link::Logistic,
            Error { .. } => may_be_binary,
            Auc | AucPr => may_be_binary || link == Link::Softmax,
            ClassError | ClassLogLoss => link == Link::Softmax,
            Cox => objective == Objective::Cox,
            Aft | IntervalAccuracy => objective == Objective::Aft,
            Ranking(_) => {
                objective.is_ranking() || objective == Objective::Custom && header.base_margins.len() == 1
            }
        }
    }
}

/// A measure of a model's quality, defined as in XGBoost.
#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    kind: Kind,
    name: String,
}

impl Metric {
    /// Reads a name such as `rmse`, `error@0.7` or `ndcg@10`.
    ///
    /// A ranking metric's cut-off is 32 unless given. A final `-` makes a query with nothing relevant
    /// score 0 rather than 1.
    pub fn parse(text: &str) -> Result<Metric, String> {
        names::parse(text).map(|(kind, name)| Metric { kind, name })
    }

    pub fn default_for(header: &Header) -> Metric {
        use Objective::*;
        let name = match header.objective {
            Logistic | Softprob | Custom if header.link() == Link::Softmax => "mlogloss",
            Logistic | Softprob | Custom if header.link() == Link::Logistic => "logloss",
            Logistic | Softprob | Custom | SquaredError | Proportion => "rmse",
            SquaredLogError => "rmsle",
            AbsoluteError => "mae",
            PseudoHuber => "mphe",
            Quantile => "quantile",
            Poisson => "poisson-nloglik",
            Gamma => "gamma-deviance",
            Tweedie => {
                let power = header.settings.tweedie_power.unwrap_or(DEFAULT_TWEEDIE_POWER);
                return Metric {
                    kind: Kind::Tweedie { power: Some(power) },
                    name: format!("tweedie-nloglik@{power}"),
                };
            }
            Cox => "cox-nloglik",
            Aft => "aft-nloglik",
            RankNdcg | RankPairwise => &format!("ndcg@{DEFAULT_TOP}"),
            RankMap => &format!("map@{DEFAULT_TOP}"),
        };
        Metric::parse(name).expect("default metrics have valid names")
    }

    /// Sets whether NDCG's gain is 2^label - 1, as by default, or the label. Other metrics stay as they are.
    pub fn with_exponential_gain(mut self, is_exponential: bool) -> Metric {
        if let Kind::Ranking(ranking) = &mut self.kind {
            ranking.exponential_gain = is_exponential;
        }
        self
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_higher_better(&self) -> bool {
        matches!(self.kind, Kind::Auc | Kind::AucPr | Kind::IntervalAccuracy | Kind::Ranking(_))
    }

    /// Whether it is the square root of a mean over the rows.
    pub fn is_root(&self) -> bool {
        matches!(self.kind, Kind::Rmse | Kind::Rmsle)
    }

    pub fn needs_queries(&self) -> bool {
        matches!(self.kind, Kind::Ranking(_))
    }

    /// Refuses a metric that means nothing for this model.
    pub fn check(&self, header: &Header) -> Result<(), String> {
        if self.kind.suits(header) {
            return Ok(());
        }
        let (objective, suitable) = (header.objective.name(), names::list(|kind| kind.suits(header)));
        Err(format!("the metric '{}' does not suit this {objective} model; use one of {suitable}", self.name))
    }

    /// The error says what a label must be for this metric, beyond what the objective demands.
    pub fn check_label(&self, header: &Header, label: f64) -> Result<(), &'static str> {
        let (is_valid, rule) = match self.kind {
            Kind::Rmsle => (label > -1.0, "above -1"),
            Kind::Mape => (label != 0.0, "other than 0"),
            Kind::Poisson | Kind::Gamma | Kind::GammaDeviance | Kind::Tweedie { .. } => {
                (label >= 0.0, "0 or more")
            }
            Kind::LogLoss | Kind::Error { .. } | Kind::Auc | Kind::AucPr
                if header.link() != Link::Softmax =>
            {
                ((0.0..=1.0).contains(&label), "from 0 to 1")
            }
            Kind::Ranking(Ranking { measure: RankMeasure::Ndcg, exponential_gain, .. }) => {
                return RankKind::Ndcg
                    .check_label(RankSettings { exponential_gain, ..RankSettings::default() }, label);
            }
            _ => return Ok(()),
        };
        if is_valid { Ok(()) } else { Err(rule) }
    }

    /// Sums up a block of rows. The metric has passed [`Metric::check`].
    pub fn tally(&self, header: &Header, scored: &Scored) -> Tally {
        let (outputs, settings) = (header.base_margins.len(), &header.settings);
        let block =
            Block { scored: *scored, link: header.link(), outputs, rows: scored.margins.len() / outputs };
        if block.rows == 0 {
            return Tally::default();
        }
        match self.kind {
            Kind::Rmse | Kind::Mse => block.by_prediction(|prediction, label| squared(prediction - label)),
            Kind::Rmsle => block.by_prediction(pointwise::squared_log),
            Kind::Mae => block.by_prediction(|prediction, label| (prediction - label).abs()),
            Kind::Mape => block.by_prediction(|prediction, label| ((prediction - label) / label).abs()),
            Kind::PseudoHuber => {
                let slope = settings.huber_slope.unwrap_or(1.0);
                block.by_prediction(|prediction, label| pointwise::pseudo_huber(prediction - label, slope))
            }
            Kind::Quantile => block.pinball(&settings.quantiles),
            Kind::LogLoss => block.log_loss(),
            Kind::Error { threshold } => block
                .by_prediction(|prediction, label| if prediction > threshold { 1.0 - label } else { label }),
            Kind::Auc | Kind::AucPr => auc::tally(&block, &header.base_margins),
            Kind::ClassError => block.class_error(),
            Kind::ClassLogLoss => block.class_log_loss(),
            Kind::Poisson => block.by_log_prediction(pointwise::poisson),
            Kind::Gamma => block.by_log_prediction(pointwise::gamma),
            Kind::GammaDeviance => block.by_prediction(pointwise::gamma_deviance),
            Kind::Tweedie { power } => {
                let power = power.or(settings.tweedie_power).unwrap_or(DEFAULT_TWEEDIE_POWER);
                block.by_log_prediction(|log_prediction, label| {
                    pointwise::tweedie(log_prediction, label, power)
                })
            }
            Kind::Cox => cox::tally(&block),
            Kind::Aft => aft::log_loss(&block, settings),
            Kind::IntervalAccuracy => aft::accuracy(&block),
            Kind::Ranking(ranking) => ranking.tally(&block),
        }
    }

    /// The metric over all rows of a tally. It is NaN if they have no weight, if AUC sees only one class,
    /// or if Cox sees no event.
    pub fn value(&self, tally: &Tally) -> f64 {
        canonical(match self.kind {
            Kind::Rmse | Kind::Rmsle => tally.mean().sqrt(),
            Kind::Auc => auc::roc(tally),
            Kind::AucPr => auc::precision_recall(tally),
            Kind::Cox => cox::log_loss(tally),
            _ => tally.mean(),
        })
    }
}
