//! Decides whether CUDA orders an earlier access before the running thread's.
//!
//! Blocks run one after another, and between two barriers so do a block's warps. One counter that ticks at
//! every launch, block and barrier therefore does the work of vector clocks.

use crate::abi::{Dim3, WARP_SIZE};

/// Who can see a piece of memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Device,
    Block,
}

/// When an access happened and which thread made it. Later ticks compare greater.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Stamp(u64);

const THREAD: u64 = 0x3FF;
/// Other lanes of the same warp made the access too.
const SEVERAL_LANES: u64 = 0x400;
const TICK: u64 = 0x800;

impl Stamp {
    pub const NEVER: Self = Self(0);
    /// Before every launch.
    pub const HOST: Self = Self(1);

    fn thread(self) -> usize {
        (self.0 & THREAD) as usize
    }
}

#[derive(Default)]
pub struct Clock {
    now: u64,
    thread: usize,
    launch_start: u64,
    block_start: u64,
    last_barrier: u64,
    last_warp_barrier: [u64; 32],
    /// The start of each block of this launch.
    blocks: Vec<(u64, Dim3)>,
}

impl Clock {
    pub fn start_launch(&mut self) {
        self.launch_start = self.tick();
        self.blocks.clear();
    }

    pub fn start_block(&mut self, block: Dim3) {
        self.block_start = self.tick();
        self.last_barrier = self.block_start;
        self.blocks.push((self.block_start, block));
    }

    pub fn pass_barrier(&mut self) {
        self.last_barrier = self.tick();
    }

    pub fn pass_warp_barrier(&mut self, warp: usize) {
        self.last_warp_barrier[warp] = self.tick();
    }

    pub fn switch_to(&mut self, thread: usize) {
        self.thread = thread;
    }

    fn tick(&mut self) -> u64 {
        self.now += TICK;
        self.now
    }

    /// Whether a real device could make the earlier access at the same time as the running thread's.
    #[inline]
    pub fn is_concurrent(&self, earlier: Stamp, scope: Scope) -> bool {
        if earlier.0 < self.last_barrier {
            return scope == Scope::Device && (self.launch_start..self.block_start).contains(&earlier.0);
        }
        if earlier.0 & (THREAD | SEVERAL_LANES) == self.thread as u64 {
            return false;
        }
        let warp = self.thread / WARP_SIZE;
        earlier.thread() / WARP_SIZE != warp || earlier.0 >= self.last_warp_barrier[warp]
    }

    /// Whether the write gave a value to the memory that the running thread sees.
    #[inline]
    pub fn is_visible(&self, write: Stamp, scope: Scope) -> bool {
        match scope {
            Scope::Device => write != Stamp::NEVER,
            Scope::Block => write.0 >= self.block_start,
        }
    }

    /// One stamp for both the earlier access and the running thread's: whatever races with either races with it.
    #[inline]
    pub fn merge(&self, earlier: Stamp, scope: Scope) -> Stamp {
        let current = self.now | self.thread as u64;
        if !self.is_concurrent(earlier, scope) {
            Stamp(current)
        } else if earlier.0 >= self.last_barrier && earlier.thread() / WARP_SIZE == self.thread / WARP_SIZE {
            Stamp(earlier.0 | SEVERAL_LANES)
        } else {
            earlier
        }
    }

    pub fn author(&self, stamp: Stamp) -> String {
        let (_, block) = self.blocks[self.blocks.partition_point(|&(start, _)| start <= stamp.0) - 1];
        let others = if stamp.0 & SEVERAL_LANES == 0 { "" } else { " and others of its warp" };
        format!("thread {}{others} in block {block:?}", stamp.thread())
    }
}
