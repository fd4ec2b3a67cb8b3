//! Where each feature's bin codes and histogram cells lie. Both devices use this one layout.
//!
//! Features are sorted by their number of bins and taken eight at a time, as a group whose codes are
//! 4, 8 or 16 bits wide. Groups are packed into tiles of up to 32 bytes a row. A tile's rows follow
//! each other in memory, so a row of a tile costs one cache line or one GPU sector.

use std::cmp::Reverse;
use std::ops::Range;

use crate::cuts::Cuts;

/// Features in a group.
pub const LANES: usize = 8;
/// The most 32-bit words in a row of a tile.
pub const TILE_WORDS: usize = 8;

#[derive(Clone, Debug)]
pub struct Group {
    /// The feature in each lane. The last group may have fewer than [`LANES`].
    pub features: Vec<usize>,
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
}

#[derive(Clone, Debug)]
pub struct Tile {
    pub groups: Range<usize>,
    /// Words in a row.
    pub stride: usize,
    /// Words in a row of all earlier tiles.
    pub words_before: usize,
    /// Its groups' part of a node's histogram.
    pub bins: Range<usize>,
}

/// A feature's code in row `r` is `(words[first_word + r * stride] >> shift) & mask`.
#[derive(Clone, Copy, Debug)]
pub struct CodePosition {
    pub first_word: usize,
    pub stride: usize,
    pub shift: u32,
    pub mask: u32,
}

#[derive(Clone, Debug)]
pub struct BinLayout {
    rows: usize,
    groups: Vec<Group>,
    tiles: Vec<Tile>,
    /// Each feature's group times [`LANES`], plus its lane.
    places: Vec<usize>,
}

impl BinLayout {
    pub fn new(cuts: &[Cuts], rows: usize) -> BinLayout {
        let mut order: Vec<usize> = (0..cuts.len()).collect();
        order.sort_by_key(|&feature| Reverse(cuts[feature].bins()));
        let mut places = vec![0; cuts.len()];
        order.iter().enumerate().for_each(|(place, &feature)| places[feature] = place);

        let mut groups = Vec::new();
        let mut tiles = vec![Tile { groups: 0..0, stride: 0, words_before: 0, bins: 0..0 }];
        for features in order.chunks(LANES) {
            let bins = cuts[features[0]].bins();
            let bits = [4, 8].into_iter().find(|bits| bins <= 1 << bits).unwrap_or(16);
            let mut group = Group { features: features.to_vec(), bits, bins, tile: 0, word: 0, first_bin: 0 };
            let last = tiles[tiles.len() - 1].clone();
            if last.stride + group.words() > TILE_WORDS {
                let (groups, bins) = (last.groups.end..last.groups.end, last.bins.end..last.bins.end);
                tiles.push(Tile { groups, stride: 0, words_before: last.words_before + last.stride, bins });
            }
            group.tile = tiles.len() - 1;
            let tile = &mut tiles[group.tile];
            (group.word, group.first_bin) = (tile.stride, tile.bins.end);
            tile.groups.end += 1;
            tile.stride += group.words();
            tile.bins.end += bins;
            groups.push(group);
        }
        BinLayout { rows, groups, tiles, places }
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

    pub fn groups_of(&self, tile: &Tile) -> &[Group] {
        &self.groups[tile.groups.clone()]
    }

    /// The words of a tile. It starts on a cache line, and a full [`TILE_WORDS`] can be read at any row.
    pub fn tile_words(&self, tile: &Tile) -> Range<usize> {
        let padded_rows = (self.rows + TILE_WORDS).next_multiple_of(16);
        tile.words_before * padded_rows..(tile.words_before + tile.stride) * padded_rows
    }

    /// The words of all tiles.
    pub fn words(&self) -> usize {
        self.tiles.last().map_or(0, |tile| self.tile_words(tile).end)
    }

    /// Bins in a node's histogram. Each has a gradient sum and a hessian sum for every lane.
    pub fn histogram_bins(&self) -> usize {
        self.tiles.last().map_or(0, |tile| tile.bins.end)
    }

    pub fn max_tile_bins(&self) -> usize {
        self.tiles.iter().map(|tile| tile.bins.len()).max().unwrap_or(0)
    }

    pub fn position(&self, feature: usize) -> CodePosition {
        let (group, lane) = (&self.groups[self.places[feature] / LANES], self.places[feature] % LANES);
        let (tile, bit) = (&self.tiles[group.tile], lane * group.bits);
        CodePosition {
            first_word: self.tile_words(tile).start + group.word + bit / 32,
            stride: tile.stride,
            shift: (bit % 32) as u32,
            mask: (1 << group.bits) - 1,
        }
    }
}
