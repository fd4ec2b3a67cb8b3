//! Bit patterns of number types that the caller lacks, held in bytes, shorts or a binary column.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int8Type, Int16Type, UInt8Type, UInt16Type};
use arrow_schema::{DataType, Field};

use crate::error::{Error, Result};
use crate::raw::{Encoding, Piece};

/// The key in a feature column's metadata that names its encoding.
pub const ENCODING_KEY: &str = "emberwood.encoding";

const ENCODINGS: [(&str, Encoding); 8] = [
    ("f16", Encoding::F16),
    ("bf16", Encoding::Bf16),
    ("e4m3", Encoding::E4M3),
    ("e5m2", Encoding::E5M2),
    ("i8", Encoding::I8),
    ("u8", Encoding::U8),
    ("i16", Encoding::I16),
    ("f32", Encoding::F32),
];

/// Little-endian values, which need not be aligned.
#[derive(Clone, Copy)]
pub struct Packed<'a>(Piece<'a>);

impl<'a> Packed<'a> {
    /// `values` is the column itself or its lists' elements. None if `field` names no encoding.
    pub fn new(field: &Field, values: &'a dyn Array) -> Result<Option<Self>> {
        let Some(wanted) = field.metadata().get(ENCODING_KEY) else { return Ok(None) };
        let refuse = |problem: String| Error::Data(format!("feature column '{}' {problem}", field.name()));
        let &(_, encoding) = ENCODINGS.iter().find(|(name, _)| name == wanted).ok_or_else(|| {
            let known = ENCODINGS.map(|(name, _)| name).join(", ");
            refuse(format!("has the unknown encoding '{wanted}'; use one of {known}"))
        })?;
        let bytes: &[u8] = match (values.data_type(), encoding.bytes()) {
            (DataType::Int8, 1) => bytemuck::cast_slice(values.as_primitive::<Int8Type>().values()),
            (DataType::UInt8, 1) => values.as_primitive::<UInt8Type>().values(),
            (DataType::Int16, 2) => bytemuck::cast_slice(values.as_primitive::<Int16Type>().values()),
            (DataType::UInt16, 2) => bytemuck::cast_slice(values.as_primitive::<UInt16Type>().values()),
            (DataType::Binary, width) if *field.data_type() == DataType::Binary => {
                let binary = values.as_binary::<i32>();
                let mut sizes = binary.offsets().lengths();
                if let Some(size) = sizes.find(|size| !size.is_multiple_of(width)) {
                    return Err(refuse(format!(
                        "has a row of {size} bytes, but each {wanted} value takes {width}; check its encoding"
                    )));
                }
                &binary.value_data()[binary.value_offsets()[0] as usize..]
            }
            (other, width) => {
                return Err(refuse(format!(
                    "holds {other}, but {wanted} values come in {}-bit integers or in one binary column",
                    8 * width
                )));
            }
        };
        Ok(Some(Packed(Piece { encoding, bytes })))
    }

    pub fn encoding(self) -> Encoding {
        self.0.encoding
    }

    /// Fills `values` from element `first` on.
    pub fn read(self, first: usize, values: &mut [f64]) {
        let piece = self.0.slice(first..first + values.len());
        if piece.bytes.as_ptr().addr().is_multiple_of(piece.encoding.bytes()) {
            piece.read(0, values);
        } else {
            let aligned: Vec<u64> = bytemuck::pod_collect_to_vec(piece.bytes);
            Piece { bytes: bytemuck::cast_slice(&aligned), ..piece }.read(0, values);
        }
    }
}
