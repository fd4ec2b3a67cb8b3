//! The history of every byte of an allocation or shared variable.

use std::convert::Infallible;

use super::clock::Stamp;
use crate::abi::Access;

const PAGE: usize = 1024;

/// The last access of each kind.
#[derive(Clone, Copy)]
pub struct History([Stamp; 4]);

impl History {
    const UNWRITTEN: Self = Self([Stamp::NEVER; 4]);
    const WRITTEN: Self = {
        let mut history = Self::UNWRITTEN;
        history.set(Access::Write, Stamp::HOST);
        history
    };

    pub fn last(&self, access: Access) -> Stamp {
        self.0[access as usize]
    }

    pub const fn set(&mut self, access: Access, stamp: Stamp) {
        self.0[access as usize] = stamp;
    }
}

/// Bytes share a history until an access tells them apart, so the result is exact for every byte
/// while an array of words costs one step a word.
#[derive(Clone)]
struct Page {
    /// Each history stands for `1 << shift` bytes.
    shift: u32,
    histories: Vec<History>,
}

impl Page {
    fn uniform(history: History) -> Self {
        Self { shift: PAGE.ilog2(), histories: vec![history] }
    }

    #[cold]
    fn split(&mut self, shift: u32) {
        let coarser = self.shift - shift;
        self.histories = (0..PAGE >> shift).map(|index| self.histories[index >> coarser]).collect();
        self.shift = shift;
    }
}

pub struct Shadow(Vec<Page>);

impl Shadow {
    pub fn unwritten(size: usize) -> Self {
        Self(vec![Page::uniform(History::UNWRITTEN); size.div_ceil(PAGE)])
    }

    pub fn written(size: usize) -> Self {
        Self(vec![Page::uniform(History::WRITTEN); size.div_ceil(PAGE)])
    }

    /// Visits the histories of exactly these bytes, in order, until one visit fails.
    #[inline]
    pub fn update<E>(
        &mut self,
        mut offset: usize,
        size: usize,
        mut visit: impl FnMut(&mut History) -> Result<(), E>,
    ) -> Result<(), E> {
        let end = offset + size;
        while offset < end {
            let page = &mut self.0[offset / PAGE];
            let shift = (offset | end).trailing_zeros();
            if shift < page.shift {
                // Only the pages at the two ends of a long range need splitting.
                let needed = (offset | end.min((offset / PAGE + 1) * PAGE)).trailing_zeros();
                if needed < page.shift {
                    page.split(needed);
                }
            }
            visit(&mut page.histories[(offset % PAGE) >> page.shift])?;
            offset += 1 << page.shift;
        }
        Ok(())
    }

    pub fn record_host_write(&mut self, offset: usize, size: usize) {
        let Ok(()) = self.update(offset, size, |history| {
            *history = History::WRITTEN;
            Ok::<_, Infallible>(())
        });
    }

    pub fn first_unwritten(&self, offset: usize, size: usize) -> Option<usize> {
        let mut at = offset;
        while at < offset + size {
            let page = &self.0[at / PAGE];
            if page.histories[(at % PAGE) >> page.shift].last(Access::Write) == Stamp::NEVER {
                return Some(at);
            }
            at = ((at >> page.shift) + 1) << page.shift;
        }
        None
    }
}
