//! Pages of bin codes that do not fit on their device.

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Error, Phase, Result};
use crate::layout::BinLayout;
use crate::memory::{Budget, Buffer};
use crate::slots::{Held, Slots, Turn};
use crate::spill::{BLOCK_BYTES, Scratch, SpillFile};

const PURPOSE: &str = "pages of bin codes";
const BLOCK_WORDS: usize = BLOCK_BYTES / size_of::<u32>();
/// A page is read in parts, several at a time, so that the disk stays busy while others are decrypted.
const READ_WORDS: usize = (512 << 10) / size_of::<u32>();
const READERS: usize = 4;

pub struct PageStore {
    /// Every page, or the slots of a store on disk.
    memory: Buffer<u32>,
    pages: Vec<Extent>,
    disk: Option<Disk>,
}

/// A page's words, in memory or in the file.
#[derive(Clone, Copy)]
struct Extent {
    start: usize,
    words: usize,
}

struct Disk {
    file: SpillFile,
    slots: Slots,
    slot_words: usize,
    readers: ThreadPool,
}

fn slot_words(layout: &BinLayout) -> usize {
    layout.max_of_pages(|page| page.words).max(1).next_multiple_of(BLOCK_WORDS)
}

impl PageStore {
    /// What a store on disk takes in memory.
    pub fn slot_bytes(layout: &BinLayout, slots: usize) -> usize {
        slots * slot_words(layout) * size_of::<u32>()
    }

    pub fn in_memory(layout: &BinLayout, budget: &Budget) -> Result<PageStore> {
        Ok(PageStore {
            memory: budget.mapped(layout.words(), Phase::Binning, PURPOSE)?,
            pages: Vec::new(),
            disk: None,
        })
    }

    /// It keeps up to `slots` pages in memory.
    pub fn on_disk(
        layout: &BinLayout,
        slots: usize,
        scratch: &Scratch,
        budget: &Budget,
    ) -> Result<PageStore> {
        let memory = budget.mapped(slots * slot_words(layout), Phase::Binning, PURPOSE)?;
        // The system's cache is worth its copy only if the whole file stays there. That takes memory which is
        // free although the fit may not plan on it, as when Spark's allowance is all that forces paging.
        let is_cached =
            (layout.words() * size_of::<u32>()) as u64 <= budget.available().saturating_sub(budget.free());
        let file =
            if is_cached { SpillFile::new(scratch.clone()) } else { SpillFile::uncached(scratch.clone()) };
        let readers = ThreadPoolBuilder::new()
            .num_threads(READERS)
            .thread_name(|index| format!("emberwood-disk-{index}"));
        let readers = readers
            .build()
            .map_err(|error| Error::Disk(format!("cannot start the threads that read pages: {error}")))?;
        let disk = Disk { file, slots: Slots::new(slots), slot_words: slot_words(layout), readers };
        Ok(PageStore { memory, pages: Vec::new(), disk: Some(disk) })
    }

    /// The memory that every visit shows a part of. It never moves, and has the system's pages to itself.
    pub fn memory(&self) -> &[u32] {
        &self.memory
    }

    /// Adds the next page, which `fill` writes over zeros or over an earlier page's words.
    pub fn push(&mut self, words: usize, fill: impl FnOnce(&mut [u32]) -> Result<()>) -> Result<()> {
        let start = match &mut self.disk {
            None => {
                let start = self.pages.last().map_or(0, |last| last.start + last.words);
                fill(&mut self.memory[start..][..words])?;
                start
            }
            Some(Disk { file, slots, slot_words, .. }) => {
                let blocks =
                    &mut self.memory[slots.push() * *slot_words..][..words.next_multiple_of(BLOCK_WORDS)];
                fill(&mut blocks[..words])?;
                file.append_in_place(bytemuck::cast_slice_mut(blocks))? as usize / size_of::<u32>()
            }
        };
        self.pages.push(Extent { start, words });
        Ok(())
    }

