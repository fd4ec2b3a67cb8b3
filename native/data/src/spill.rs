//! Temporary files for what does not fit in memory.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ctr::cipher::{KeyIvInit, StreamCipher, StreamCipherSeek};
use once_cell::sync::OnceCell;

use crate::counters::{SPILL_READ_BYTES, SPILL_WRITTEN_BYTES};
use crate::error::{Error, Result};

const WRITE_BYTES: usize = 256 << 10;
/// What addresses, offsets and lengths must be multiples of in a file that bypasses the cache.
pub(crate) const BLOCK_BYTES: usize = 4096;

type Cipher = ctr::Ctr64LE<aes::Aes256>;

/// Where a fit may spill.
#[derive(Clone, Debug)]
pub struct Scratch {
    pub folder: PathBuf,
    pub encrypt: bool,
}

impl Default for Scratch {
    fn default() -> Self {
        Scratch { folder: std::env::temp_dir(), encrypt: true }
    }
}

/// An append-only file without a name, made on the first write.
///
/// No other user can open it, and the system reclaims it however the process ends. Its key is never stored.
pub(crate) struct SpillFile {
    scratch: Scratch,
    is_cached: bool,
    opened: OnceCell<Opened>,
    len: AtomicU64,
}

struct Opened {
    file: File,
    key: Option<[u8; 32]>,
}

impl Opened {
    /// Encrypts or decrypts. Each file has its own key and each offset is written once, so no nonce is needed.
    fn apply_cipher(&self, offset: u64, bytes: &mut [u8]) {
        if let Some(key) = self.key {
            let mut cipher = Cipher::new(&key.into(), &Default::default());
            cipher.seek(offset);
            cipher.apply_keystream(bytes);
        }
    }
}

impl SpillFile {
    pub fn new(scratch: Scratch) -> SpillFile {
        SpillFile { scratch, is_cached: true, opened: OnceCell::new(), len: 0.into() }
    }

    /// A file that stays out of the system's cache, where its file system allows that. It takes only whole
    /// blocks, through [`SpillFile::append_in_place`].
    pub fn uncached(scratch: Scratch) -> SpillFile {
        SpillFile { is_cached: false, ..SpillFile::new(scratch) }
    }

    pub fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    pub fn len(&self) -> u64 {
        self.len.load(Relaxed)
    }

    /// Returns the offset that the bytes were written at.
    pub fn append(&self, bytes: &[u8]) -> Result<u64> {
        self.extend(bytes.len(), |opened, start| {
            if opened.key.is_none() {
                return opened.file.write_all_at(bytes, start);
            }
            let mut copy = Vec::new();
            (start..).step_by(WRITE_BYTES).zip(bytes.chunks(WRITE_BYTES)).try_for_each(|(offset, part)| {
                part.clone_into(&mut copy);
                opened.apply_cipher(offset, &mut copy);
                opened.file.write_all_at(&copy, offset)
            })
        })
    }

    /// The same in one write, straight from `bytes`, which end as they began.
    pub fn append_in_place(&self, bytes: &mut [u8]) -> Result<u64> {
        self.extend(bytes.len(), |opened, start| {
            opened.apply_cipher(start, bytes);
            let written = opened.file.write_all_at(bytes, start);
            opened.apply_cipher(start, bytes);
            written
        })
    }

    pub fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        SPILL_READ_BYTES.fetch_add(bytes.len() as u64, Relaxed);
        self.with_file("read", |opened| {
            opened.file.read_exact_at(bytes, offset).map(|()| opened.apply_cipher(offset, bytes))
        })
    }

    fn extend(&self, bytes: usize, write: impl FnOnce(&Opened, u64) -> io::Result<()>) -> Result<u64> {
        SPILL_WRITTEN_BYTES.fetch_add(bytes as u64, Relaxed);
        let start = self.len.fetch_add(bytes as u64, Relaxed);
        self.with_file("write", |opened| write(opened, start)).map(|()| start)
    }

    fn open(&self) -> io::Result<Opened> {
        let (mut key, file) = ([0; 32], tempfile::tempfile_in(&self.scratch.folder)?);
        getrandom::fill(&mut key).map_err(io::Error::other)?;
        #[cfg(target_os = "linux")]
        if !self.is_cached {
            // A file system that refuses goes on using the cache.
            let _ = rustix::fs::fcntl_setfl(&file, rustix::fs::OFlags::DIRECT);
        }
        Ok(Opened { file, key: self.scratch.encrypt.then_some(key) })
    }

    fn with_file(&self, action: &str, work: impl FnOnce(&Opened) -> io::Result<()>) -> Result<()> {
        self.opened.get_or_try_init(|| self.open()).and_then(work).map_err(|error| {
            Error::Disk(format!(
                "cannot {action} a spill file of {} bytes in {}: {error}; \
                 make room there, choose another folder or raise memoryBudget",
                self.len(),
                self.scratch.folder.display()
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_reads_back_while_the_disk_holds_no_name_and_no_plain_text() {
        let folder = tempfile::tempdir().unwrap();
        let spill = SpillFile::new(Scratch { folder: folder.path().to_owned(), encrypt: true });
        let text = b"a salary of 52,000 ".repeat(20_000);
        assert_eq!([spill.append(&text[..7]).unwrap(), spill.append(&text[7..]).unwrap()], [0, 7]);

        let mut last = text.clone();
        spill.append_in_place(&mut last).unwrap();
        assert!(last == text);

        let mut part = vec![0; 500_001];
        spill.read(3, &mut part).unwrap();
        assert!(part == text.repeat(2)[3..500_004]);
        spill.opened.get().unwrap().file.read_exact_at(&mut part, 3).unwrap();
        assert!(!part.windows(6).any(|window| window == b"salary"));
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }

    #[test]
    fn a_full_disk_is_named() {
        let spill = SpillFile::new(Scratch { folder: "/scratch".into(), encrypt: false });
        let file = File::options().write(true).open("/dev/full").unwrap();
        spill.opened.get_or_init(|| Opened { file, key: None });
        let message = spill.append(&[1; 10]).unwrap_err().to_string();
        assert!(
            message.starts_with("cannot write a spill file of 10 bytes in /scratch: No space left"),
            "{message}"
        );
    }
}
