//! Why a model cannot cross, in words meant for the user.

use emberwood_model::FormatError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(
        "this is not a model in XGBoost's JSON or UBJSON or in LightGBM's text format; \
         if it is in XGBoost's old binary format, save it as JSON with XGBoost 3.0 or earlier"
    )]
    Unrecognised,
    #[error("the model file is damaged: {0}; save it again from the library that made it")]
    Damaged(String),
    /// The model is sound, but would score differently on the other side.
    #[error("{0}")]
    Refused(String),
}

impl From<FormatError> for Error {
    fn from(error: FormatError) -> Error {
        Error::Damaged(match error {
            FormatError::Invalid(reason) => reason,
            other => other.to_string(),
        })
    }
}

macro_rules! damaged {
    ($($message:tt)*) => { $crate::Error::Damaged(format!($($message)*)) };
}

macro_rules! refused {
    ($($message:tt)*) => { $crate::Error::Refused(format!($($message)*)) };
}

pub(crate) use {damaged, refused};

/// Text from a file, made fit for one line of a message.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.chars().take(80).flat_map(char::escape_debug).collect::<String>())
}
