//! Decides which histograms are built, subtracted and kept. None of that affects the tree.

use crate::device::{Job, Sibling, Target};
use crate::sharing::Chosen;

pub(super) struct Scheduler {
    free_slots: Vec<usize>,
    min_hessian_to_split: f64,
    min_hessian_to_keep: f64,
    pub jobs: Vec<Job>,
}

impl Scheduler {
    pub fn new(slots: usize, min_child_hessian: f64, min_hessian_to_keep: f64) -> Scheduler {
        let (free_slots, min_hessian_to_split) = ((0..slots).rev().collect(), 2.0 * min_child_hessian);
        Scheduler { free_slots, min_hessian_to_split, min_hessian_to_keep, jobs: Vec::new() }
    }

    fn worth_keeping(&self, target: Target, has_grandchildren: bool) -> bool {
        has_grandchildren
            && target.sums.hessian as f64 >= self.min_hessian_to_keep.max(self.min_hessian_to_split)
    }

    fn can_split(&self, target: Target) -> bool {
        target.sums.hessian as f64 >= self.min_hessian_to_split
    }

    pub fn build(&mut self, built: Target, sibling: Option<Sibling>, has_grandchildren: bool) {
        let keep_in = if self.worth_keeping(built, has_grandchildren) { self.free_slots.pop() } else { None };
        self.jobs.push(Job { built, keep_in, sibling });
    }

    pub fn search_children(
        &mut self,
        mut children: [Target; 2],
        parent_slot: Option<usize>,
        has_grandchildren: bool,
    ) {
        children.sort_by_key(|child| child.sums.hessian);
        let [smaller, larger] = children;
        match parent_slot {
            Some(slot) if self.can_split(larger) => {
                let sibling =
                    Sibling { target: larger, slot, keep: self.worth_keeping(larger, has_grandchildren) };
                self.build(smaller, Some(sibling), has_grandchildren);
            }
            _ => {
                self.free_slots.extend(parent_slot);
                for child in children {
                    if self.can_split(child) {
                        self.build(child, None, has_grandchildren);
                    }
                }
            }
        }
    }

    pub fn release(&mut self, slot: Option<usize>) {
        self.free_slots.extend(slot);
    }

    /// Gives each searched node with its slot and its split, and frees the slots that are done with.
    pub fn finish_batch(&mut self, found: Vec<[Chosen; 2]>) -> Vec<(u32, Option<usize>, Chosen)> {
        let mut searched = Vec::new();
        for (job, [built, derived]) in self.jobs.drain(..).zip(found) {
            searched.push((job.built.node, job.keep_in, built));
            if let Some(Sibling { target, slot, keep }) = job.sibling {
                searched.push((target.node, keep.then_some(slot), derived));
                self.free_slots.extend((!keep).then_some(slot));
            }
        }
        searched
    }
}
