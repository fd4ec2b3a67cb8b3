//! Features' names, and the categories that pandas gave them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::section::Sections;
use crate::categories::{Meaning, Schema};
use crate::error::{Result, damaged, refused};

pub fn read_schema(sections: &Sections, count: usize, category_codes: bool) -> Result<Schema> {
    let mut names: Vec<String> = sections.head.list_of(count, "feature_names")?;
    if names.iter().enumerate().all(|(index, name)| *name == format!("Column_{index}")) {
        names.clear();
    }
    // A categorical feature lists its codes where a number has a range in brackets.
    let mut largest_codes = BTreeMap::new();
    for (feature, info) in sections.head.list_of::<String>(count, "feature_infos")?.iter().enumerate() {
        if info != "none" && !info.starts_with('[') {
            largest_codes
                .insert(feature, info.split(':').filter_map(|code| code.parse::<usize>().ok()).max());
        }
    }
    // Only the parameters tell that a constant feature was categorical.
    let declared = sections.parameters.find("categorical_feature").unwrap_or_default().split(',');
    for feature in declared.filter_map(|feature| feature.parse().ok()).filter(|&feature| feature < count) {
        largest_codes.entry(feature).or_default();
    }

    let json = sections.pandas_categorical.filter(|_| !category_codes).unwrap_or("null");
    let lists: Option<Vec<Vec<Value>>> =
        serde_json::from_str(json).map_err(|_| damaged!("'pandas_categorical' is not a list of lists"))?;
    let Some(lists) = lists.filter(|lists| !lists.is_empty()) else {
        let meanings = largest_codes.into_keys().map(|feature| (feature, Meaning::Codes)).collect();
        return Ok(Schema { count, names, meanings });
    };
    let holds = |(largest, list): (&Option<usize>, &Vec<Value>)| largest.is_none_or(|code| code < list.len());
    if lists.len() != largest_codes.len() || !largest_codes.values().zip(&lists).all(holds) {
        return Err(refused!(
            "the file does not say which features its pandas categories belong to, as happens with ordered \
             categories or a categorical_feature list; set categoryCodes and pass codes"
        ));
    }
    let meanings = largest_codes.into_keys().zip(lists.iter().map(|list| meaning(list))).collect();
    Ok(Schema { count, names, meanings })
}

fn meaning(categories: &[Value]) -> Meaning {
    // Whole numbers become floats in pandas once a column has a missing value.
    let whole = |category: &Value| {
        let float = category.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < 2f64.powi(53));
        category.as_i64().or(category.as_bool().map(i64::from)).or(float.map(|float| float as i64))
    };
    let text = |category: &Value| category.as_str().map_or_else(|| category.to_string(), str::to_owned);
    match categories.iter().map(whole).collect::<Option<Vec<_>>>() {
        Some(integers) => Meaning::of_integers(&integers),
        None => Meaning::Texts(categories.iter().map(text).collect()),
    }
}
