//! Where each feature's bin codes and histogram cells lie. Both devices use this one layout.
//!
//! Features are sorted by their number of bins and taken eight at a time, as a group whose codes are
//! 4, 8 or 16 bits wide. Groups are packed into tiles of up to 32 bytes a row. A tile's rows follow
//! each other in memory, so a row of a tile costs one cache line or one GPU sector.
//!
//! A page is a run of tiles, with all their rows, that is on a device at one time. Paging by feature
//! means that a page's histograms are complete when it has been read once.

use std::cmp::Reverse;
use std::ops::Range;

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
    pub page: usize,
    /// Its words in its page. They start on a cache line, and [`TILE_WORDS`] can be read at any row.
    pub words: Range<usize>,
    /// Its groups' part of a node's histogram.
    pub bins: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Page {
    pub tiles: Range<usize>,
    pub groups: Range<usize>,
    pub bins: Range<usize>,
    pub words: usize,
}

/// A feature's code in row `r` is `(words[first_word + r * stride] >> shift) & mask`, in its page's words.
#[derive(Clone, Copy, Debug)]
pub struct CodePosition {
    pub page: usize,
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
    pages: Vec<Page>,
    /// Each feature's group times [`LANES`], plus its lane.
    places: Vec<usize>,
}

impl BinLayout {
    /// Lays out features with these numbers of bins. A tile has at least one group and a page one tile,
    /// whatever the limits on words in a tile's row and in a page.
    pub fn new(feature_bins: &[usize], rows: usize, max_stride: usize, max_page_words: usize) -> BinLayout {
        let mut order: Vec<usize> = (0..feature_bins.len()).collect();
        order.sort_by_key(|&feature| Reverse(feature_bins[feature]));
        let mut places = vec![0; feature_bins.len()];
        order.iter().enumerate().for_each(|(place, &feature)| places[feature] = place);

        let (mut groups, mut tiles, mut first_bin): (Vec<Group>, Vec<Tile>, _) = (Vec::new(), Vec::new(), 0);
        for (index, features) in order.chunks(LANES).enumerate() {
            let bins = feature_bins[features[0]];
            let bits = [4, 8].into_iter().find(|bits| bins <= 1 << bits).unwrap_or(16);
            let mut group = Group { features: features.to_vec(), bits, bins, tile: 0, word: 0, first_bin };
            if tiles.last().is_none_or(|tile| tile.stride + group.words() > max_stride.min(TILE_WORDS)) {
                tiles.push(Tile {
                    groups: index..index,
                    stride: 0,
                    page: 0,
                    words: 0..0,
                    bins: first_bin..first_bin,
                });
            }
            group.tile = tiles.len() - 1;
            let tile = &mut tiles[group.tile];
            (group.word, first_bin) = (tile.stride, first_bin + bins);
            (tile.groups.end, tile.stride, tile.bins.end) =
                (index + 1, tile.stride + group.words(), first_bin);
            groups.push(group);
        }

        let mut pages: Vec<Page> = Vec::new();
        for (index, tile) in tiles.iter_mut().enumerate() {
            let words = tile.stride * (rows + TILE_WORDS).next_multiple_of(16);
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
        BinLayout { rows, groups, tiles, pages, places }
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

    /// A page's features, lane by lane. Only the very last group can have empty lanes.
    pub fn features_of(&self, page: &Page) -> Vec<usize> {
        self.groups[page.groups.clone()].iter().flat_map(|group| group.features.iter().copied()).collect()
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

    pub fn max_tile_bins(&self) -> usize {
        self.tiles.iter().map(|tile| tile.bins.len()).max().unwrap_or(0)
    }

    pub fn position(&self, feature: usize) -> CodePosition {
        let (group, lane) = (&self.groups[self.places[feature] / LANES], self.places[feature] % LANES);
        let (tile, bit) = (&self.tiles[group.tile], lane * group.bits);
        CodePosition {
            page: tile.page,
            first_word: tile.words.start + group.word + bit / 32,
            stride: tile.stride,
            shift: (bit % 32) as u32,
            mask: (1 << group.bits) - 1,
        }
    }
}
