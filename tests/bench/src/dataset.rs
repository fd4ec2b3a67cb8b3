//! A saved data set in a local folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use emberwood::{Fit, Manifest, Solo};

use crate::settings::{ParamArgs, Settings};
use crate::table::Table;

const MANIFEST: &str = "manifest";

#[derive(clap::Args)]
pub struct SaveArgs {
    #[arg(long)]
    train: PathBuf,
    /// A folder that does not exist yet.
    #[arg(long)]
    out: PathBuf,
    #[command(flatten)]
    params: ParamArgs,
}

pub fn save(args: SaveArgs) -> Result<()> {
    let Settings { params, task, placement } = Settings::new(&args.params, 1)?;
    let table = Table::open(&args.train)?;
    let mut fit = Fit::new(params, task, table.columns(task)?, placement)?;
    for batch in table.batches(0..table.rows())? {
        fit.push(&batch?)?;
    }
    let mut writer = fit.into_dataset(Arc::new(Solo))?;
    let write = || {
        fs::create_dir(&args.out)?;
        while let Some((name, bytes)) = writer.next_part()? {
            fs::write(args.out.join(name), bytes)?;
        }
        anyhow::Ok(fs::write(args.out.join(MANIFEST), writer.finish()?)?)
    };
    write().with_context(|| format!("cannot write {}", args.out.display()))
}

pub struct Dataset {
    folder: PathBuf,
    pub manifest: Arc<Manifest>,
}

impl Dataset {
    pub fn open(folder: &Path) -> Result<Dataset> {
        let manifest = Arc::new(Manifest::from_bytes(&read(&folder.join(MANIFEST))?)?);
        Ok(Dataset { folder: folder.to_owned(), manifest })
    }

    pub fn part(&self, index: usize) -> Result<Vec<u8>> {
        read(&self.folder.join(&self.manifest.parts()[index].name))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}
