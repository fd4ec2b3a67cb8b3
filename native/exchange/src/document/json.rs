//! JSON as XGBoost has it: with NaN and Infinity, 32-bit floats, and `\u` as two plain characters.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter, Write};

use super::Value;
use super::cursor::Cursor;
use crate::error::Result;

pub fn read(bytes: &[u8]) -> Result<Value> {
    Cursor::read_all(bytes, value)
}

fn eat(cursor: &mut Cursor, byte: u8) -> bool {
    cursor.rest = cursor.rest.trim_ascii_start();
    cursor.eat(byte)
}

fn expect(cursor: &mut Cursor, byte: u8) -> Result<()> {
    if eat(cursor, byte) { Ok(()) } else { Err(cursor.error(&format!("'{}' is missing", byte as char))) }
}

fn value(cursor: &mut Cursor) -> Result<Value> {
    if eat(cursor, b'{') {
        cursor.nested(map)
    } else if cursor.eat(b'[') {
        cursor.nested(list)
    } else if cursor.eat(b'"') {
        text(cursor).map(Value::Text)
    } else {
        word(cursor)
    }
}

fn map(cursor: &mut Cursor) -> Result<Value> {
    let mut entries = BTreeMap::new();
    while !eat(cursor, b'}') {
        if !entries.is_empty() {
            expect(cursor, b',')?;
        }
        expect(cursor, b'"')?;
        let key = text(cursor)?;
        expect(cursor, b':')?;
        entries.insert(key, value(cursor)?);
    }
    Ok(Value::Map(entries))
}

fn list(cursor: &mut Cursor) -> Result<Value> {
    let mut items = Vec::new();
    while !eat(cursor, b']') {
        if !items.is_empty() {
            expect(cursor, b',')?;
        }
        items.push(value(cursor)?);
    }
    Ok(Value::list(items))
}

fn text(cursor: &mut Cursor) -> Result<String> {
    let mut bytes = Vec::new();
    loop {
        match cursor.byte()? {
            b'"' => return cursor.utf8(bytes),
            b'\\' => match cursor.byte()? {
                b'b' => bytes.push(8),
                b'f' => bytes.push(12),
                b'n' => bytes.push(b'\n'),
                b'r' => bytes.push(b'\r'),
                b't' => bytes.push(b'\t'),
                b'u' => bytes.extend(b"\\u"),
                other => bytes.push(other),
            },
            byte => bytes.push(byte),
        }
    }
}

fn word(cursor: &mut Cursor) -> Result<Value> {
    let length = cursor.rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte));
    match str::from_utf8(cursor.take(length.count())?).unwrap_or_default() {
        "null" => Ok(Value::Null),
        "false" => Ok(Value::Integer(0)),
        "true" => Ok(Value::Integer(1)),
        word => (word.parse().map(Value::Integer).or_else(|_| word.parse().map(Value::Float)))
            .map_err(|_| cursor.error("a value is missing")),
    }
}

/// Text must have no control characters, since XGBoost cannot read their escapes.
pub fn write(value: &Value) -> Vec<u8> {
    value.to_string().into_bytes()
}

impl Display for Value {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Value::Null => out.write_str("null"),
            Value::Integer(integer) => write!(out, "{integer}"),
            Value::Float(float) if float.is_infinite() => {
                out.write_str(if *float < 0.0 { "-Infinity" } else { "Infinity" })
            }
            // XGBoost refuses a float that looks like an integer.
            Value::Float(float) => write!(out, "{float:E}"),
            Value::Text(text) => write!(out, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
            Value::Integers(_, integers) => write_all(out, ['[', ']'], integers),
            Value::Floats(floats) => write_all(out, ['[', ']'], floats.iter().copied().map(Value::Float)),
            Value::List(items) => write_all(out, ['[', ']'], items),
            Value::Map(entries) => {
                let entry =
                    |(key, value)| fmt::from_fn(move |out| write!(out, "{}:{value}", Value::text(key)));
                write_all(out, ['{', '}'], entries.iter().map(entry))
            }
        }
    }
}

fn write_all(
    out: &mut Formatter,
    [open, close]: [char; 2],
    items: impl IntoIterator<Item: Display>,
) -> fmt::Result {
    out.write_char(open)?;
    for (index, item) in items.into_iter().enumerate() {
        write!(out, "{}{item}", if index == 0 { "" } else { "," })?;
    }
    out.write_char(close)
}
