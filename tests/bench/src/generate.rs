//! Synthetic tables for benchmarks: bell-shaped, skewed and uniform columns, and a label that needs
//! interactions to predict.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::{ArrayRef, Float32Array, RecordBatch};
use fastrand::Rng;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

const BATCH_VALUES: usize = 4 << 20;
const TERMS: usize = 48;
/// Later columns are noise, as most are in real wide tables.
const INFORMATIVE_COLUMNS: usize = 64;

#[derive(clap::Args)]
pub struct GenerateArgs {
    #[arg(long)]
    rows: usize,
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    features: u32,
    /// Chooses the rows. Tables of one width share their rule for the label.
    #[arg(long)]
    seed: u64,
    /// Gets two extensions: .parquet, and .f32 for row-major little-endian floats with the label last.
    #[arg(long)]
    out: PathBuf,
}

struct Term {
    columns: [usize; 3],
    strength: f32,
}

fn normal(rng: &mut Rng) -> f32 {
    (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (std::f32::consts::TAU * rng.f32()).cos()
}

fn row(rng: &mut Rng, features: usize, terms: &[Term]) -> Vec<f32> {
    let hidden: Vec<f32> = (0..features).map(|_| normal(rng)).collect();
    let effects = terms.iter().enumerate().map(|(index, term)| {
        let [a, b, c] = term.columns.map(|column| hidden[column]);
        term.strength
            * [a.tanh(), (a * b).clamp(-1.0, 1.0), (a + b).sin(), if a > 0.3 { b.tanh() } else { c.tanh() }]
                [index % 4]
    });
    let label = rng.f32() < 1.0 / (1.0 + (-effects.sum::<f32>()).exp());
    let shown =
        hidden.iter().enumerate().map(|(column, &value)| [value, value.exp(), value.tanh()][column % 3]);
    shown.chain([f32::from(label)]).collect()
}

pub fn generate(args: GenerateArgs) -> Result<()> {
    let features = args.features as usize;
    let rule = &mut Rng::with_seed(0);
    let term = |_| Term {
        columns: [(); 3].map(|()| rule.usize(..features.min(INFORMATIVE_COLUMNS))),
        strength: 0.5 * normal(rule),
    };
    let terms: Vec<Term> = (0..TERMS).map(term).collect();
    let to_batch = |rows: &[Vec<f32>]| {
        let names = (0..features).map(|feature| format!("f{feature}")).chain(["label".to_owned()]);
        let column = |index: usize| {
            Arc::new(Float32Array::from_iter_values(rows.iter().map(|row| row[index]))) as ArrayRef
        };
        RecordBatch::try_from_iter(names.enumerate().map(|(index, name)| (name, column(index))))
    };

    let batch_rows = BATCH_VALUES.div_ceil(features);
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_max_row_group_row_count(Some(batch_rows));
    let file = File::create(args.out.with_added_extension("parquet"))?;
    let mut parquet = ArrowWriter::try_new(file, to_batch(&[])?.schema(), Some(properties.build()))?;
    let mut floats = BufWriter::new(File::create(args.out.with_added_extension("f32"))?);
    let rng = &mut Rng::with_seed(args.seed.wrapping_add(1));
    for start in (0..args.rows).step_by(batch_rows) {
        let rows: Vec<_> =
            (start..args.rows.min(start + batch_rows)).map(|_| row(rng, features, &terms)).collect();
        rows.iter().flatten().try_for_each(|value| floats.write_all(&value.to_le_bytes()))?;
        parquet.write(&to_batch(&rows)?)?;
    }
    parquet.close()?;
    Ok(floats.flush()?)
}
