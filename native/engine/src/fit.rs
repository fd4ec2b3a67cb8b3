//! A fit, from its first batch to its first round.

use std::sync::Arc;

use arrow_array::RecordBatch;
use emberwood_cpu::CpuDevice;
use emberwood_cuda::CudaDevice;
use emberwood_data::{
    Budget, Collective, Columns, DatasetReader, Error, Frozen, Ingest, Instructions, Manifest, Reading,
    Result, Task, Team, TrainingData,
};
use emberwood_model::Model;
use emberwood_train::{Booster, Context, Device, DeviceChoice, Devices, Origin, Params, Resume, Setup};
use rayon::ThreadPool;

use crate::dataset::DatasetWriter;
use crate::gpu::try_gpu;
use crate::placement::{Placement, thread_pool};
use crate::training::Training;

/// One worker of a fit, while it takes in its rows.
pub struct Fit {
    worker: Worker,
    threads: ThreadPool,
    intake: Intake,
}

struct Worker {
    params: Params,
    placement: Placement,
    budget: Budget,
    start: Option<Arc<Model>>,
}

/// Where a fit's rows come from.
pub enum Source {
    Batches(Columns),
    Parts(Arc<Manifest>),
}

enum Intake {
    Batches(Box<Ingest>),
    Parts(Box<DatasetReader>),
}

impl Fit {
    pub fn new(params: Params, task: Task, columns: Columns, placement: Placement) -> Result<Fit> {
        Fit::open(params, task, Source::Batches(columns), placement, None)
    }

    /// A fit that takes the parts of a saved data set, in place of batches.
    pub fn from_dataset(
        params: Params,
        task: Task,
        manifest: Arc<Manifest>,
        placement: Placement,
    ) -> Result<Fit> {
        Fit::open(params, task, Source::Parts(manifest), placement, None)
    }

    /// Either of those, perhaps going on from a model. `numRounds` then counts the rounds to add.
    pub fn open(
        mut params: Params,
        task: Task,
        source: Source,
        placement: Placement,
        start: Option<Arc<Model>>,
    ) -> Result<Fit> {
        if let Some(start) = &start {
            params = params.for_start(start.header())?;
        }
        match &source {
            Source::Parts(manifest) => {
                Setup::check_task("the data set", manifest.task(), task, "save it again")?;
                params = params.for_dataset(manifest)?;
            }
            Source::Batches(columns) if columns.group.is_some() != (task == Task::Ranking) => {
                return Err(Error::Parameter(
                    "a ranker needs a group column, and nothing else takes one".to_owned(),
                ));
            }
            Source::Batches(_) => {}
        }
        let (labels, budget) = (Setup::label_rule(&params, task)?, placement.host_budget(&params));
        let intake = match source {
            Source::Batches(columns) => {
                let Params { missing, max_categories, .. } = params;
                let reading = Reading { task, labels, missing, max_categories, start: start.clone() };
                Intake::Batches(Box::new(Ingest::new(columns, reading, budget.clone(), &placement.scratch)))
            }
            Source::Parts(manifest) => Intake::Parts(Box::new(DatasetReader::new(
                manifest,
                labels,
                budget.clone(),
                &placement.scratch,
            ))),
        };
        let threads = thread_pool(placement.threads(&params))?;
        Ok(Fit { worker: Worker { params, placement, budget, start }, threads, intake })
    }

    /// Copies a batch, so its buffers can be reused.
    pub fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        let Intake::Batches(ingest) = &mut self.intake else { return Err(mixed_input()) };
        self.threads.install(|| ingest.push(batch))
    }

    /// Copies the part at `index` in the manifest. Each part must go to one worker.
    pub fn push_part(&mut self, index: usize, bytes: &[u8]) -> Result<()> {
        let Intake::Parts(reader) = &mut self.intake else { return Err(mixed_input()) };
        self.threads.install(|| reader.push(index, bytes))
    }

    /// The host memory that the fit holds now.
    pub fn host_bytes(&self) -> u64 {
        self.worker.budget.used()
    }

    /// Picks the device, sketches and bins the rows, and reserves what the rounds need.
    pub fn prepare(self) -> Result<Training> {
        self.prepare_in(Team::solo(), None)
    }

    /// The same, with the other workers of a team, which must all pass the same `resume`.
    /// If a step fails here or later, the caller must abort the team, so that the others do not wait.
    pub fn prepare_with(self, team: Arc<dyn Collective>, resume: Option<Resume>) -> Result<Training> {
        self.prepare_in(Team::new(team), resume)
    }

    fn prepare_in(self, team: Team, resume: Option<Resume>) -> Result<Training> {
        let Fit { worker, threads, intake } = self;
        let origin = Origin { start: worker.start.clone(), resume };
        let (booster, gpu) = threads.install(|| {
            let data = intake.finish(&team)?;
            worker.on_devices(&team, |devices, context| Booster::new(devices, data, context, &origin))
        })?;
        let training = Training { booster, gpu, budget: worker.budget, threads };
        training.log_start(&team);
        Ok(training)
    }

    /// Sketches the rows with the other workers, to save them as bin codes rather than to train.
    pub fn into_dataset(self, team: Arc<dyn Collective>) -> Result<DatasetWriter> {
        let (Fit { worker, threads, intake }, team) = (self, Team::new(team));
        let Intake::Batches(mut ingest) = intake else { return Err(mixed_input()) };
        let writer = threads.install(|| {
            let (labels, mut data) = (ingest.exact_labels()?, ingest.finish(&team)?);
            let ((binning, _), _) =
                worker.on_devices(&team, |devices, context| devices.find_binning(&mut data, context))?;
            let Params { max_bin, max_categories, missing, .. } = worker.params;
            let frozen = Frozen { max_bin, max_categories, missing };
            emberwood_data::DatasetWriter::new(
                data,
                binning,
                labels,
                team.clone(),
                worker.budget.clone(),
                frozen,
            )
        })?;
        Ok(DatasetWriter { writer, threads })
    }
}

fn mixed_input() -> Error {
    Error::Data(
        "a fit takes either batches or the parts of a saved data set, and only batches can be saved"
            .to_owned(),
    )
}

impl Intake {
    fn finish(self, team: &Team) -> Result<TrainingData> {
        match self {
            Intake::Batches(ingest) => ingest.finish(team),
            Intake::Parts(reader) => reader.finish(team),
        }
    }
}

impl Worker {
    /// Does `work` with the devices that the parameters allow. Also returns the GPU, if that did the work.
    fn on_devices<T>(
        &self,
        team: &Team,
        work: impl FnOnce(&mut Devices, Context) -> Result<T>,
    ) -> Result<(T, Option<CudaDevice>)> {
        let Worker { params, placement, budget, .. } = self;
        let gpu = try_gpu(params, placement, budget, Ok)?;
        let cpu: &dyn Device = &CpuDevice { budget: budget.clone(), instructions: Instructions::detect() };
        let mut devices = match &gpu {
            Some(gpu) => Devices::new(gpu, (params.device == DeviceChoice::Auto).then_some(cpu)),
            None => Devices::new(cpu, None),
        };
        let done = work(&mut devices, Context { params, team, budget, scratch: &placement.scratch })?;
        let is_first = devices.is_first();
        Ok((done, gpu.filter(|_| is_first)))
    }
}
