use std::time::{Duration, Instant};

use emberwood_data::Collective;
use emberwood_net::{InProcess, MAX_MESSAGE_BYTES, Traffic, process_traffic};

use crate::support::{broadcast, cause, exchange_at_random, in_parallel};

fn team(size: usize) -> Vec<InProcess> {
    InProcess::team(size, Duration::ZERO)
}

#[test]
fn messages_arrive_and_are_counted() {
    for size in [1, 2, 7] {
        in_parallel(team(size), |worker| {
            let bytes_sent = exchange_at_random(&worker, 200, 1000);
            assert_eq!(worker.traffic(), Traffic { exchanges: if size > 1 { 200 } else { 0 }, bytes_sent });
            assert!(process_traffic().bytes_sent >= bytes_sent);
        });
    }
}

#[test]
fn no_message_arrives_before_the_latency_has_passed() {
    let (start, latency) = (Instant::now(), Duration::from_millis(20));
    in_parallel(InProcess::team(2, latency), |worker| exchange_at_random(&worker, 3, 10));
    assert!(start.elapsed() >= 3 * latency);
}

#[test]
fn a_worker_that_leaves_fails_only_the_exchanges_that_it_missed() {
    in_parallel(team(3), |worker| {
        broadcast(&worker, b"first").unwrap();
        if worker.rank() != 1 {
            assert_eq!(cause(broadcast(&worker, b"second")), "worker 1 left before the fit had ended");
            assert!(worker.check().is_err());
        }
    });
}

#[test]
fn every_worker_reports_the_first_abort() {
    in_parallel(&team(3), |worker| {
        if worker.rank() == 2 {
            worker.abort("the disk is full");
        }
        assert_eq!(cause(broadcast(worker, b"")), "worker 2 stopped the fit: the disk is full");
        worker.abort("a later reason");
        assert_eq!(cause(worker.check()), "worker 2 stopped the fit: the disk is full");
    });
}

#[test]
fn a_message_over_the_limit_fails_the_team() {
    let workers = team(2);
    assert!(cause(broadcast(&workers[0], &vec![0; MAX_MESSAGE_BYTES + 1])).contains("over the limit"));
    assert!(cause(workers[1].check()).contains("over the limit"));
}
