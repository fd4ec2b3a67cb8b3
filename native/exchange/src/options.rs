//! What a model file cannot say for itself. Messages name these options in camel case.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Json,
    Ubjson,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ExportOptions {
    pub encoding: Encoding,
    /// The `missing` that XGBoost will be given when it scores. A model with a marker needs the same here.
    pub missing: Option<f64>,
    /// Promises that every value to be scored is a 32-bit float, for which any threshold can be exported.
    pub float_inputs: bool,
}

/// The rounds to keep of a model that went on past its best one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounds {
    Best,
    All,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ImportOptions {
    /// Must be set if the choice matters.
    pub rounds: Option<Rounds>,
    /// A value that counts as missing, besides null and NaN.
    pub missing: Option<f64>,
    /// Whether an entry that a sparse vector leaves out is missing. By default it is as its maker has it.
    pub absent_is_missing: Option<bool>,
    /// Ignores the file's dictionaries, so that categorical features take the maker's codes.
    pub category_codes: bool,
}
