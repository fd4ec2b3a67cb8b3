//! Text columns, and their replacement by columns of codes.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Float64Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema};

/// Marks a column of codes that stand for texts.
pub(super) const CODED_TEXT_KEY: &str = "emberwood.codedText";

type Texts<'a> = Box<dyn Iterator<Item = Option<&'a str>> + 'a>;

/// None unless the array holds text, plainly or through a dictionary.
pub(crate) fn texts(array: &dyn Array) -> Option<Texts<'_>> {
    Some(match array.data_type() {
        DataType::Utf8 => Box::new(array.as_string::<i32>().iter()),
        DataType::LargeUtf8 => Box::new(array.as_string::<i64>().iter()),
        DataType::Utf8View => Box::new(array.as_string_view().iter()),
        DataType::Dictionary(..) => {
            let (array, values) =
                (array.as_any_dictionary(), texts(array.as_any_dictionary().values())?.collect::<Vec<_>>());
            let keys = if values.is_empty() { vec![0; array.len()] } else { array.normalized_keys() };
            Box::new(
                keys.into_iter()
                    .enumerate()
                    .map(move |(row, key)| array.is_valid(row).then(|| values[key]).flatten()),
            )
        }
        _ => return None,
    })
}

/// Replaces each text among the `features` columns by `code(feature, text)`.
pub(crate) fn code_texts(
    batch: &RecordBatch,
    features: &[usize],
    mut code: impl FnMut(u32, &str) -> f64,
) -> RecordBatch {
    let (mut fields, mut columns) = (None, None);
    for (&index, feature) in features.iter().zip(0..) {
        let Some(texts) = texts(batch.column(index)) else { continue };
        let codes = Float64Array::from_iter_values(
            texts.map(|text| text.map_or(f64::NAN, |text| code(feature, text))),
        );
        let field = Field::new(batch.schema_ref().field(index).name(), DataType::Float64, false);
        fields.get_or_insert_with(|| batch.schema_ref().fields().to_vec())[index] =
            Arc::new(field.with_metadata(HashMap::from([(CODED_TEXT_KEY.to_owned(), String::new())])));
        columns.get_or_insert_with(|| batch.columns().to_vec())[index] = Arc::new(codes) as ArrayRef;
    }
    let Some((fields, columns)) = fields.zip(columns) else { return batch.clone() };
    RecordBatch::try_new(Arc::new(Schema::new(fields)), columns)
        .expect("each column has its length and its field")
}
