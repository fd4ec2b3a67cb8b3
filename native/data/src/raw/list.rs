//! A run of chunks, each in memory or on disk.

use std::collections::VecDeque;
use std::ops::Range;

use super::chunk::{Directory, Piece, RawChunk};
use crate::error::{Phase, Result};
use crate::memory::{Budget, Buffer};
use crate::spill::{Scratch, SpillFile};

/// Values read back from disk at a time, memory permitting.
const READ_BYTES: usize = 16 << 20;
const READ_PURPOSE: &str = "raw values read from disk";
/// Pieces handed over at a time. On wide data their descriptions would otherwise add up.
const SCAN_PIECES: usize = 1 << 14;

pub(crate) struct StoredChunk {
    directory: Directory,
    place: Place,
}

enum Place {
    Memory(Buffer<u64>),
    /// The offset in the spill file.
    Disk(u64),
}

/// The chosen columns of one chunk.
pub struct Slab<'a> {
    pub first_row: usize,
    pub rows: usize,
    pub columns: Vec<Piece<'a>>,
}

pub(crate) struct ChunkList {
    chunks: VecDeque<StoredChunk>,
    rows: usize,
    spill: SpillFile,
}

impl StoredChunk {
    fn move_to_disk(&mut self, spill: &SpillFile) -> Result<()> {
        if let Place::Memory(words) = &self.place {
            self.place = Place::Disk(spill.append(bytemuck::cast_slice(words))?);
        }
        Ok(())
    }

    fn words_to_read(&self, columns: &[usize]) -> usize {
        match self.place {
            Place::Memory(_) => 0,
            Place::Disk(_) => columns.iter().map(|&column| self.directory.words_of(column).len()).sum(),
        }
    }

    /// Columns on disk are read into the front of `room`, which is then that much shorter.
    fn pieces<'a>(
        &'a self,
        columns: &[usize],
        spill: &SpillFile,
        room: &mut &'a mut [u64],
    ) -> Result<Vec<Piece<'a>>> {
        let directory = &self.directory;
        let mut pieces = Vec::with_capacity(columns.len());
        for neighbours in columns.chunk_by(|a, b| a + 1 == *b) {
            let span = directory.words_of(neighbours[0]).start
                ..directory.words_of(neighbours[neighbours.len() - 1]).end;
            let words: &[u64] = match &self.place {
                Place::Memory(words) => &words[span.clone()],
                Place::Disk(offset) => {
                    let words = room.split_off_mut(..span.len()).expect("the scan made room for the chunk");
                    spill.read(
                        offset + (span.start * size_of::<u64>()) as u64,
                        bytemuck::cast_slice_mut(words),
                    )?;
                    words
                }
            };
            let piece = |&column: &usize| {
                directory.piece(column, &words[directory.words_of(column).start - span.start..])
            };
            pieces.extend(neighbours.iter().map(piece));
        }
        Ok(pieces)
    }
}

impl ChunkList {
    pub fn new(scratch: &Scratch) -> ChunkList {
        ChunkList { chunks: VecDeque::new(), rows: 0, spill: SpillFile::new(scratch.clone()) }
    }

    pub fn scratch(&self) -> &Scratch {
        self.spill.scratch()
    }

    /// Keeps a chunk in memory while half of the budget is free, and otherwise writes it to disk.
    pub fn store(&self, chunk: RawChunk, budget: &Budget) -> Result<StoredChunk> {
        let mut stored = StoredChunk { directory: chunk.directory, place: Place::Memory(chunk.words) };
        if budget.free() < budget.target() / 2 {
            stored.move_to_disk(&self.spill)?;
        }
        Ok(stored)
    }

    /// Adds chunks that this list has stored.
    pub fn extend(&mut self, chunks: impl IntoIterator<Item = StoredChunk>) {
        for chunk in chunks {
            self.rows += chunk.directory.rows;
            self.chunks.push_back(chunk);
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// What moving every chunk to disk would free.
    pub fn memory_bytes(&self) -> u64 {
        let bytes = |chunk: &StoredChunk| {
            if let Place::Memory(words) = &chunk.place { size_of_val(&**words) } else { 0 }
        };
        self.chunks.iter().map(bytes).sum::<usize>() as u64
    }

    pub fn disk_bytes(&self) -> u64 {
        self.spill.len()
    }

    pub fn largest_chunk_bytes(&self) -> u64 {
        (self.chunks.iter().map(|chunk| chunk.directory.words()).max().unwrap_or(0) * size_of::<u64>()) as u64
    }

    /// Moves chunks to disk until `bytes` are free or none is left in memory.
    pub fn make_room(&mut self, bytes: u64, budget: &Budget) -> Result<()> {
        let needed = self.chunks.iter_mut().rev().take_while(|_| budget.free() < bytes);
        needed.into_iter().try_for_each(|chunk| chunk.move_to_disk(&self.spill))
    }

    /// Removes the first chunk, and as many more as fit with it in `bytes`.
    pub fn take_front(&mut self, bytes: usize, budget: &Budget, phase: Phase) -> Result<Vec<RawChunk>> {
        let (mut taken, mut words) = (Vec::new(), 0);
        while let Some(StoredChunk { directory, place }) = self.chunks.pop_front_if(|chunk| {
            words += chunk.directory.words();
            taken.is_empty() || words * size_of::<u64>() <= bytes
        }) {
            self.rows -= directory.rows;
            let words = match place {
                Place::Memory(words) => words,
                Place::Disk(offset) => {
                    let mut words = budget.committed(directory.words(), phase, READ_PURPOSE)?;
                    self.spill.read(offset, bytemuck::cast_slice_mut(&mut words))?;
                    words
                }
            };
            taken.push(RawChunk { directory, words });
        }
        Ok(taken)
    }

    /// Shows `visit` the given columns of every row, in order, a few chunks at a time.
    pub fn scan(
        &self,
        columns: &[usize],
        budget: &Budget,
        phase: Phase,
        mut visit: impl FnMut(&[Slab]) -> Result<()>,
    ) -> Result<()> {
        let sizes: Vec<usize> = self.chunks.iter().map(|chunk| chunk.words_to_read(columns)).collect();
        let wanted =
            sizes.iter().sum::<usize>().min(READ_BYTES.min(budget.working_room() / 4) / size_of::<u64>());
        let capacity = sizes.iter().copied().fold(wanted, usize::max);
        let mut buffer: Buffer<u64> = budget.zeroed(capacity, phase, READ_PURPOSE)?;

        let (mut remaining, mut first_row): (Range<usize>, _) = (0..self.chunks.len(), 0);
        while !remaining.is_empty() {
            let (mut room, mut slabs) = (&mut *buffer, Vec::new());
            while !remaining.is_empty()
                && sizes[remaining.start] <= room.len()
                && slabs.len() * columns.len() < SCAN_PIECES
            {
                let chunk = &self.chunks[remaining.start];
                slabs.push(Slab {
                    first_row,
                    rows: chunk.directory.rows,
                    columns: chunk.pieces(columns, &self.spill, &mut room)?,
                });
                first_row += chunk.directory.rows;
                remaining.start += 1;
            }
            visit(&slabs)?;
        }
        Ok(())
    }
}
