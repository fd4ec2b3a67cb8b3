//! Trains a case on teams of unlike workers, and compares the model with the reference.

use std::sync::Arc;
use std::time::Duration;

use emberwood_cpu::CpuDevice;
use emberwood_cuda::{CudaDevice, Gpu};
use emberwood_data::{
    DatasetReader, DatasetWriter, Frozen, Instructions, Manifest, Result, Scratch, Sharding, Team,
    TrainingData,
};
use emberwood_model::Model;
use emberwood_net::InProcess;
use emberwood_train::{Booster, Context, Device, Devices, Params, Residence, Resume};
use fastrand::Rng;

use crate::case::Case;
use crate::run::{assert_same_model, start, unlimited};
use crate::squeeze::Squeeze;

struct Worker<'a> {
    team: Team,
    device: &'a dyn Device,
    squeeze: Option<Squeeze>,
    rng: Rng,
}

/// Runs `work` on `size` workers, each with its own threads, memory and kind of device.
fn on_team<T: Send>(
    size: usize,
    gpu: Option<&Arc<Gpu>>,
    rng: &mut Rng,
    work: impl Fn(Worker) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    let run = |link: InProcess, mut rng: Rng| {
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(rng.usize(1..3)).build().expect("threads can start");
        pool.install(|| {
            let (device, homes): (Box<dyn Device>, &[_]) = match gpu.filter(|_| rng.u32(..3) > 0) {
                Some(gpu) => (
                    Box::new(CudaDevice::new(gpu.clone(), None, unlimited())?),
                    &[Residence::Resident, Residence::Host],
                ),
                None => {
                    let cpu = CpuDevice { budget: unlimited(), instructions: Instructions::detect() };
                    (Box::new(cpu), &[Residence::Resident, Residence::Disk])
                }
            };
            let squeeze = (rng.u32(..3) == 0).then(|| Squeeze::random(homes, &mut rng));
            work(Worker { team: Team::new(Arc::new(link)), device: device.as_ref(), squeeze, rng })
        })
    };
    std::thread::scope(|scope| {
        let links = InProcess::team(size, Duration::ZERO).into_iter();
        let threads: Vec<_> =
            links.map(|link| (link, rng.fork())).map(|(link, rng)| scope.spawn(|| run(link, rng))).collect();
        threads.into_iter().map(|thread| thread.join().expect("a worker does not panic")).collect()
    })
}

/// Deals the rows unevenly, so that some workers may get none.
fn deal(
    case: &Case,
    size: usize,
    rng: &mut Rng,
) -> impl Fn(&mut Worker) -> Vec<arrow_array::RecordBatch> + use<> {
    let (batches, takers) = (case.shuffled_batches(rng), rng.usize(size - 1..=size).max(1));
    let owners: Vec<usize> = batches.iter().map(|_| size - 1 - rng.usize(..takers)).collect();
    move |worker| {
        let own = batches.iter().zip(&owners).filter(|&(_, &owner)| owner == worker.team.rank());
        own.map(|(batch, _)| batch.clone()).collect()
    }
}

struct Saved {
    manifest: Arc<Manifest>,
    parts: Vec<Vec<u8>>,
}

