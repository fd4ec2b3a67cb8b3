//! Pages of bin codes that do not fit on their device.

use std::sync::mpsc;

use crate::error::{Phase, Result};
use crate::memory::{Budget, Buffer};
use crate::spill::{Scratch, SpillFile};

pub struct PageStore(Pages);

enum Pages {
    Memory(Vec<Buffer<u32>>),
    Disk {
        file: SpillFile,
        /// Each page's offset and words.
        extents: Vec<(u64, usize)>,
        /// One is read into while the other is used.
        buffers: [Buffer<u32>; 2],
    },
}

const PURPOSE: &str = "pages of bin codes";

impl PageStore {
    pub fn in_memory() -> PageStore {
        PageStore(Pages::Memory(Vec::new()))
    }

    pub fn on_disk(max_page_words: usize, scratch: &Scratch, budget: &Budget) -> Result<PageStore> {
        let buffer = || budget.zeroed(max_page_words, Phase::Binning, PURPOSE);
        Ok(PageStore(Pages::Disk {
            file: SpillFile::new(scratch.clone()),
            extents: Vec::new(),
            buffers: [buffer()?, buffer()?],
        }))
    }

    /// Adds the next page, which `fill` writes over zeros or over an earlier page's words.
    pub fn push(
        &mut self,
        words: usize,
        budget: &Budget,
        fill: impl FnOnce(&mut [u32]) -> Result<()>,
    ) -> Result<()> {
        match &mut self.0 {
            Pages::Memory(pages) => {
                let mut page = budget.zeroed(words, Phase::Binning, PURPOSE)?;
                fill(&mut page)?;
                pages.push(page);
            }
            Pages::Disk { file, extents, buffers } => {
                let page = &mut buffers[extents.len() % 2][..words];
                fill(page)?;
                extents.push((file.append(bytemuck::cast_slice(page))?, words));
            }
        }
        Ok(())
    }

    /// Shows `visit` each wanted page with its place in `wanted`. The next is read from disk meanwhile.
    pub fn visit(
        &mut self,
        wanted: &[usize],
        mut visit: impl FnMut(usize, &[u32]) -> Result<()>,
    ) -> Result<()> {
        let (file, extents, buffers) = match &mut self.0 {
            Pages::Memory(pages) => {
                return (0..).zip(wanted).try_for_each(|(place, &page)| visit(place, &pages[page]));
            }
            Pages::Disk { file, extents, buffers } => (&*file, &*extents, buffers),
        };
        // Either side stops when the other drops its end of a channel, so an error leaves no one waiting.
        std::thread::scope(|scope| {
            let ((give_back, empty), (hand_over, filled)) = (mpsc::channel(), mpsc::channel());
            buffers
                .iter_mut()
                .for_each(|buffer| give_back.send(&mut **buffer).expect("the receiver is here"));
            scope.spawn(move || {
                for (&page, buffer) in wanted.iter().zip(empty) {
                    let (offset, words): (u64, usize) = extents[page];
                    let buffer: &mut [u32] = buffer;
                    let outcome = file.read(offset, bytemuck::cast_slice_mut(&mut buffer[..words]));
                    if hand_over.send(outcome.map(|()| (buffer, words))).is_err() {
                        return;
                    }
                }
            });
            for (place, page) in filled.into_iter().enumerate() {
                let (buffer, words) = page?;
                visit(place, &buffer[..words])?;
                // The reader has gone once it has read the last page.
                let _ = give_back.send(buffer);
            }
            Ok(())
        })
    }
}
