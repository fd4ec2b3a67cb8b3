//! A worker's bin codes, in memory or paged from disk.

use emberwood_data::{Buffer, PageStore, Phase, Result};
use emberwood_train::{Choices, PackedRoute, Residence};
use rayon::prelude::*;

use crate::bin::Binner;
use crate::route::Router;

const ROUTED_ROWS: usize = 16_384;

pub enum Codes {
    Resident(Buffer<u32>),
    Paged(PageStore),
}

impl Codes {
    pub fn bytes(choices: &Choices) -> usize {
        match choices.residence {
            Residence::Resident => choices.layout.words() * size_of::<u32>(),
            Residence::Host | Residence::Disk => choices.store_bytes(),
        }
    }

    pub fn from_raw(binner: Binner) -> Result<Codes> {
        let (choices, budget) = (binner.input.choices, binner.budget);
        let layout = &choices.layout;
        if choices.residence == Residence::Resident {
            let mut words = budget.zeroed(layout.words(), Phase::Binning, "bin codes")?;
            binner.bin(&layout.pages()[0], &mut words)?;
            return Ok(Codes::Resident(words));
        }
        let mut store = PageStore::on_disk(layout, choices.host_pages, binner.input.scratch, budget)?;
        for page in layout.pages() {
            store.push(page.words, |words| binner.bin(page, words))?;
        }
        Ok(Codes::Paged(store))
    }

    /// With resident codes the caller routes the rows on its own way through them. Paged codes are routed
    /// here, which takes a pass for each page that a split reads, and the router then has nothing left to do.
    pub fn router<'a>(&'a mut self, routes: &[PackedRoute], nodes: &mut [u32]) -> Result<Router<'a>> {
        match self {
            Codes::Resident(words) => Ok(Router::new(routes.to_vec(), words, nodes.len())),
            Codes::Paged(store) => route_pages(store, routes, nodes),
        }
    }
}

pub fn route_pages(
    store: &mut PageStore,
    routes: &[PackedRoute],
    nodes: &mut [u32],
) -> Result<Router<'static>> {
    store.visit(&PackedRoute::pages(routes), |page, words| {
        let router = Router::new(PackedRoute::within_page(routes, page), words, nodes.len());
        nodes
            .par_chunks_mut(ROUTED_ROWS)
            .enumerate()
            .for_each(|(run, nodes)| router.route(run * ROUTED_ROWS, nodes));
        Ok(())
    })?;
    Ok(Router::new(PackedRoute::staying(routes), &[0], nodes.len()))
}