fn save(case: &Case, gpu: Option<&Arc<Gpu>>, rng: &mut Rng) -> Saved {
    let size = rng.usize(1..4);
    let batches = deal(case, size, rng);
    let outcomes = on_team(size, gpu, rng, |mut worker| {
        let (mut ingest, params) = (case.ingest(&batches(&mut worker)), &case.params);
        let (labels, mut data, team) = (ingest.exact_labels()?, ingest.finish(&worker.team)?, &worker.team);
        let context = Context { params, team, budget: &unlimited(), scratch: &Scratch::default() };
        let (binning, _) = Devices::new(worker.device, None).find_binning(&mut data, context)?;
        // A small budget makes small parts.
        let budget = emberwood_data::Budget::host(worker.rng.u64(1..100) << 12);
        let mut writer = DatasetWriter::new(
            data,
            binning,
            labels,
            team.clone(),
            budget,
            Frozen {
                max_bin: params.max_bin,
                max_categories: params.max_categories,
                missing: params.missing,
            },
        )?;
        let parts = std::iter::from_fn(|| writer.next_part().transpose()).collect::<Result<Vec<_>>>()?;
        Ok((parts, writer.finish()?))
    });
    let (parts, manifests): (Vec<_>, Vec<_>) = outcomes
        .into_iter()
        .map(|outcome| outcome.unwrap_or_else(|error| panic!("seed {}: {error}", case.seed)))
        .unzip();
    assert!(manifests.iter().all(|manifest| *manifest == manifests[0]));
    let manifest = Arc::new(Manifest::from_bytes(&manifests[0]).expect("the manifest is valid"));
    Saved { manifest, parts: parts.into_iter().flatten().map(|(_, bytes)| bytes).collect() }
}

fn read(case: &Case, saved: &Saved, team: &Team) -> Result<TrainingData> {
    let mut reader =
        DatasetReader::new(saved.manifest.clone(), case.label_rule(), unlimited(), &Scratch::default());
    let mut own = saved.parts.iter().enumerate().skip(team.rank()).step_by(team.size()).rev();
    own.try_for_each(|(index, bytes)| reader.push(index, bytes))?;
    reader.finish(team)
}

fn finish(mut booster: Booster) -> Result<(Vec<u8>, Model)> {
    while !booster.is_done() {
        booster.boost_round()?;
    }
    Ok((booster.checkpoint(), booster.into_model()))
}

/// Panics unless teams give `expected`, and the metrics that one worker gives.
/// One team trains some of the rounds and another resumes from its
/// checkpoint, each sharded either way, and each from batches or from a saved data set.
pub fn check_teams(case: &Case, expected: &Model, gpu: Option<&Arc<Gpu>>) {
    let rng = &mut Rng::with_seed(case.seed.rotate_left(16));
    let (saved, mut resume) = (save(case, gpu, rng), None);
    let (cpu, solo) = (CpuDevice { budget: unlimited(), instructions: Instructions::detect() }, Team::solo());
    for rounds in [rng.u32(..=case.params.num_rounds), case.params.num_rounds] {
        let (size, is_saved) = (rng.usize(1..6), rng.u32(..3) == 0);
        let sharding = [Sharding::Rows, Sharding::Features][rng.usize(..2)];
        let (mut params, batches): (Params, _) = (case.params.clone(), deal(case, size, rng));
        (params.num_rounds, params.sharding) = (rounds, Some(sharding));
        let outcomes = on_team(size, gpu, rng, |mut worker| {
            let data = if is_saved {
                read(case, &saved, &worker.team)?
            } else {
                case.ingest(&batches(&mut worker)).finish(&worker.team)?
            };
            finish(start(data, &params, worker.device, worker.squeeze, &worker.team, resume.as_ref())?)
        });
        let data = case.ingest(&case.shuffled_batches(rng)).finish(&solo);
        let alone = data
            .and_then(|data| finish(start(data, &params, &cpu, None, &solo, None)?))
            .expect("one worker trains")
            .1;
        let context = format!(
            "seed {} on {size} workers by {sharding:?}, saved: {is_saved}, to round {rounds}",
            case.seed
        );
        let causes = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).map(ToString::to_string);
        assert_eq!(causes.collect::<Vec<_>>(), [""; 0], "{context}");
        for (checkpoint, model) in outcomes.into_iter().flatten() {
            assert!(
                model.to_bytes() == alone.to_bytes(),
                "{context}: {:?} against {:?}",
                model.history(),
                alone.history()
            );
            if rounds == case.params.num_rounds {
                assert_same_model(Ok(model), expected, &context);
            }
            resume = Some(Resume::Saved(checkpoint));
        }
    }
}
