//! Saves a fit's rows as bin codes. The caller stores the bytes, so any file system will do.

use emberwood_data::Result;
use rayon::ThreadPool;

/// Store every part under its name, and then the manifest. Until then the parts mean nothing.
pub struct DatasetWriter {
    pub(crate) writer: emberwood_data::DatasetWriter,
    pub(crate) threads: ThreadPool,
}

impl DatasetWriter {
    /// The name and the bytes of this worker's next file.
    pub fn next_part(&mut self) -> Result<Option<(String, Vec<u8>)>> {
        self.threads.install(|| self.writer.next_part())
    }

    /// The manifest's bytes. Every worker of the team must call it, after taking all its parts.
    pub fn finish(self) -> Result<Vec<u8>> {
        self.writer.finish()
    }
}
