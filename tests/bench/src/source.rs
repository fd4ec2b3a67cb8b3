//! Where a fit's rows come from, and each worker's share of them.

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use arrow_array::RecordBatch;
use emberwood::Fit;

use crate::dataset::Dataset;
use crate::settings::Settings;
use crate::table::Table;
use crate::worker::timed;

pub enum Source {
    /// Read before the clocks start, unless it is streamed.
    Table {
        table: Table,
        is_streamed: bool,
    },
    Saved(Dataset),
}

/// A fit that has all its rows, and the time that it took to copy them.
pub struct Filled {
    pub fit: Fit,
    pub time: Duration,
}

impl Source {
    pub fn open(path: &Path, is_streamed: bool) -> Result<Source> {
        Ok(if path.is_dir() {
            Source::Saved(Dataset::open(path)?)
        } else {
            Source::Table { table: Table::open(path)?, is_streamed }
        })
    }

    /// Where `test` has the features. A saved data set's are taken to be in the same order.
    pub fn features_in(&self, test: &Table) -> Result<Vec<usize>> {
        match self {
            Source::Table { table, .. } => test.positions_of(table),
            Source::Saved(_) => Ok(test.features()),
        }
    }

    pub fn fill(&self, settings: Settings, rank: usize, ranks: usize) -> Result<Filled> {
        let Settings { params, task, placement } = settings;
        let share = |items: usize| -> Range<usize> { items * rank / ranks..items * (rank + 1) / ranks };
        let mut time = Duration::ZERO;
        let mut fit;
        match self {
            Source::Table { table, is_streamed } => {
                let (columns, batches) = (table.columns(task)?, table.batches(share(table.rows()))?);
                let batches: Box<dyn Iterator<Item = Result<RecordBatch>>> = if *is_streamed {
                    Box::new(batches)
                } else {
                    Box::new(batches.collect::<Vec<_>>().into_iter())
                };
                fit = timed(&mut time, || Fit::new(params, task, columns, placement))?;
                for batch in batches {
                    let batch = batch?;
                    timed(&mut time, || fit.push(&batch))?;
                }
            }
            Source::Saved(dataset) => {
                fit = timed(&mut time, || {
                    Fit::from_dataset(params, task, dataset.manifest.clone(), placement)
                })?;
                for index in share(dataset.manifest.parts().len()) {
                    let bytes = dataset.part(index)?;
                    timed(&mut time, || fit.push_part(index, &bytes))?;
                }
            }
        }
        Ok(Filled { fit, time })
    }

    /// A wide file's footer takes hundreds of MiB in small blocks, which glibc would keep after they are freed.
    pub fn release(self) {
        drop(self);
        #[cfg(target_env = "gnu")]
        // SAFETY: this only returns free pages to the system.
        unsafe {
            libc::malloc_trim(0)
        };
    }
}
