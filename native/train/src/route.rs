//! Which child a row moves to.

use std::collections::BTreeSet;

use bytemuck::{Pod, Zeroable};
use emberwood_data::BinLayout;

/// A split, in terms of bin codes.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    pub feature: usize,
    pub bin: u32,
    pub missing_goes_left: bool,
    pub left: u32,
}

/// A route as devices apply it, with one load and one comparison:
/// `left + ((words[first_word + row * stride] & mask) - low > span)`, in wrapping arithmetic.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct PackedRoute {
    pub first_word: u64,
    pub stride: u32,
    pub mask: u32,
    pub low: u32,
    pub span: u32,
    pub left: u32,
    pub page: u32,
}

impl PackedRoute {
    /// Keeps a node's rows where they are.
    pub fn stay(node: u32) -> PackedRoute {
        PackedRoute { left: node, ..PackedRoute::default() }
    }

    /// One more than the highest node that `routes` can lead to.
    pub fn nodes_reached(routes: &[PackedRoute]) -> usize {
        routes.iter().map(|route| route.left as usize + 1 + usize::from(route.mask != 0)).max().unwrap_or(0)
    }

    /// Routes that keep every row in its node, whether or not it has yet followed `routes`.
    pub fn staying(routes: &[PackedRoute]) -> Vec<PackedRoute> {
        (0..PackedRoute::nodes_reached(routes) as u32).map(PackedRoute::stay).collect()
    }

    /// The pages that `routes` read, ascending.
    pub fn pages(routes: &[PackedRoute]) -> Vec<usize> {
        let reading = routes.iter().filter(|route| route.mask != 0);
        reading.map(|route| route.page as usize).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Routes that move only the rows whose split reads `page`.
    pub fn within_page(routes: &[PackedRoute], page: usize) -> Vec<PackedRoute> {
        let mut within = PackedRoute::staying(routes);
        within
            .iter_mut()
            .zip(routes)
            .filter(|(_, route)| route.page as usize == page)
            .for_each(|(within, route)| *within = *route);
        within
    }

    pub fn new(route: Route, layout: &BinLayout) -> PackedRoute {
        let position = layout.position(route.feature);
        // Starting the left range at code 1 makes the missing code wrap around to the right.
        let low = u32::from(!route.missing_goes_left);
        PackedRoute {
            first_word: position.first_word as u64,
            stride: position.stride as u32,
            mask: position.mask << position.shift,
            low: low << position.shift,
            span: (route.bin - low) << position.shift,
            left: route.left,
            page: position.page as u32,
        }
    }
}
