//! Writes the bindings' parameters and their reference page from the one table.

mod markdown;
mod python;
mod scala;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use emberwood_train::params::TABLE;

#[derive(Parser)]
#[command(about)]
struct Arguments {
    language: Language,
    output: PathBuf,
}

#[derive(Clone, ValueEnum)]
enum Language {
    /// The Spark ML parameters
    Scala,
    /// PySpark's parameters
    Python,
    /// docs/parameters.md
    Markdown,
}

fn main() -> Result<()> {
    let Arguments { language, output } = Arguments::parse();
    let text = match language {
        Language::Scala => scala::source(TABLE),
        Language::Python => python::source(TABLE),
        Language::Markdown => markdown::page(TABLE),
    };
    if let Some(folder) = output.parent() {
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    }
    fs::write(&output, text).with_context(|| format!("cannot write {}", output.display()))
}

fn capitalised(name: &str) -> String {
    name[..1].to_uppercase() + &name[1..]
}
