//! Turns workers that hold some rows of every column into workers that hold every row of some columns.
//!
//! Columns are dealt out in turn, and the rows come in the order of the workers that had them.

use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

use super::{Encoding, Entry, EntryWriter, Piece, RawChunk, RawTable, StoredChunk};
use crate::error::{Error, Phase, Result};
use crate::memory::Budget;
use crate::team::{Team, decode, encode};

const STEP_BYTES: usize = 8 << 20;
const PHASE: Phase = Phase::Ingest;

/// What one worker sends another in one step.
#[derive(Serialize, Deserialize)]
struct Parcel<'a> {
    is_last: bool,
    /// Each chunk's rows, and the encoding and bytes of its columns.
    #[serde(borrow)]
    chunks: Vec<(usize, Vec<(u8, &'a Bytes)>)>,
    entries: ByteBuf,
}

impl RawTable {
    /// The team's rows must be few enough for one worker.
    pub(crate) fn transpose(&mut self, team: &Team, budget: &Budget) -> Result<()> {
        let (rank, size, dense_columns) = (team.rank(), team.size(), self.dense_columns);
        let rows = team.gather(self.rows)?;
        let first_row = rows[..rank].iter().sum::<usize>() as u32;
        self.make_room(budget.target() / 3, budget)?;
        let step_bytes = team.reduce(STEP_BYTES.min(budget.working_room() / 16), usize::min)?;
        let _parcels = budget.lease(4 * step_bytes, PHASE, "values on their way between workers")?;

        let [mut dense, mut entries] = self.take_values();
        let mut arrived: Vec<[Vec<StoredChunk>; 2]> = (0..size).map(|_| Default::default()).collect();
        loop {
            let chunks = dense.take_front(step_bytes, budget, PHASE)?;
            let mut dealt = vec![Vec::new(); size];
            for entry in entries.take_front(step_bytes / 4, budget, PHASE)?.iter().flat_map(Entry::of_chunk) {
                let moved = Entry { row: first_row + entry.row, column: entry.column / size as u32, ..entry };
                dealt[entry.column as usize % size].extend_from_slice(bytemuck::bytes_of(&moved));
            }
            let is_last = dense.rows() + entries.rows() == 0;
            let outgoing = dealt.into_iter().enumerate().map(|(owner, entries)| {
                let chunks = chunks.iter().map(|chunk| {
                    let pieces = (owner..dense_columns).step_by(size).map(|column| chunk.column(column));
                    (
                        chunk.rows(),
                        pieces.map(|piece| (piece.encoding as u8, Bytes::new(piece.bytes))).collect(),
                    )
                });
                encode(&Parcel { is_last, chunks: chunks.collect(), entries: ByteBuf::from(entries) })
            });
            let incoming = team.scatter(outgoing.collect())?;
            drop(chunks);
            let mut is_over = true;
            for (bytes, arrived) in incoming.iter().zip(&mut arrived) {
                let parcel: Parcel = decode(bytes)?;
                is_over &= parcel.is_last;
                self.unpack(parcel, arrived, budget)?;
            }
            if is_over {
                break;
            }
        }
        for [dense, entries] in arrived {
            self.dense.extend(dense);
            self.entries.extend(entries);
        }
        self.rows = rows.iter().sum();
        self.features = self.features.iter().copied().skip(rank).step_by(size).collect();
        self.dense_columns = (rank..dense_columns).step_by(size).len();
        Ok(())
    }

    fn unpack(
        &self,
        parcel: Parcel,
        [dense, entries]: &mut [Vec<StoredChunk>; 2],
        budget: &Budget,
    ) -> Result<()> {
        for (rows, columns) in parcel.chunks.into_iter().filter(|(_, columns)| !columns.is_empty()) {
            let pieces = columns.into_iter().map(|(encoding, bytes)| {
                let piece = Piece { encoding: *Encoding::ALL.get(usize::from(encoding))?, bytes };
                (piece.rows() == rows).then_some(piece.slice(0..piece.rows()))
            });
            let pieces = pieces.collect::<Option<Vec<_>>>().ok_or_else(Error::garbled)?;
            dense.push(self.dense.store(RawChunk::copy_of(rows, &pieces, budget, PHASE)?, budget)?);
        }
        let mut writer = EntryWriter::new(&self.entries, budget);
        (parcel.entries.chunks_exact(size_of::<Entry>()))
            .try_for_each(|bytes| writer.push(bytemuck::pod_read_unaligned(bytes)))?;
        entries.extend(writer.finish()?);
        Ok(())
    }
}
