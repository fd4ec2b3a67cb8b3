//! A trained model.

use emberwood_formula::exp;

use crate::envelope::FormatError;
use crate::format;
use crate::header::Header;
use crate::history::History;
use crate::objective::Link;
use crate::tree::Tree;

#[derive(Clone, Debug)]
pub struct Model {
    header: Header,
    trees: Vec<Tree>,
    history: History,
}

impl Model {
    /// Checks the parts against each other. Prediction relies on these checks to stay in bounds.
    pub fn new(header: Header, trees: Vec<Tree>) -> Result<Model, FormatError> {
        let (features, outputs) = (header.features.count(), header.base_margins.len());
        header
            .check()
            .and_then(|()| trees.iter().try_for_each(|tree| tree.check(features, outputs)))
            .map_err(|reason| FormatError::Invalid(reason.to_owned()))?;
        Ok(Model { header, trees, history: History::default() })
    }

    pub fn with_history(self, history: History) -> Model {
        Model { history, ..self }
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Model, FormatError> {
        format::decode(bytes)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        format::encode(self)
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// In training order: round by round, and output by output within a round.
    pub fn trees(&self) -> &[Tree] {
        &self.trees
    }

    /// The number of margins in each row's prediction.
    pub fn outputs(&self) -> usize {
        self.header.base_margins.len()
    }

    /// Turns row-major margins into predictions, such as probabilities.
    pub fn responses(&self, margins: &mut [f64]) {
        let power = |margin: f64| f64::from(exp(margin as f32));
        match self.header.link() {
            Link::Identity => {}
            Link::Sorted => {
                margins.chunks_exact_mut(self.outputs()).for_each(|row| row.sort_by(f64::total_cmp))
            }
            Link::Exponential => margins.iter_mut().for_each(|margin| *margin = power(*margin)),
            Link::Logistic => margins.iter_mut().for_each(|margin| *margin = 1.0 / (1.0 + power(-*margin))),
            Link::Softmax => {
                for row in margins.chunks_exact_mut(self.outputs()) {
                    let largest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                    row.iter_mut().for_each(|margin| *margin = power(*margin - largest));
                    let sum: f64 = row.iter().sum();
                    row.iter_mut().for_each(|share| *share /= sum);
                }
            }
        }
    }
}
