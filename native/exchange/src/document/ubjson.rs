//! Universal Binary JSON. It is written in the one form that XGBoost reads: 64-bit lengths and counted lists.

use std::collections::BTreeMap;

use super::cursor::Cursor;
use super::{Value, Width};
use crate::error::Result;

impl Width {
    fn of(marker: u8) -> Option<Width> {
        [Width::I8, Width::U8, Width::I16, Width::I32, Width::I64]
            .into_iter()
            .find(|width| width.marker() == marker)
    }

    fn marker(self) -> u8 {
        match self {
            Width::I8 => b'i',
            Width::U8 => b'U',
            Width::I16 => b'I',
            Width::I32 => b'l',
            Width::I64 => b'L',
        }
    }

    fn bytes(self) -> usize {
        match self {
            Width::I8 | Width::U8 => 1,
            Width::I16 => 2,
            Width::I32 => 4,
            Width::I64 => 8,
        }
    }

    fn decode(self, bytes: &[u8]) -> i64 {
        let sign = if self != Width::U8 && bytes[0] >= 0x80 { -1 } else { 0 };
        bytes.iter().fold(sign, |integer, &byte| integer << 8 | i64::from(byte))
    }
}

pub fn read(bytes: &[u8]) -> Result<Value> {
    Cursor::read_all(bytes, value)
}

fn value(cursor: &mut Cursor) -> Result<Value> {
    Ok(match cursor.byte()? {
        b'{' => cursor.nested(map)?,
        b'[' => cursor.nested(list)?,
        b'S' => Value::Text(text(cursor)?),
        b'Z' => Value::Null,
        b'F' => Value::Integer(0),
        b'T' => Value::Integer(1),
        marker @ (b'd' | b'D') => Value::Float(floats(cursor, marker, 1)?[0]),
        marker => Value::Integer(integer(cursor, marker)?),
    })
}

fn width(cursor: &Cursor, marker: u8) -> Result<Width> {
    Width::of(marker).ok_or_else(|| cursor.error("a type is unknown"))
}

fn integer(cursor: &mut Cursor, marker: u8) -> Result<i64> {
    let width = width(cursor, marker)?;
    Ok(width.decode(cursor.take(width.bytes())?))
}

fn floats(cursor: &mut Cursor, marker: u8, count: usize) -> Result<Vec<f32>> {
    Ok(if marker == b'd' {
        cursor.take(4 * count)?.as_chunks().0.iter().map(|&bytes| f32::from_be_bytes(bytes)).collect()
    } else {
        cursor.take(8 * count)?.as_chunks().0.iter().map(|&bytes| f64::from_be_bytes(bytes) as f32).collect()
    })
}

/// Every item takes a byte at least, so a true length is no more than what is left.
fn length(cursor: &mut Cursor) -> Result<usize> {
    let marker = cursor.byte()?;
    let length = usize::try_from(integer(cursor, marker)?).ok().filter(|&length| length <= cursor.rest.len());
    length.ok_or_else(|| cursor.error("a length reaches past the end"))
}

fn text(cursor: &mut Cursor) -> Result<String> {
    let length = length(cursor)?;
    let bytes = cursor.take(length)?;
    cursor.utf8(bytes.to_vec())
}

/// A container either says how many items it has, or ends with `close`.
fn items<T>(cursor: &mut Cursor, close: u8, item: fn(&mut Cursor) -> Result<T>) -> Result<Vec<T>> {
    let count = cursor.eat(b'#').then(|| length(cursor)).transpose()?;
    let mut items = Vec::new();
    while count.map_or_else(|| !cursor.eat(close), |count| items.len() < count) {
        items.push(item(cursor)?);
    }
    Ok(items)
}

fn map(cursor: &mut Cursor) -> Result<Value> {
    let entries = items(cursor, b'}', |cursor| Ok((text(cursor)?, value(cursor)?)))?;
    Ok(Value::Map(BTreeMap::from_iter(entries)))
}

fn list(cursor: &mut Cursor) -> Result<Value> {
    if !cursor.eat(b'$') {
        return items(cursor, b']', value).map(Value::list);
    }
    let marker = cursor.byte()?;
    if !cursor.eat(b'#') {
        return Err(cursor.error("a typed list has no length"));
    }
    let count = length(cursor)?;
    if matches!(marker, b'd' | b'D') {
        return floats(cursor, marker, count).map(Value::Floats);
    }
    let width = width(cursor, marker)?;
    let items = cursor.take(count * width.bytes())?.chunks_exact(width.bytes());
    Ok(Value::integers(width, items.map(|bytes| width.decode(bytes))))
}

pub fn write(value: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    append(value, &mut out);
    out
}

fn append_counted(prefix: &[u8], count: usize, out: &mut Vec<u8>) {
    out.extend(prefix);
    append(&Value::Integer(count as i64), out);
}

fn append(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.push(b'Z'),
        Value::Integer(integer) => out.extend([b'L'].into_iter().chain(integer.to_be_bytes())),
        Value::Float(float) => out.extend([b'd'].into_iter().chain(float.to_be_bytes())),
        Value::Text(text) => {
            append_counted(b"S", text.len(), out);
            out.extend(text.bytes());
        }
        Value::Integers(width, integers) => {
            append_counted(&[b'[', b'$', width.marker(), b'#'], integers.len(), out);
            integers.iter().for_each(|integer| out.extend(&integer.to_be_bytes()[8 - width.bytes()..]));
        }
        Value::Floats(floats) => {
            append_counted(b"[$d#", floats.len(), out);
            out.extend(floats.iter().flat_map(|float| float.to_be_bytes()));
        }
        Value::List(items) => {
            append_counted(b"[#", items.len(), out);
            items.iter().for_each(|item| append(item, out));
        }
        Value::Map(entries) => {
            out.push(b'{');
            for (key, value) in entries {
                append_counted(b"", key.len(), out);
                out.extend(key.bytes());
                append(value, out);
            }
            out.push(b'}');
        }
    }
}
