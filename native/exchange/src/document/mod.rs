//! The values in an XGBoost file. Its dialects of JSON and UBJSON are too odd for general libraries.

mod cursor;
pub mod json;
pub mod ubjson;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::str::FromStr;

use crate::error::{Error, Result, damaged};

/// How UBJSON stores a list's integers. XGBoost insists on a certain width for each list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Width {
    I8,
    U8,
    I16,
    I32,
    I64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    /// Booleans are read as 0 and 1.
    Integer(i64),
    Float(f32),
    Text(String),
    Integers(Width, Vec<i64>),
    Floats(Vec<f32>),
    List(Vec<Value>),
    Map(BTreeMap<String, Value>),
}

impl Value {
    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
        Value::Map(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    pub fn text(text: impl ToString) -> Value {
        Value::Text(text.to_string())
    }

    pub fn integers(width: Width, integers: impl IntoIterator<Item = i64>) -> Value {
        Value::Integers(width, integers.into_iter().collect())
    }

    /// Packs a list of numbers, which then takes a quarter of the memory or less.
    fn list(items: Vec<Value>) -> Value {
        let integer = |item: &Value| if let Value::Integer(integer) = *item { Some(integer) } else { None };
        let float = |item: &Value| match *item {
            Value::Float(float) => Some(float),
            _ => integer(item).map(|integer| integer as f32),
        };
        if items.is_empty() {
            Value::List(items)
        } else if let Some(integers) = items.iter().map(integer).collect() {
            Value::Integers(Width::I64, integers)
        } else if let Some(floats) = items.iter().map(float).collect() {
            Value::Floats(floats)
        } else {
            Value::List(items)
        }
    }
}

/// A value, with the key that messages call it by.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    key: &'a str,
    value: &'a Value,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value) -> Field<'a> {
        Field { key: "the document", value }
    }

    fn is_not(self, expected: &str) -> Error {
        damaged!("'{}' is not {expected}", self.key)
    }

    pub fn find(self, key: &str) -> Option<Field<'a>> {
        let Value::Map(map) = self.value else { return None };
        map.get_key_value(key).map(|(key, value)| Field { key, value })
    }

    pub fn get(self, key: &str) -> Result<Field<'a>> {
        self.find(key).ok_or_else(|| damaged!("'{}' has no '{key}'", self.key))
    }

    pub fn text(self) -> Result<&'a str> {
        let Value::Text(text) = self.value else { return Err(self.is_not("text")) };
        Ok(text)
    }

    pub fn integer(self) -> Result<i64> {
        let Value::Integer(integer) = self.value else { return Err(self.is_not("an integer")) };
        Ok(*integer)
    }

    /// A parameter, which is a number written as text.
    pub fn parse<T: FromStr>(self) -> Result<T> {
        self.text()?.trim().parse().map_err(|_| self.is_not("a number in its range"))
    }

    /// A parameter that is one number, or several in brackets.
    pub fn parse_list<T: FromStr>(self) -> Result<Vec<T>> {
        let items = self.text()?.trim_matches(['[', ']', '(', ')', ' ', ',']).split(',');
        items.map(|item| item.trim().parse().map_err(|_| self.is_not("a list of numbers"))).collect()
    }

    pub fn parse_or<T: FromStr>(self, key: &str, default: T) -> Result<T> {
        self.find(key).map_or(Ok(default), Field::parse)
    }

    pub fn items(self) -> Result<impl ExactSizeIterator<Item = Field<'a>>> {
        let Value::List(items) = self.value else { return Err(self.is_not("the list that it should be")) };
        Ok(items.iter().map(move |value| Field { value, ..self }))
    }

    pub fn integers(self) -> Result<&'a [i64]> {
        match self.value {
            Value::Integers(_, integers) => Ok(integers),
            Value::List(items) if items.is_empty() => Ok(&[]),
            _ => Err(self.is_not("a list of integers")),
        }
    }

    pub fn floats(self) -> Result<Cow<'a, [f32]>> {
        match (self.value, self.integers()) {
            (Value::Floats(floats), _) => Ok(floats.into()),
            (_, Ok(integers)) => Ok(integers.iter().map(|&integer| integer as f32).collect()),
            _ => Err(self.is_not("a list of numbers")),
        }
    }
}
