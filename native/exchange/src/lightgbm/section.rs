//! The sections of a LightGBM file, each a run of keys and values.

use std::collections::HashMap;
use std::str::FromStr;

use crate::error::{Result, damaged};

#[derive(Default)]
pub struct Section<'a>(HashMap<&'a str, &'a str>);

impl<'a> Section<'a> {
    pub fn find(&self, key: &str) -> Option<&'a str> {
        self.0.get(key).copied()
    }

    pub fn get(&self, key: &str) -> Result<&'a str> {
        self.find(key).ok_or_else(|| damaged!("'{key}' is absent"))
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Result<T> {
        self.get(key)?.parse().map_err(|_| damaged!("'{key}' is not a number in its range"))
    }

    /// Only spaces part the items: a feature's name may hold other blanks. An absent list is empty.
    pub fn list<T: FromStr>(&self, key: &str) -> Result<Vec<T>> {
        let items = self.find(key).unwrap_or_default().split(' ').filter(|item| !item.is_empty());
        items
            .map(|item| item.parse().map_err(|_| damaged!("'{key}' is not a list of numbers in its range")))
            .collect()
    }

    pub fn list_of<T: FromStr>(&self, count: usize, key: &str) -> Result<Vec<T>> {
        let items = self.list(key)?;
        if items.len() == count {
            Ok(items)
        } else {
            Err(damaged!("'{key}' has {} entries, not {count}", items.len()))
        }
    }
}

#[derive(Default)]
pub struct Sections<'a> {
    pub head: Section<'a>,
    pub trees: Vec<Section<'a>>,
    pub parameters: Section<'a>,
    /// JSON: the categories of each categorical column, if the model was trained from pandas.
    pub pandas_categorical: Option<&'a str>,
}

impl Sections<'_> {
    pub fn read(text: &str) -> Result<Sections<'_>> {
        let (mut sections, mut lines) = (Sections::default(), text.lines());
        loop {
            let line = lines.next().ok_or_else(|| damaged!("it ends before its last tree"))?;
            match line.split_once('=').unwrap_or((line, "")) {
                ("end of trees", _) => break,
                ("Tree", _) => sections.trees.push(Section::default()),
                (key, value) => {
                    sections.trees.last_mut().unwrap_or(&mut sections.head).0.insert(key, value);
                }
            }
        }
        // Feature importances come between, and a feature may be called anything.
        let mut is_in_parameters = false;
        for line in lines {
            if matches!(line, "parameters:" | "end of parameters") {
                is_in_parameters = line == "parameters:";
            } else if is_in_parameters {
                let entry = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')?.split_once(": "));
                sections.parameters.0.extend(entry);
            } else if let Some(json) = line.strip_prefix("pandas_categorical:") {
                sections.pandas_categorical = Some(json);
            }
        }
        if is_in_parameters { Err(damaged!("it ends among its parameters")) } else { Ok(sections) }
    }
}
