//! Decides which pages stay in a fixed number of slots, and the order in which to visit them.
//!
//! The two slots with the least visited pages take turns to load, and the others keep what they have. Pages
//! that are already there are visited while the missing ones load.

/// A page and the slot that it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Held {
    pub page: usize,
    pub slot: usize,
}

pub struct Slots {
    pages: Vec<Option<usize>>,
    /// How often each page has been wanted.
    visits: Vec<u64>,
}

/// One pass over some pages. Take a [`Tour::turn`] for each missing one, in any order, and then finish.
pub struct Tour<'a> {
    slots: &'a mut Slots,
    /// The slots that take turns, with the next one first.
    loading: Vec<usize>,
    unvisited: Vec<Held>,
    turns_left: usize,
    /// It counts as held only once the caller has come back without an error.
    arriving: Option<Held>,
}

/// Visit `first`, and then load `load` while visiting `meanwhile`.
#[derive(Debug)]
pub struct Turn {
    pub first: Option<Held>,
    pub load: Held,
    pub meanwhile: Vec<Held>,
}

impl Slots {
    pub fn new(slots: usize) -> Slots {
        Slots { pages: vec![None; slots], visits: Vec::new() }
    }

    /// The slot to build the next page in.
    pub fn push(&mut self) -> usize {
        let (page, slot) = (self.visits.len(), self.visits.len() % self.pages.len());
        self.pages[slot] = Some(page);
        self.visits.push(0);
        slot
    }

    /// Also returns the missing pages. The most visited come last, so that they are the ones that stay.
    pub fn tour(&mut self, wanted: &[usize]) -> (Tour<'_>, Vec<usize>) {
        let mut slot_of = vec![None; self.visits.len()];
        for (slot, &page) in self.pages.iter().enumerate() {
            page.into_iter().for_each(|page| slot_of[page] = Some(slot));
        }
        let (mut unvisited, mut missing) = (Vec::new(), Vec::new());
        for &page in wanted {
            self.visits[page] += 1;
            match slot_of[page] {
                Some(slot) => unvisited.push(Held { page, slot }),
                None => missing.push(page),
            }
        }
        missing.sort_by_key(|&page| self.visits[page]);
        let mut loading: Vec<usize> = (0..self.pages.len()).collect();
        loading.sort_by_key(|&slot| self.pages[slot].map(|page| self.visits[page]));
        loading.truncate(2);
        (Tour { slots: self, loading, unvisited, turns_left: missing.len(), arriving: None }, missing)
    }
}

impl Tour<'_> {
    pub fn turn(&mut self, page: usize) -> Turn {
        self.settle();
        let load = Held { page, slot: self.loading[0] };
        self.loading.rotate_left(1);
        let first = self.take(load.slot);
        // The slot that loads next must be free by then. The other pages are spread over the turns.
        let mut meanwhile: Vec<Held> = self.take(self.loading[0]).into_iter().collect();
        let kept = self.unvisited.len() - self.unvisited.len() / self.turns_left;
        meanwhile.extend(self.unvisited.drain(kept..));
        self.turns_left -= 1;
        self.slots.pages[load.slot] = None;
        self.arriving = Some(load);
        Turn { first, load, meanwhile }
    }

    /// The pages that are left to visit.
    pub fn finish(mut self) -> Vec<Held> {
        self.settle();
        self.unvisited
    }

    fn settle(&mut self) {
        if let Some(held) = self.arriving.take() {
            self.slots.pages[held.slot] = Some(held.page);
            self.unvisited.push(held);
        }
    }

    fn take(&mut self, slot: usize) -> Option<Held> {
        self.unvisited.iter().position(|held| held.slot == slot).map(|place| self.unvisited.remove(place))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Slots, and the page that is really in each.
    struct Model(Slots, Vec<Option<usize>>);

    impl Model {
        fn new(slots: usize, pages: usize) -> Model {
            let mut model = Model(Slots::new(slots), vec![None; slots]);
            (0..pages).for_each(|page| model.1[model.0.push()] = Some(page));
            model
        }

        /// Checks a tour, and returns how many pages it loaded.
        fn visit(&mut self, wanted: &[usize]) -> usize {
            let (Model(slots, contents), mut seen) = (self, Vec::new());
            let mut visit = |contents: &[Option<usize>], held: Held| {
                assert_eq!(contents[held.slot], Some(held.page));
                seen.push(held.page);
            };
            let (mut tour, missing) = slots.tour(wanted);
            assert!(missing.iter().all(|&page| !contents.contains(&Some(page))));
            for &page in &missing {
                let Turn { first, load, meanwhile } = tour.turn(page);
                first.into_iter().for_each(|held| visit(contents, held));
                contents[load.slot] = None;
                meanwhile.into_iter().for_each(|held| visit(contents, held));
                contents[load.slot] = Some(load.page);
            }
            tour.finish().into_iter().for_each(|held| visit(contents, held));
            seen.sort_unstable();
            assert_eq!(seen, wanted);
            missing.len()
        }
    }

    proptest! {
        #[test]
        fn each_wanted_page_is_visited_once_while_it_is_in_its_slot(
            slots in 1..12_usize,
            tours in prop::collection::vec(prop::collection::btree_set(0..10_usize, 0..=10), 1..8),
        ) {
            let mut model = Model::new(slots, 10);
            tours.into_iter().for_each(|wanted| _ = model.visit(&Vec::from_iter(wanted)));
        }
    }

    #[test]
    fn the_pages_that_are_wanted_most_stay() {
        let (mut model, all) = (Model::new(5, 20), Vec::from_iter(0..20));
        let levels: Vec<_> = (0..4).map(|_| [model.visit(&all), model.visit(&[2, 7, 9])]).collect();
        assert_eq!(levels[3], [15, 0]);
    }

    #[test]
    fn a_page_that_failed_to_load_is_missing_next_time() {
        let mut model = Model::new(2, 3);
        let Turn { load, .. } = model.0.tour(&[0]).0.turn(0);
        model.1[load.slot] = None;
        assert_eq!(model.visit(&[0, 1, 2]), 2);
    }
}
