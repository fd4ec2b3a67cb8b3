//! Which child a row moves to.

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
    pub padding: u32,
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
            padding: 0,
        }
    }
}
