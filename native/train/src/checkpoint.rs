//! The trees so far, and what they were grown from.

use emberwood_data::{Error, Result};
use emberwood_model::{Envelope, Header, Model};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::params::Params;

const CHECKPOINT: Envelope = Envelope { noun: "checkpoint", magic: "EMBRCKPT", version: 1 };

/// A checkpoint to go on from. The two differ in what happens if it belongs to another fit.
#[derive(Clone, Debug)]
pub enum Resume {
    /// From an earlier attempt at this fit, whose input may not repeat itself. Training starts again.
    Recovery(Vec<u8>),
    /// From the user. It is refused.
    Saved(Vec<u8>),
}

/// It is stored as it stands, so its serialised names are part of the file format.
#[derive(Serialize, Deserialize)]
struct Document {
    fingerprint: u64,
    parameters: Vec<(String, String)>,
    model: ByteBuf,
}

pub(crate) fn encode(model: &Model, fingerprint: u64, params: &Params) -> Vec<u8> {
    CHECKPOINT.seal(&Document { fingerprint, parameters: params.identity(), model: model.to_bytes().into() })
}

impl Resume {
    /// The rounds that a fit with this header, data and parameters can take over.
    pub(crate) fn model(&self, header: &Header, fingerprint: u64, params: &Params) -> Result<Option<Model>> {
        let (Resume::Recovery(bytes) | Resume::Saved(bytes)) = self;
        let document: Document =
            CHECKPOINT.open(bytes).map_err(|error| Error::Model(CHECKPOINT.explain(&error)))?;
        let (model, now, then) =
            (Model::from_bytes(&document.model)?, params.identity(), document.parameters);
        let advice = "remove it, or choose another checkpoint path";
        if let Some((name, _)) =
            now.iter().chain(&then).find(|pair| !(now.contains(pair) && then.contains(pair)))
        {
            return Err(Error::Parameter(format!(
                "the checkpoint was made with another value of {name}; restore that, {advice}"
            )));
        }
        if document.fingerprint != fingerprint || model.header() != header {
            if let Resume::Saved(_) = self {
                return Err(Error::Data(format!(
                    "the checkpoint was made from other rows, columns or another starting model; {advice}"
                )));
            }
            log::warn!(
                "the input gave other rows when it was computed again, so training starts again from round 0"
            );
            return Ok(None);
        }
        Ok(Some(model))
    }
}
