//! Keeps two fits in one process from planning on the same free bytes.
//!
//! A fit has its turn from its plan until its memory is allocated, and waits for no other worker meanwhile.
//! Fits whose plans are small beside the free memory share a turn, so that they can bin at the same time.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use emberwood_data::{Budget, Result};
use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::Plan;

static TURNS: RwLock<()> = RwLock::new(());
/// What the fits that share the present turn have planned.
static SHARED_BYTES: AtomicU64 = AtomicU64::new(0);

pub(crate) struct Turn {
    shared_bytes: u64,
    _shared: Option<RwLockReadGuard<'static, ()>>,
    _alone: Option<RwLockWriteGuard<'static, ()>>,
}

impl Turn {
    pub fn take(host: &Budget, make_plan: impl Fn() -> Result<Plan>) -> Result<(Plan, Turn)> {
        let shared = TURNS.read();
        // A GPU's bytes are planned alone, as a plan may take them all.
        if let Some(plan) = make_plan().ok().filter(|plan| plan.footprint.gpu.total() == 0) {
            let shared_bytes = plan.footprint.host.total();
            let all = SHARED_BYTES.fetch_add(shared_bytes, Relaxed) + shared_bytes;
            let turn = Turn { shared_bytes, _shared: Some(shared), _alone: None };
            if all <= host.free() / 2 {
                return Ok((plan, turn));
            }
        } else {
            drop(shared);
        }
        let turn = Turn { shared_bytes: 0, _shared: None, _alone: Some(TURNS.write()) };
        Ok((make_plan()?, turn))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        SHARED_BYTES.fetch_sub(self.shared_bytes, Relaxed);
    }
}
