//! Synthetic tables for benchmarks.

mod dense;
mod sparse;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow_array::{ArrayRef, Float32Array, RecordBatch};
use fastrand::Rng;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use self::dense::{Dense, Precision};
use self::sparse::Sparse;

const GROUP_VALUES: usize = 4 << 20;
/// With fewer, a wide file's metadata would take more memory than its rows.
const MIN_GROUP_ROWS: usize = 2048;

#[derive(clap::Args)]
pub struct GenerateArgs {
    #[arg(long)]
    rows: usize,
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=i32::MAX.into()))]
    features: u32,
    /// Chooses the rows. Tables of one width share their rule for the label.
    #[arg(long)]
    seed: u64,
    /// Gets two extensions: .parquet, and .labels for the labels again as little-endian floats.
    #[arg(long)]
    out: PathBuf,
    /// Write one column of sparse Spark vectors, with this many entries in each.
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    entries: Option<u32>,
    #[arg(long, value_enum, default_value_t, conflicts_with = "entries")]
    precision: Precision,
    /// Also write the features to .f32, as row-major little-endian floats.
    #[arg(long, conflicts_with_all = ["entries", "precision"])]
    floats: bool,
}

struct Rows {
    features: Vec<(String, ArrayRef)>,
    labels: Vec<f32>,
}

impl Rows {
    fn into_batch(self) -> Result<RecordBatch> {
        let label = ("label".to_owned(), Arc::new(Float32Array::from(self.labels)) as ArrayRef);
        Ok(RecordBatch::try_from_iter(self.features.into_iter().chain([label]))?)
    }
}

fn normal(rng: &mut Rng) -> f32 {
    (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (std::f32::consts::TAU * rng.f32()).cos()
}

fn label(rng: &mut Rng, log_odds: f32) -> f32 {
    f32::from(rng.f32() < 1.0 / (1.0 + (-log_odds).exp()))
}

struct FloatFile(BufWriter<File>);

impl FloatFile {
    fn create(stem: &Path, extension: &str) -> Result<FloatFile> {
        Ok(FloatFile(BufWriter::new(File::create(stem.with_added_extension(extension))?)))
    }

    fn append(&mut self, values: &[f32]) -> Result<()> {
        values.iter().try_for_each(|value| self.0.write_all(&value.to_le_bytes()))?;
        Ok(self.0.flush()?)
    }
}

pub fn generate(args: GenerateArgs) -> Result<()> {
    let (features, rng) = (args.features as usize, &mut Rng::with_seed(args.seed.wrapping_add(1)));
    if let Some(entries) = args.entries {
        ensure!(entries <= args.features / 2, "a sparse row has entries for at most half of the features");
        let sparse = Sparse::new(features, entries as usize);
        return write(&args, entries as usize, |rows| sparse.rows(rng, rows));
    }
    let dense = Dense::new(features, args.precision);
    let mut floats = args.floats.then(|| FloatFile::create(&args.out, "f32")).transpose()?;
    write(&args, features, |rows| {
        let (values, labels) = dense.rows(rng, rows);
        floats.iter_mut().try_for_each(|file| file.append(&values))?;
        Ok(Rows { features: dense.columns(&values), labels })
    })
}

fn write(args: &GenerateArgs, row_values: usize, mut draw: impl FnMut(usize) -> Result<Rows>) -> Result<()> {
    let group_rows = GROUP_VALUES.div_ceil(row_values).max(MIN_GROUP_ROWS);
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_max_row_group_row_count(Some(group_rows));
    let file = File::create(args.out.with_added_extension("parquet"))?;
    let mut parquet = ArrowWriter::try_new(file, draw(0)?.into_batch()?.schema(), Some(properties.build()))?;
    let mut labels = FloatFile::create(&args.out, "labels")?;
    for start in (0..args.rows).step_by(group_rows) {
        let rows = draw(group_rows.min(args.rows - start))?;
        labels.append(&rows.labels)?;
        parquet.write(&rows.into_batch()?)?;
    }
    parquet.close()?;
    Ok(())
}