    /// Shows `visit` the number and the words of each wanted page, in whichever order is fastest.
    /// The next page is read from disk meanwhile.
    pub fn visit(
        &mut self,
        wanted: &[usize],
        mut visit: impl FnMut(usize, &[u32]) -> Result<()>,
    ) -> Result<()> {
        let pages = &self.pages;
        let Some(Disk { file, slots, slot_words, readers }) = &mut self.disk else {
            return wanted
                .iter()
                .try_for_each(|&page| visit(page, &self.memory[pages[page].start..][..pages[page].words]));
        };
        let mut buffers: Vec<&mut [u32]> = self.memory.chunks_mut(*slot_words).collect();
        let mut visit_all = |held: &[Held], buffers: &[&mut [u32]]| {
            held.iter().try_for_each(|&Held { page, slot }| visit(page, &buffers[slot][..pages[page].words]))
        };
        let (mut tour, missing) = slots.tour(wanted);
        for page in missing {
            let Turn { first, load, meanwhile } = tour.turn(page);
            visit_all(first.as_slice(), &buffers)?;
            let (buffer, mut loaded) = (std::mem::take(&mut buffers[load.slot]), Ok(()));
            readers.in_place_scope(|scope| {
                scope.spawn(|_| loaded = read(file, pages[page], buffer));
                visit_all(&meanwhile, &buffers)
            })?;
            loaded?;
            buffers[load.slot] = buffer;
        }
        visit_all(&tour.finish(), &buffers)
    }
}

fn read(file: &SpillFile, page: Extent, buffer: &mut [u32]) -> Result<()> {
    let parts = buffer[..page.words.next_multiple_of(BLOCK_WORDS)].chunks_mut(READ_WORDS).enumerate();
    // A bridge hands the parts out in order, which spares a spinning disk its seeks.
    parts.par_bridge().try_for_each(|(index, part)| {
        let offset = (page.start + index * READ_WORDS) * size_of::<u32>();
        file.read(offset as u64, bytemuck::cast_slice_mut(part))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::ColumnShape;

    #[test]
    fn every_store_gives_its_pages_back_even_after_a_failed_visit() {
        // Five pages, each of more than one read and not of whole blocks.
        let column = ColumnShape { feature: 0, bins: 256, absent_code: 0, entries: None };
        let (layout, budget) = (BinLayout::new(&[column; 40], 70_000, 1, 0), Budget::host(u64::MAX));
        let word = |page: usize, index: usize| (page << 24 | index) as u32;
        let on_disk = |slots, encrypt| {
            PageStore::on_disk(&layout, slots, &Scratch { encrypt, ..Scratch::default() }, &budget)
        };
        for store in [PageStore::in_memory(&layout, &budget), on_disk(2, true), on_disk(3, false)] {
            let mut store = store.unwrap();
            for (number, page) in layout.pages().iter().enumerate() {
                let fill = |words: &mut [u32]| {
                    words.iter_mut().enumerate().for_each(|(index, value)| *value = word(number, index));
                    Ok(())
                };
                store.push(page.words, fill).unwrap();
            }
            for wanted in [&[0, 1, 2, 3, 4][..], &[1, 4], &[], &[0, 1, 2, 3, 4]] {
                let mut seen = Vec::new();
                let check = |page: usize, words: &[u32]| {
                    assert!(
                        words
                            .iter()
                            .copied()
                            .eq((0..layout.pages()[page].words).map(|index| word(page, index)))
                    );
                    seen.push(page);
                    Ok(())
                };
                store.visit(wanted, check).unwrap();
                seen.sort_unstable();
                assert_eq!(seen, wanted);
                let fail = |page, _: &[u32]| if page == 0 { Err(Error::Data("stop".into())) } else { Ok(()) };
                assert!(store.visit(&[0, 2, 3], fail).is_err());
            }
        }
    }
}
