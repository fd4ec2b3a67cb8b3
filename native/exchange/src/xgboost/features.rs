//! Features' names, types and dictionaries.

use std::collections::{BTreeMap, HashSet};

use emberwood_model::{Features, Header};

use crate::categories::{Meaning, Schema};
use crate::document::{Field, Value, Width};
use crate::error::{Result, damaged, refused};

/// Empty unless XGBoost accepts every name: it would refuse to score any table otherwise.
pub fn names(header: &Header) -> Value {
    let Features::Named(features) = &header.features else { return Value::List(Vec::new()) };
    let mut seen = HashSet::new();
    let are_accepted = features.iter().all(|feature| {
        !feature.name.contains(|letter: char| letter.is_control() || "[]<".contains(letter))
            && seen.insert(&feature.name)
    });
    Value::List(features.iter().filter(|_| are_accepted).map(|feature| Value::text(&feature.name)).collect())
}

pub fn types(header: &Header) -> Value {
    let count = match &header.features {
        Features::Slots { kind, .. } if !kind.is_categorical() => 0,
        features => features.count(),
    };
    let name = |index| Value::text(if header.features.kind(index).is_categorical() { "c" } else { "float" });
    Value::List((0..count).map(name).collect())
}

/// XGBoost compares a category's code with the marker, and we never do so for text.
pub fn text_with_marker_for_code(header: &Header) -> Option<String> {
    let marker = header.missing? as f32;
    let is_code = |texts: &Vec<String>| marker.fract() == 0.0 && (0.0..texts.len() as f32).contains(&marker);
    let (&feature, _) = header.dictionaries.iter().find(|(_, texts)| is_code(texts))?;
    Some(header.features.name(feature as usize))
}

/// The `cats` block, with which XGBoost turns a data frame's categories into our codes.
pub fn dictionaries(header: &Header) -> Result<Option<Value>> {
    if header.dictionaries.values().all(Vec::is_empty) {
        return Ok(None);
    }
    let (mut entries, mut segments, mut sorted) = (Vec::new(), vec![0], Vec::new());
    for feature in 0..header.features.count() {
        let texts = header.dictionaries.get(&(feature as u32)).map_or(&[][..], Vec::as_slice);
        // XGBoost searches in the order of signed bytes.
        let signed = |code: usize| texts[code].bytes().map(u8::cast_signed);
        let (mut offsets, mut bytes) = (Vec::from_iter(texts.first().map(|_| 0)), Vec::new());
        for code in 0..texts.len() {
            bytes.extend(signed(code).map(i64::from));
            offsets.push(bytes.len() as i64);
        }
        if i32::try_from(bytes.len()).is_err() {
            let name = header.features.name(feature);
            return Err(refused!(
                "the categories of feature '{name}' take over 2 GiB, which XGBoost cannot hold"
            ));
        }
        let mut order: Vec<usize> = (0..texts.len()).collect();
        order.sort_by(|&a, &b| signed(a).cmp(signed(b)));
        sorted.extend(order.into_iter().map(|code| code as i64));
        segments.push(sorted.len() as i64);
        entries.push(Value::map([
            ("offsets", Value::Integers(Width::I32, offsets)),
            ("values", Value::Integers(Width::I8, bytes)),
        ]));
    }
    Ok(Some(Value::map([
        ("enc", Value::List(entries)),
        ("feature_segments", Value::Integers(Width::I32, segments)),
        ("sorted_idx", Value::Integers(Width::I32, sorted)),
    ])))
}

pub fn read_schema(learner: Field, cats: Option<Field>, count: usize) -> Result<Schema> {
    let mut meanings = BTreeMap::new();
    for (feature, kind) in for_each_feature(learner, "feature_types", count)?.into_iter().enumerate() {
        if kind.text()? == "c" {
            meanings.insert(feature, Meaning::Codes);
        }
    }
    if let Some(cats) = cats {
        for (feature, entry) in for_each_feature(cats, "enc", count)?.into_iter().enumerate() {
            meanings.extend(read_dictionary(entry)?.map(|meaning| (feature, meaning)));
        }
    }
    let names = for_each_feature(learner, "feature_names", count)?;
    let names = names.into_iter().map(|name| name.text().map(str::to_owned)).collect::<Result<_>>()?;
    Ok(Schema { count, names, meanings })
}

/// A list that is absent, empty or as long as there are features.
fn for_each_feature<'a>(parent: Field<'a>, key: &str, count: usize) -> Result<Vec<Field<'a>>> {
    let items: Vec<_> = parent.find(key).map(Field::items).transpose()?.into_iter().flatten().collect();
    if items.is_empty() || items.len() == count {
        Ok(items)
    } else {
        Err(damaged!("'{key}' has {} entries for {count} features", items.len()))
    }
}

fn read_dictionary(entry: Field) -> Result<Option<Meaning>> {
    let values = entry.get("values")?.integers()?;
    let Some(offsets) = entry.find("offsets") else {
        // UBJSON keeps unsigned 16- and 32-bit categories in signed lists.
        let mask = match entry.get("type")?.integer()? {
            12 => u16::MAX.into(),
            14 => u32::MAX.into(),
            _ => -1,
        };
        let categories: Vec<i64> = values.iter().map(|value| value & mask).collect();
        return Ok((!categories.is_empty()).then(|| Meaning::of_integers(&categories)));
    };
    let text = |ends: &[i64]| {
        let bytes = values.get(usize::try_from(ends[0]).ok()?..usize::try_from(ends[1]).ok()?)?;
        String::from_utf8(bytes.iter().map(|&byte| byte as u8).collect()).ok()
    };
    let offsets = offsets.integers()?;
    let is_whole = offsets.last().is_none_or(|&last| last == values.len() as i64);
    match offsets.windows(2).map(text).collect::<Option<Vec<_>>>().filter(|_| is_whole) {
        Some(texts) => Ok((!texts.is_empty()).then_some(Meaning::Texts(texts))),
        None => Err(refused!(
            "a dictionary of categories is garbled, as XGBoost before 3.4 may leave text that is not ASCII; \
             set categoryCodes and pass codes"
        )),
    }
}
