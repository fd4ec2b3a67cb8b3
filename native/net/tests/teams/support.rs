use std::fmt::Debug;

use emberwood_data::{Collective, Error, Result};

/// Gives each item to a thread of its own, and returns what they returned.
pub fn in_parallel<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.into_iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Sends one message to every worker.
pub fn broadcast(worker: &dyn Collective, message: &[u8]) -> Result<Vec<Vec<u8>>> {
    worker.exchange(&vec![message; worker.size()])
}

pub fn cause<T: Debug>(outcome: Result<T>) -> String {
    match outcome {
        Err(Error::Peer(cause)) => cause,
        other => panic!("expected a peer's failure, not {other:?}"),
    }
}

/// Exchanges seeded messages, from empty ones to `longest` bytes, and checks each that arrives.
/// Returns the bytes sent to others.
pub fn exchange_at_random(worker: &dyn Collective, exchanges: u64, longest: usize) -> u64 {
    let message = |exchange: u64, from: usize, to: usize| {
        let mut rng = fastrand::Rng::with_seed(exchange << 32 | (from << 16 | to) as u64);
        let mut bytes = vec![0; rng.usize(..=longest) >> rng.u32(..24)];
        rng.fill(&mut bytes);
        bytes
    };
    let (rank, ranks, mut bytes_sent) = (worker.rank(), 0..worker.size(), 0);
    for exchange in 0..exchanges {
        let outgoing: Vec<_> = ranks.clone().map(|to| message(exchange, rank, to)).collect();
        bytes_sent += outgoing.iter().map(Vec::len).sum::<usize>() - outgoing[rank].len();
        let incoming = worker.exchange(&outgoing.iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap();
        assert!(incoming.into_iter().eq(ranks.clone().map(|from| message(exchange, from, rank))));
    }
    bytes_sent as u64
}
