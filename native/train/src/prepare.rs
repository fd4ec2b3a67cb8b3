//! The steps before the first round that run on a device: finding the cuts, planning and loading.

use emberwood_data::sketch::{self, SketchInput};
use emberwood_data::{
    Binning, Budget, Coding, CutSource, Error, Phase, RawTable, Result, Scratch, Team, TrainingData,
};

use crate::device::{Device, RowState, Rows, RowsInput};
use crate::idle::Idle;
use crate::params::Params;
use crate::plan::{Loading, Plan, Room, Shape, Turn};

/// What a fit gets beyond its minimum, when that minimum is already over its target.
const SLACK_BYTES: u64 = 64 << 20;
const MAX_PLANS: usize = 3;

/// What one worker of a fit works with.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub params: &'a Params,
    pub team: &'a Team,
    /// Host memory, which the data is counted against too.
    pub budget: &'a Budget,
    pub scratch: &'a Scratch,
}

/// A device, and perhaps another to take over if it fails or is too small.
pub struct Devices<'a> {
    current: &'a dyn Device,
    fallback: Option<&'a dyn Device>,
    is_first: bool,
}

impl<'a> Devices<'a> {
    pub fn new(first: &'a dyn Device, fallback: Option<&'a dyn Device>) -> Self {
        Devices { current: first, fallback, is_first: true }
    }

    /// Whether the first device has done all the work so far.
    pub fn is_first(&self) -> bool {
        self.is_first
    }

    /// The step must not talk to other workers, as they would not repeat it.
    fn attempt<T>(&mut self, has_rows: bool, mut step: impl FnMut(&'a dyn Device) -> Result<T>) -> Result<T> {
        if !has_rows {
            return step(&Idle);
        }
        match (step(self.current), self.fallback) {
            (Err(error @ (Error::Device(_) | Error::OutOfMemory(_))), Some(fallback)) => {
                log::warn!("device=auto uses the CPU: {error}");
                *self = Devices { current: fallback, fallback: None, is_first: false };
                step(fallback)
            }
            (outcome, _) => outcome,
        }
    }

    /// Also returns the number of entries in each sparse column.
    pub fn find_binning(&mut self, data: &mut TrainingData, context: Context) -> Result<(Binning, Vec<u32>)> {
        let (Context { params, budget, .. }, team) = (context, &data.column_mates(context.team));
        let TrainingData { raw, targets, features, cut_source, .. } = data;
        raw.make_room(
            budget.target() / 3 + targets.weights.as_deref().map_or(0, size_of_val) as u64,
            budget,
        )?;
        let entries = raw.entries_by_column(budget)?;
        let binning = match cut_source {
            CutSource::Saved(manifest) => manifest.binning(raw),
            CutSource::Quantised(quantised) => quantised.binning(raw, features, team, budget)?,
            CutSource::Sketch(categories) => {
                let weights =
                    targets.weights.as_deref().map(|weights| sketch::integer_weights(weights, team, budget));
                let weights = weights.transpose()?;
                let input =
                    SketchInput { raw, weights: weights.as_deref(), max_bin: params.max_bin, team, budget };
                let mut counter =
                    self.attempt(raw.rows() * raw.dense_columns() > 0, |device| device.key_counter(input))?;
                let dense = sketch::sketch(input, categories, counter.as_mut())?;
                drop(counter);
                Binning::new(raw, Coding::Values, [dense, sketch::sketch_sparse(input, &entries)?].concat())
            }
        };
        Ok((binning, entries))
    }

    /// Plans the memory, bins the rows and reserves what the rounds need on the device.
    pub(crate) fn load(
        &mut self,
        raw: &mut RawTable,
        binning: &Binning,
        shape: &Shape,
        state: RowState,
        Context { budget, scratch, .. }: Context,
    ) -> Result<(Plan, Box<dyn Rows>, Turn)> {
        self.attempt(shape.rows > 0, |device| {
            let mut tries = 1..MAX_PLANS;
            loop {
                let (plan, turn) = Turn::take(budget, || make_plan(device, shape, raw, budget))?;
                match device.load(raw, RowsInput { binning, shape, choices: &plan.choices, state, scratch }) {
                    // Something else took memory between the plan and the device's claim on it.
                    Err(Error::OutOfMemory(refusal))
                        if refusal.phase == Phase::Planning && tries.next().is_some() => {}
                    loaded => return Ok((plan, loaded?, turn)),
                }
            }
        })
    }
}

fn make_plan(device: &dyn Device, shape: &Shape, raw: &RawTable, host: &Budget) -> Result<Plan> {
    // Raw values can always move to disk, as long as there is room to read them back.
    let usable = |free: u64| free.saturating_add(raw.memory_bytes()).saturating_sub(raw.min_scan_bytes());
    let within =
        |free: u64| Plan::choose(device.sizing(), shape, Room::host(free, host.limit()), device.gpu_room()?);
    let plan = match within(usable(host.free())) {
        Err(Error::OutOfMemory(refusal)) if host.target() < host.limit() => {
            within(usable(host.available()).min(refusal.requested + SLACK_BYTES))
        }
        outcome => outcome,
    };
    let loading = Loading {
        earlier_peak: host.peak(),
        held: host.used().saturating_sub(raw.memory_bytes()),
        raw_in_memory: raw.memory_bytes(),
        raw_on_disk: raw.disk_bytes(),
    };
    Ok(plan?.with_loading(loading, host.target()))
}
