//! The reference page.

use emberwood_train::params::Spec;

const INTRODUCTION: &str = "\
<!-- Generated from native/train/src/params/table.rs by `make docs/parameters.md`. -->

# Parameters

Each parameter has a setter and a getter on the Spark estimators, such as `setMaxDepth` and `getMaxDepth`.
`setParams`, the Java API and `emberwood-bench` also take the aliases, which are XGBoost's and LightGBM's
spellings. An unknown name is an error that suggests the nearest one. [spark.md](spark.md) describes the columns.

| Name | Default | Values | Meaning | Aliases |
|---|---|---|---|---|
";

pub fn page(table: &[Spec]) -> String {
    let row = |Spec { name, aliases, kind, default, description }: &Spec| {
        let aliases = aliases.iter().map(|alias| format!("`{alias}`")).collect::<Vec<_>>().join(", ");
        format!("| `{name}` | `{default}` | {kind} | {description} | {aliases} |\n")
    };
    INTRODUCTION.to_owned() + &table.iter().map(row).collect::<String>()
}

#[cfg(test)]
mod tests {
    use emberwood_train::params::TABLE;

    #[test]
    fn the_committed_page_matches_the_table() {
        let committed =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/parameters.md"));
        assert_eq!(committed.unwrap(), super::page(TABLE), "run `make docs/parameters.md`");
    }
}
