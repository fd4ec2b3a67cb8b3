//! A column that holds all of a row's features: an array, packed bytes, or a Spark ML vector.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::{Array, Int32Array, ListArray};
use arrow_schema::{DataType, Field};

use super::numbers::Numbers;
use super::packed::Packed;
use crate::error::{Error, Result};

const SPARSE_VECTOR: i8 = 0;

pub struct Lists<'a> {
    pub name: &'a str,
    column: &'a dyn Array,
    spans: Spans<'a>,
    pub values: Numbers<'a>,
    vector: Option<VectorParts<'a>>,
}

enum Spans<'a> {
    Offsets(&'a [i32]),
    LargeOffsets(&'a [i64]),
    Fixed(usize),
    /// Offsets in bytes, and the bytes in a value.
    Bytes(&'a [i32], usize),
}

struct VectorParts<'a> {
    types: &'a [i8],
    sizes: &'a [i32],
    index_lists: &'a ListArray,
    indices: &'a Int32Array,
}

pub enum Row<'a> {
    Null,
    Dense(&'a [f64]),
    Sparse { indices: &'a [i32], values: &'a [f64] },
}

impl<'a> VectorParts<'a> {
    /// Gives the lists of values too. None if the column is not a vector.
    fn new(column: &'a dyn Array) -> Option<(&'a dyn Array, Self)> {
        let fields = column.as_struct_opt()?;
        let index_lists = fields.column_by_name("indices")?.as_list_opt()?;
        let parts = VectorParts {
            types: fields.column_by_name("type")?.as_primitive_opt::<Int8Type>()?.values(),
            sizes: fields.column_by_name("size")?.as_primitive_opt::<Int32Type>()?.values(),
            index_lists,
            indices: index_lists.values().as_primitive_opt()?,
        };
        Some((fields.column_by_name("values")?.as_ref(), parts))
    }
}

impl<'a> Lists<'a> {
    /// None if the column is neither an array of numbers, packed bytes nor a vector.
    pub fn new(field: &'a Field, column: &'a dyn Array) -> Result<Option<Self>> {
        let (list, vector) = VectorParts::new(column).unzip();
        let list = list.unwrap_or(column);
        let (spans, values): (_, &dyn Array) = match list.data_type() {
            DataType::List(_) => {
                (Spans::Offsets(list.as_list().value_offsets()), list.as_list::<i32>().values())
            }
            DataType::LargeList(_) => {
                (Spans::LargeOffsets(list.as_list().value_offsets()), list.as_list::<i64>().values())
            }
            DataType::FixedSizeList(_, size) => {
                (Spans::Fixed(*size as usize), list.as_fixed_size_list().values())
            }
            DataType::Binary => {
                let Some(packed) = Packed::new(field, list)? else { return Ok(None) };
                (Spans::Bytes(list.as_binary::<i32>().value_offsets(), packed.encoding().bytes()), list)
            }
            _ => return Ok(None),
        };
        let values = Numbers::of_feature(field, values)?;
        Ok(values.map(|values| Lists { name: field.name(), column, spans, values, vector }))
    }

    /// The size of the first row that is not null.
    pub fn first_size(&self) -> Option<usize> {
        (0..self.column.len()).find(|&row| self.column.is_valid(row)).map(|row| self.size(row))
    }

    /// The share of their values that the rows store. None unless they are vectors, and some are not null.
    pub fn stored_share(&self, width: usize) -> Option<f64> {
        let rows = self.column.len() - self.column.null_count();
        self.vector.as_ref().filter(|_| rows > 0)?;
        let stored = self.span(self.column.len() - 1).end - self.span(0).start;
        Some(stored as f64 / (rows as f64 * width as f64))
    }

    fn span(&self, row: usize) -> Range<usize> {
        match self.spans {
            Spans::Offsets(offsets) => offsets[row] as usize..offsets[row + 1] as usize,
            Spans::LargeOffsets(offsets) => offsets[row] as usize..offsets[row + 1] as usize,
            Spans::Fixed(size) => row * size..(row + 1) * size,
            Spans::Bytes(offsets, width) => {
                let element = |row: usize| (offsets[row] - offsets[0]) as usize / width;
                element(row)..element(row + 1)
            }
        }
    }

    fn sparse_parts(&self, row: usize) -> Option<&VectorParts<'a>> {
        self.vector.as_ref().filter(|parts| parts.types[row] == SPARSE_VECTOR)
    }

    fn size(&self, row: usize) -> usize {
        self.sparse_parts(row).map_or_else(|| self.span(row).len(), |parts| parts.sizes[row].max(0) as usize)
    }

    /// Reads a row, which must have `width` features, through `scratch`.
    pub fn row<'s>(&'s self, row: usize, width: usize, scratch: &'s mut Vec<f64>) -> Result<Row<'s>> {
        if self.column.is_null(row) {
            return Ok(Row::Null);
        }
        let (name, size, span) = (self.name, self.size(row), self.span(row));
        if size != width {
            return Err(Error::Data(format!(
                "column '{name}' has a row of {size} values where {width} are expected; \
                 every row needs the same features, in training and in scoring"
            )));
        }
        scratch.resize(span.len(), 0.0);
        self.values.read(span.start, scratch);
        let Some(parts) = self.sparse_parts(row) else { return Ok(Row::Dense(scratch)) };

        let offsets = parts.index_lists.value_offsets();
        let indices = &parts.indices.values()[offsets[row] as usize..offsets[row + 1] as usize];
        let in_range = |index: &i32| usize::try_from(*index).is_ok_and(|index| index < width);
        if indices.len() != scratch.len()
            || !indices.is_sorted_by(|a, b| a < b)
            || !indices.iter().all(in_range)
        {
            return Err(Error::Data(format!(
                "column '{name}' has a malformed sparse vector: it needs one index for each value, \
                 ascending and below {width}"
            )));
        }
        Ok(Row::Sparse { indices, values: scratch })
    }
}
