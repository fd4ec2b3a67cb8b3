//! Which child a row moves to.

use std::collections::BTreeSet;

use bytemuck::{Pod, Zeroable};
use emberwood_data::{BinLayout, LANES};

use crate::device::MAX_LISTED;

/// A split, in terms of bin codes.
#[derive(Clone, Debug)]
pub struct Route {
    pub node: u32,
    pub column: usize,
    /// Codes from 1 up to this one go left.
    pub bin: u32,
    /// For a categorical split, in place of that: the codes that go right.
    pub codes: Vec<u32>,
    pub missing_goes_left: bool,
    pub left: u32,
}

/// One step down a tree. Rows in other nodes stay where they are.
#[derive(Clone, Debug)]
pub struct Routes {
    /// The tree's nodes, the new children included.
    pub nodes: usize,
    pub splits: Vec<Route>,
}

/// A route on a dense column as devices apply it, with one load and one comparison:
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
    padding: u32,
}

impl PackedRoute {
    pub fn staying(node: u32) -> PackedRoute {
        PackedRoute { left: node, ..PackedRoute::default() }
    }
}

/// A route on a sparse column: `left + (code - low > span)`. Rows stay where they are if `left` is zero.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SparseRoute {
    /// Where its tile starts in its page.
    pub first_word: u64,
    /// The cell of code 0, and the end of its group's cells.
    pub first_cell: u32,
    pub end_cell: u32,
    pub absent_code: u32,
    pub low: u32,
    pub span: u32,
    pub left: u32,
}

/// A route on a categorical column. Rows stay where they are if `left` is zero.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct CategoryRoute {
    /// A row's code is `(words[first_word + row * stride] >> shift) & mask`.
    pub first_word: u64,
    pub stride: u32,
    pub shift: u32,
    pub mask: u32,
    pub missing_goes_right: u32,
    pub left: u32,
    pub count: u32,
    /// The codes that go right. The last is repeated to fill it.
    pub codes: [u16; MAX_LISTED],
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Dense,
    Sparse,
    Categorical,
}

impl Route {
    /// Starting the left range at code 1 makes the missing code wrap around to the right.
    fn low_and_span(&self) -> (u32, u32) {
        let low = u32::from(!self.missing_goes_left);
        (low, self.bin - low)
    }
}

impl Routes {
    pub fn staying(nodes: usize) -> Routes {
        Routes { nodes, splits: Vec::new() }
    }

    /// The pages that the splits read, ascending.
    pub fn pages(&self, layout: &BinLayout) -> Vec<usize> {
        let pages = self.splits.iter().map(|route| layout.tiles()[layout.place(route.column).0.tile].page);
        pages.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Each node's route through the dense columns of a page. None if no row would move.
    pub fn dense(&self, layout: &BinLayout, page: usize) -> Option<Vec<PackedRoute>> {
        self.table(layout, page, Form::Dense, PackedRoute::staying, |route| {
            let ((group, lane), (low, span)) = (layout.place(route.column), route.low_and_span());
            let (tile, bit) = (&layout.tiles()[group.tile], lane * group.bits);
            PackedRoute {
                first_word: (tile.words.start + group.word + bit / 32) as u64,
                stride: tile.stride as u32,
                mask: ((1 << group.bits) - 1) << (bit % 32),
                low: low << (bit % 32),
                span: span << (bit % 32),
                left: route.left,
                padding: 0,
            }
        })
    }

    /// The same for its sparse columns.
    pub fn sparse(&self, layout: &BinLayout, page: usize) -> Option<Vec<SparseRoute>> {
        self.table(
            layout,
            page,
            Form::Sparse,
            |_| SparseRoute::default(),
            |route| {
                let ((group, lane), (low, span)) = (layout.place(route.column), route.low_and_span());
                let bins = layout.bins_in_tile(group);
                SparseRoute {
                    first_word: layout.tiles()[group.tile].words.start as u64,
                    first_cell: (bins.start * LANES + lane) as u32,
                    end_cell: (bins.end * LANES) as u32,
                    absent_code: group.absent_codes[lane].into(),
                    low,
                    span,
                    left: route.left,
                }
            },
        )
    }

    /// The same for its categorical columns.
    pub fn categorical(&self, layout: &BinLayout, page: usize) -> Option<Vec<CategoryRoute>> {
        self.table(
            layout,
            page,
            Form::Categorical,
            |_| CategoryRoute::zeroed(),
            |route| {
                let (group, lane) = layout.place(route.column);
                let (tile, bit) = (&layout.tiles()[group.tile], lane * group.bits);
                CategoryRoute {
                    first_word: (tile.words.start + group.word + bit / 32) as u64,
                    stride: tile.stride as u32,
                    shift: bit as u32 % 32,
                    mask: (1 << group.bits) - 1,
                    missing_goes_right: (!route.missing_goes_left).into(),
                    left: route.left,
                    count: route.codes.len() as u32,
                    codes: std::array::from_fn(|place| route.codes[place.min(route.codes.len() - 1)] as u16),
                }
            },
        )
    }

    fn table<T>(
        &self,
        layout: &BinLayout,
        page: usize,
        form: Form,
        stay: impl Fn(u32) -> T,
        pack: impl Fn(&Route) -> T,
    ) -> Option<Vec<T>> {
        let mut table: Option<Vec<T>> = None;
        for route in &self.splits {
            let tile = &layout.tiles()[layout.place(route.column).0.tile];
            let own = if tile.is_sparse() {
                Form::Sparse
            } else if route.codes.is_empty() {
                Form::Dense
            } else {
                Form::Categorical
            };
            if tile.page == page && own == form {
                table.get_or_insert_with(|| (0..self.nodes as u32).map(&stay).collect())
                    [route.node as usize] = pack(route);
            }
        }
        table
    }
}
