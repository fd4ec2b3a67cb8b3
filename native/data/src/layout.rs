//! Where each column's bin codes and histogram cells lie. Both devices use this one layout.
//!
//! Columns are sorted by their number of bins and taken eight at a time, as a group whose codes are
//! 4, 8 or 16 bits wide. Groups are packed into tiles of up to 32 bytes a row. A tile's rows follow
//! each other in memory, so a row of a tile costs one cache line or one GPU sector.
//!
//! Sparse columns follow in tiles of their own. Such a tile starts with the word at which each row's entries
//! start, and the word at which the last row's end. An entry is the number of its cell in the tile's
//! histogram, `bin * 8 + lane`, and a row's entries ascend.
//!
//! A page is a run of tiles, with all their rows, that is on a device at one time. Paging by feature
//! means that a page's histograms are complete when it has been read once.

use std::cmp::Reverse;
use std::ops::Range;

use crate::binning::Binning;

/// Features in a group.
pub const LANES: usize = 8;
/// The most 32-bit words in a row of a tile.
pub const TILE_WORDS: usize = 8;
const CACHE_LINE_WORDS: usize = 16;
/// A sparse tile of this many bins has a histogram as large as the second-level cache.
const SPARSE_TILE_BINS: usize = 4096;
/// Every sparse tile spends a word on each row, so it should have several entries or cells for each too.
const SPARSE_LOAD: usize = 4;

/// What the layout of a column depends on.
#[derive(Clone, Copy, Debug)]
pub struct ColumnShape {
    pub feature: u32,
    pub bins: usize,
    pub absent_code: u32,
    /// None for a dense column.
    pub entries: Option<u32>,
}

