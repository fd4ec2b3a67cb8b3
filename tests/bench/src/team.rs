//! Workers as threads of this process, joined in memory or by TCP on the loopback address.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use emberwood::{Collective, Error};
use emberwood_net::{InProcess, Tcp, Traffic};

const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct TeamArgs {
    /// How many workers share the rows and the cores.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub ranks: u16,
    /// Connect the workers by encrypted TCP, as on a cluster.
    #[arg(long)]
    tcp: bool,
    /// Delay every message between workers.
    #[arg(long, default_value = "0", conflicts_with = "tcp", value_parser = milliseconds)]
    latency_ms: Duration,
}

fn milliseconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse::<f64>()? / 1000.0)?)
}

pub trait Member: Collective {
    fn abort(&self, reason: &str);
    fn traffic(&self) -> Traffic;
}

impl Member for InProcess {
    fn abort(&self, reason: &str) {
        self.abort(reason);
    }

    fn traffic(&self) -> Traffic {
        self.traffic()
    }
}

impl Member for Tcp {
    fn abort(&self, reason: &str) {
        self.abort(reason);
    }

    fn traffic(&self) -> Traffic {
        self.traffic()
    }
}

impl TeamArgs {
    /// Returns what each worker returned, by rank, or else an error that is not the echo of another.
    pub fn run<I: Send, T: Send>(
        &self,
        inputs: Vec<I>,
        work: impl Fn(Arc<dyn Member>, I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut outcomes = in_parallel(self.members()?.into_iter().zip(inputs), |(member, input)| {
            work(member.clone(), input).inspect_err(|error| member.abort(&format!("{error:#}")))
        });
        let is_first_hand = |error: &anyhow::Error| !matches!(error.downcast_ref(), Some(Error::Peer(_)));
        outcomes.sort_by_key(|outcome| !outcome.as_ref().is_err_and(is_first_hand));
        outcomes.into_iter().collect()
    }

    fn members(&self) -> Result<Vec<Arc<dyn Member>>> {
        let size = usize::from(self.ranks);
        if !self.tcp {
            return Ok(InProcess::team(size, self.latency_ms).into_iter().map(shared).collect());
        }
        let (host, mut secret) = (SocketAddr::from((Ipv4Addr::LOCALHOST, 0)), [0; 32]);
        getrandom::fill(&mut secret)?;
        let workers: Vec<Tcp> =
            (0..size).map(|_| Tcp::listen(host, 0..=0, &secret, TIMEOUT)).collect::<Result<_, _>>()?;
        let addresses: Vec<_> =
            workers.iter().map(|worker| SocketAddr::new(host.ip(), worker.port())).collect();
        let joined = in_parallel(workers.into_iter().enumerate(), |(rank, worker)| {
            worker.join(rank, &addresses)?;
            Ok(shared(worker))
        });
        joined.into_iter().collect()
    }
}

fn shared(member: impl Member + 'static) -> Arc<dyn Member> {
    Arc::new(member)
}

pub fn in_parallel<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.into_iter().map(|item| scope.spawn(|| work(item))).collect();
        let outcomes = threads.into_iter().map(|thread| thread.join());
        outcomes.map(|outcome| outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}
