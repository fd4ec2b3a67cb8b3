//! What those without the secret can and cannot do.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::Ordering::SeqCst;

use emberwood_net::Tcp;

use crate::support::{broadcast, cause, exchange_at_random, in_parallel};
use crate::tcp::{LONG, LOOPBACK, join_all, listening, relayed_pair};

/// Reads until the worker hangs up or resets the connection.
fn bytes_given_to(mut stranger: TcpStream) -> usize {
    let mut bytes = Vec::new();
    drop(stranger.read_to_end(&mut bytes));
    bytes.len()
}

#[test]
fn silent_and_babbling_connections_get_nothing_and_disturb_nothing() {
    let (workers, addresses) = listening(LOOPBACK, 3, LONG);
    let stranger = |index: usize| {
        let mut stream = TcpStream::connect(addresses[0]).unwrap();
        stream.write_all(&vec![index as u8; [0, 0, 0, 10, 48, 5000][index % 6]]).unwrap();
        stream
    };
    let strangers: Vec<_> = (0..120).map(stranger).collect();
    join_all(&workers, &addresses);
    assert_eq!(strangers.into_iter().map(bytes_given_to).sum::<usize>(), 0);
    in_parallel(workers, |worker| exchange_at_random(&worker, 3, 100));
}

#[test]
fn a_worker_with_another_secret_is_turned_away() {
    let (workers, addresses) = listening(LOOPBACK, 2, LONG);
    in_parallel(workers.into_iter().enumerate(), |(rank, worker)| {
        if rank == 1 {
            let other = Tcp::listen((LOOPBACK, 0).into(), 0..=0, &[8; 32], LONG).unwrap();
            assert!(cause(other.join(1, &addresses)).contains("cannot reach worker 0"));
        }
        worker.join(rank, &addresses).unwrap();
        exchange_at_random(&worker, 3, 100);
    });
}

#[test]
fn a_recording_shows_no_message_and_cannot_stand_in_for_a_worker() {
    let (workers, relay) = relayed_pair(LONG);
    in_parallel(workers, |worker| broadcast(&worker, &b"salary".repeat(100)).unwrap());
    let recording = relay.wire.recording.lock().unwrap().clone();
    assert!(recording.len() > 600 && !recording.windows(6).any(|bytes| bytes == b"salary"));

    let (workers, addresses) = listening(LOOPBACK, 2, LONG);
    in_parallel(workers.into_iter().enumerate(), |(rank, worker)| {
        if rank == 1 {
            let mut replay = TcpStream::connect(addresses[0]).unwrap();
            replay.write_all(&recording).unwrap();
            assert!(bytes_given_to(replay) <= 48, "it may get a public key, and no more");
        }
        worker.join(rank, &addresses).unwrap();
        exchange_at_random(&worker, 3, 100);
    });
}

#[test]
fn altered_bytes_are_never_delivered() {
    let (workers, relay) = relayed_pair(LONG);
    relay.wire.alters.store(true, SeqCst);
    let failures = in_parallel(workers, |worker| cause(broadcast(&worker, b"exact sums")));
    assert!(failures.iter().any(|failure| failure.contains("altered on the way")), "{failures:?}");
}