impl Binning {
    /// Takes the number of entries in each sparse column.
    pub fn shapes(&self, entries: &[u32]) -> Vec<ColumnShape> {
        let entries = std::iter::repeat_n(None, self.dense_columns).chain(entries.iter().copied().map(Some));
        let shapes = self.columns.iter().zip(entries).map(|(column, entries)| ColumnShape {
            feature: column.feature,
            bins: column.cuts.bins(),
            absent_code: column.absent_code,
            entries,
        });
        shapes.collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Group {
    /// The lanes in use. The last dense group and the last sparse one may have fewer than [`LANES`].
    pub lanes: usize,
    pub features: [u32; LANES],
    pub columns: [u32; LANES],
    pub absent_codes: [u16; LANES],
    /// The width of its codes, or zero if it is sparse.
    pub bits: usize,
    /// The most bins that any of its features has.
    pub bins: usize,
    pub tile: usize,
    /// Where its codes start in a row of the tile. Lane 0 is in the lowest bits.
    pub word: usize,
    /// Where its bins start in a node's histogram.
    pub first_bin: usize,
}

impl Group {
    pub fn words(&self) -> usize {
        self.bits * LANES / 32
    }

    pub fn is_sparse(&self) -> bool {
        self.bits == 0
    }

    /// Its part of a node's histogram.
    pub fn bin_range(&self) -> Range<usize> {
        self.first_bin..self.first_bin + self.bins
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tile {
    pub groups: Range<usize>,
    /// Words in a row, or zero if it is sparse.
    pub stride: usize,
    pub entries: usize,
    pub page: usize,
    /// Its words in its page. They start on a cache line, and [`TILE_WORDS`] can be read at any dense row.
    pub words: Range<usize>,
    /// Its groups' part of a node's histogram.
    pub bins: Range<usize>,
}

impl Tile {
    pub fn is_sparse(&self) -> bool {
        self.stride == 0
    }

    fn has_room_for(&self, group: &Group, rows: usize, max_stride: usize) -> bool {
        match (self.is_sparse(), group.is_sparse()) {
            (false, false) => self.stride + group.words() <= max_stride,
            (true, true) => {
                let is_large = self.entries >= (SPARSE_LOAD * max_stride * rows).min(1 << 30);
                let is_worthwhile = self.entries + self.bins.len() * LANES >= SPARSE_LOAD * rows;
                !(is_large || (is_worthwhile && self.bins.len() >= SPARSE_TILE_BINS))
            }
            _ => false,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Page {
    pub tiles: Range<usize>,
    pub groups: Range<usize>,
    pub bins: Range<usize>,
    pub words: usize,
}

#[derive(Clone, Debug)]
pub struct BinLayout {
    rows: usize,
    groups: Vec<Group>,
    tiles: Vec<Tile>,
    pages: Vec<Page>,
    /// Each column's group times [`LANES`], plus its lane.
    places: Vec<u32>,
}

impl BinLayout {
    /// A tile has at least one group and a page one tile, whatever the limits on words in a tile's row and in a
    /// page.
    pub fn new(columns: &[ColumnShape], rows: usize, max_stride: usize, max_page_words: usize) -> BinLayout {
        let places = vec![0; columns.len()];
        let mut layout = BinLayout { rows, groups: Vec::new(), tiles: Vec::new(), pages: Vec::new(), places };
        let mut order: Vec<usize> = (0..columns.len()).collect();
        // Frequent entries lie together, so that their cells stay in the cache.
        order.sort_by_key(|&index| {
            (columns[index].entries.is_some(), Reverse((columns[index].bins, columns[index].entries)))
        });
        let (dense, sparse) =
            order.split_at(order.partition_point(|&index| columns[index].entries.is_none()));
        for members in dense.chunks(LANES).chain(sparse.chunks(LANES)) {
            layout.add_group(members, columns, max_stride.min(TILE_WORDS));
        }
        layout.with_pages(max_page_words)
    }

    fn add_group(&mut self, members: &[usize], columns: &[ColumnShape], max_stride: usize) {
        let (index, first_bin, ColumnShape { bins, entries, .. }) =
            (self.groups.len(), self.histogram_bins(), columns[members[0]]);
        let bits = if entries.is_some() {
            0
        } else {
            [4, 8].into_iter().find(|bits| bins <= 1 << bits).unwrap_or(16)
        };
        let mut group = Group { lanes: members.len(), bits, bins, first_bin, ..Group::default() };
        if !self.tiles.last().is_some_and(|tile| tile.has_room_for(&group, self.rows, max_stride)) {
            self.tiles.push(Tile { groups: index..index, bins: first_bin..first_bin, ..Tile::default() });
        }
        group.tile = self.tiles.len() - 1;
        let tile = &mut self.tiles[group.tile];
        for (lane, &member) in members.iter().enumerate() {
            let ColumnShape { feature, absent_code, entries, .. } = columns[member];
            (group.columns[lane], group.features[lane], group.absent_codes[lane]) =
                (member as u32, feature, absent_code as u16);
            self.places[member] = (index * LANES + lane) as u32;
            tile.entries += entries.unwrap_or(0) as usize;
        }
        group.word = tile.stride;
        (tile.groups.end, tile.stride, tile.bins.end) =
            (index + 1, tile.stride + group.words(), first_bin + bins);
        self.groups.push(group);
    }

    /// The same tiles, in pages of another size.
    pub fn with_pages(mut self, max_page_words: usize) -> BinLayout {
        let pages = &mut self.pages;
        pages.clear();
        for (index, tile) in self.tiles.iter_mut().enumerate() {
            let words = if tile.is_sparse() {
                (self.rows + 1 + tile.entries).next_multiple_of(CACHE_LINE_WORDS)
            } else {
                tile.stride * (self.rows + TILE_WORDS).next_multiple_of(CACHE_LINE_WORDS)
            };
            if pages.last().is_none_or(|page| page.words + words > max_page_words) {
                pages.push(Page {
                    tiles: index..index,
                    groups: tile.groups.clone(),
                    bins: tile.bins.clone(),
                    words: 0,
                });
            }
            tile.page = pages.len() - 1;
            let page = &mut pages[tile.page];
            tile.words = page.words..page.words + words;
            (page.tiles.end, page.groups.end, page.bins.end, page.words) =
                (index + 1, tile.groups.end, tile.bins.end, tile.words.end);
        }
        self
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    pub fn tiles(&self) -> &[Tile] {
        &self.tiles
    }

    pub fn pages(&self) -> &[Page] {
        &self.pages
    }

    pub fn groups_of(&self, tile: &Tile) -> &[Group] {
        &self.groups[tile.groups.clone()]
    }

    pub fn has_sparse(&self) -> bool {
        self.tiles.last().is_some_and(Tile::is_sparse)
    }

    /// A page's dense tiles, and the sparse ones that follow them.
    pub fn tiles_of(&self, page: &Page) -> [Range<usize>; 2] {
        let middle =
            page.tiles.start + self.tiles[page.tiles.clone()].partition_point(|tile| !tile.is_sparse());
        [page.tiles.start..middle, middle..page.tiles.end]
    }

    /// A page's dense columns, lane by lane. Only the last dense group can have empty lanes.
    pub fn dense_columns_of(&self, page: &Page) -> Vec<usize> {
        let dense = self.groups[page.groups.clone()].iter().take_while(|group| !group.is_sparse());
        dense.flat_map(|group| &group.columns[..group.lanes]).map(|&column| column as usize).collect()
    }

    /// The words of all pages.
    pub fn words(&self) -> usize {
        self.pages.iter().map(|page| page.words).sum()
    }

    /// The most that any page has of something.
    pub fn max_of_pages(&self, measure: impl Fn(&Page) -> usize) -> usize {
        self.pages.iter().map(measure).max().unwrap_or(0)
    }

    /// Bins in a node's histogram. Each has a gradient sum and a hessian sum for every lane.
    pub fn histogram_bins(&self) -> usize {
        self.tiles.last().map_or(0, |tile| tile.bins.end)
    }

    /// The most bins in a dense tile, and in a sparse one.
    pub fn max_tile_bins(&self) -> [usize; 2] {
        [false, true].map(|is_sparse| {
            let tiles = self.tiles.iter().filter(|tile| tile.is_sparse() == is_sparse);
            tiles.map(|tile| tile.bins.len()).max().unwrap_or(0)
        })
    }

    /// A group's part of its tile's histogram.
    pub fn bins_in_tile(&self, group: &Group) -> Range<usize> {
        let start = group.first_bin - self.tiles[group.tile].bins.start;
        start..start + group.bins
    }

    /// A column's place among the lanes of all groups.
    pub fn lane_number(&self, column: usize) -> u32 {
        self.places[column]
    }

    /// A column's group and lane.
    pub fn place(&self, column: usize) -> (&Group, usize) {
        let place = self.places[column] as usize;
        (&self.groups[place / LANES], place % LANES)
    }
}
