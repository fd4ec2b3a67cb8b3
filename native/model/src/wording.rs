//! Users' names and values, written for a terminal.

/// Control characters are spelt out, so that a name can neither break a line nor command a terminal.
pub(crate) fn plain(text: &str) -> String {
    text.chars()
        .map(|one| if one.is_control() { one.escape_default().to_string() } else { one.into() })
        .collect()
}

/// The first few of `items`, and how many more there are.
pub(crate) fn listed(items: &[String], shown: usize) -> String {
    let first: Vec<String> = items.iter().take(shown).map(|item| plain(item)).collect();
    match items.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// Six significant digits.
pub(crate) fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse().expect("a float that was printed parses")
}
