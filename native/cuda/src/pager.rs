//! Keeps pages of bin codes on the device, or brings them back to it from the host or the disk.

use emberwood_data::{Budget, PageStore, Phase, Result, Scratch};
use emberwood_kernels::abi::{In, Out};
use emberwood_train::{Choices, Residence};

use crate::CudaDevice;
use crate::memory::DeviceArray;

pub struct Pager {
    host: Budget,
    codes: DeviceArray<u32>,
    /// None if there is one page, which stays on the device.
    store: Option<PageStore>,
}

/// The page being built. It starts as zeros, and kernels and the host may each write parts of it.
pub struct NewPage<'a>(&'a mut DeviceArray<u32>);

impl NewPage<'_> {
    pub fn output(&self) -> Out {
        self.0.output()
    }

    /// Writes words that the host has made.
    #[allow(dead_code, reason = "dense tiles are all written by kernels")]
    pub fn upload(&mut self, first_word: usize, words: &[u32]) -> Result<()> {
        self.0.upload_at(first_word, words)
    }
}

impl Pager {
    pub fn device_bytes(choices: &Choices) -> usize {
        choices.layout.max_of_pages(|page| page.words) * size_of::<u32>()
    }

    pub fn new(device: &CudaDevice, choices: &Choices, scratch: &Scratch) -> Result<Pager> {
        let page_words = choices.layout.max_of_pages(|page| page.words);
        Ok(Pager {
            host: device.host.clone(),
            codes: device.allocate(page_words, Phase::Binning, "bin codes")?,
            store: match choices.residence {
                Residence::Resident => None,
                Residence::Host => Some(PageStore::in_memory()),
                Residence::Disk => Some(PageStore::on_disk(page_words, scratch, &device.host)?),
            },
        })
    }

    /// Adds the next page, which `fill` writes.
    pub fn push(&mut self, words: usize, fill: impl FnOnce(&mut NewPage) -> Result<()>) -> Result<()> {
        // The padding between tiles leaves the device too, so it must not be left unwritten.
        self.codes.clear(words)?;
        fill(&mut NewPage(&mut self.codes))?;
        match &mut self.store {
            Some(store) => store.push(words, &self.host, |words| self.codes.download(words)),
            None => Ok(()),
        }
    }

    /// The codes, if they are all on the device.
    pub fn resident_codes(&self) -> Option<In> {
        self.store.is_none().then(|| self.codes.input())
    }

    /// Shows `visit` the number and the codes of each wanted page, in whichever order is fastest.
    /// The codes stay in place for the kernels that it queues.
    pub fn visit(&mut self, wanted: &[usize], mut visit: impl FnMut(usize, In) -> Result<()>) -> Result<()> {
        let codes = self.codes.input();
        match &mut self.store {
            None => wanted.iter().try_for_each(|&page| visit(page, codes)),
            Some(store) => store.visit(wanted, |place, words| {
                self.codes.upload(words).and_then(|()| visit(wanted[place], codes))
            }),
        }
    }
}
