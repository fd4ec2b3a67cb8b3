use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::sync::atomic::Ordering::SeqCst;
use std::thread::sleep;
use std::time::Duration;

use emberwood_data::{Collective, Error};
use emberwood_net::{MAX_MESSAGE_BYTES, Tcp, Traffic};

use crate::relay::Relay;
use crate::support::{broadcast, cause, exchange_at_random, in_parallel};

pub const SECRET: [u8; 32] = [7; 32];
pub const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
/// For tests in which no deadline should pass.
pub const LONG: Duration = Duration::from_secs(60);
const SHORT: Duration = Duration::from_secs(1);
/// Lets another thread start to wait. The tests pass whichever comes first.
const MOMENT: Duration = Duration::from_millis(100);

pub fn listening(host: IpAddr, size: usize, timeout: Duration) -> (Vec<Tcp>, Vec<SocketAddr>) {
    let listen = |_| Tcp::listen((host, 0).into(), 0..=0, &SECRET, timeout).unwrap();
    let workers: Vec<Tcp> = (0..size).map(listen).collect();
    let addresses = workers.iter().map(|worker| (host, worker.port()).into()).collect();
    (workers, addresses)
}

pub fn join_all(workers: &[Tcp], addresses: &[SocketAddr]) {
    in_parallel(workers.iter().enumerate(), |(rank, worker)| worker.join(rank, addresses).unwrap());
}

fn team(size: usize, timeout: Duration) -> Vec<Tcp> {
    let (workers, addresses) = listening(LOOPBACK, size, timeout);
    join_all(&workers, &addresses);
    workers
}

/// Worker 1 reaches worker 0 through the relay.
pub fn relayed_pair(timeout: Duration) -> (Vec<Tcp>, Relay) {
    let (workers, addresses) = listening(LOOPBACK, 2, timeout);
    let relay = Relay::to(addresses[0]);
    join_all(&workers, &[relay.address, addresses[1]]);
    (workers, relay)
}

#[test]
fn messages_arrive_and_are_counted() {
    for size in [1, 2, 7] {
        in_parallel(team(size, LONG), |worker| {
            let bytes_sent = exchange_at_random(&worker, 100, 300_000);
            assert_eq!(worker.traffic(), Traffic { exchanges: if size > 1 { 100 } else { 0 }, bytes_sent });
        });
    }
}

#[test]
fn messages_around_the_size_of_a_frame_arrive() {
    in_parallel(team(2, LONG), |worker| {
        for length in (65_500..65_540).chain(131_020..131_040) {
            let message: Vec<u8> = (0..length).map(|index| (index % 251) as u8).collect();
            assert!(broadcast(&worker, &message).unwrap() == [&message[..]; 2]);
        }
    });
}

#[test]
fn ipv6_works() {
    if let Err(error) = TcpListener::bind((Ipv6Addr::LOCALHOST, 0)) {
        return eprintln!("skipped, since this machine has no ::1: {error}");
    }
    let (workers, addresses) = listening(Ipv6Addr::LOCALHOST.into(), 2, LONG);
    join_all(&workers, &addresses);
    in_parallel(workers, |worker| exchange_at_random(&worker, 3, 100));
}

#[test]
fn the_largest_messages_cross_at_once_and_larger_ones_fail() {
    let message = vec![5; MAX_MESSAGE_BYTES + 1];
    in_parallel(team(2, LONG), |worker| {
        assert!(broadcast(&worker, &message[1..]).unwrap() == [&message[1..]; 2]);
        broadcast(&worker, b"both have it").unwrap();
        let length = if worker.rank() == 0 { message.len() } else { 0 };
        assert!(cause(broadcast(&worker, &message[..length])).contains("over the limit"));
    });
}

#[test]
fn it_takes_the_first_free_port_of_the_given_address_only() {
    let taken = TcpListener::bind((LOOPBACK, 0)).unwrap();
    let address = taken.local_addr().unwrap();
    let (first, last) = (address.port(), address.port().saturating_add(100));
    let refusal = cause(Tcp::listen(address, first..=first, &SECRET, LONG).map(drop));
    assert!(refusal.starts_with(&format!("cannot listen on 127.0.0.1 at ports {first} to {first}")));
    let worker = Tcp::listen(address, first..=last, &SECRET, LONG).unwrap();
    assert!((first + 1..=last).contains(&worker.port()));
    // This would be refused if the worker had bound every address.
    TcpListener::bind((Ipv4Addr::new(127, 0, 0, 2), worker.port())).unwrap();
}

#[test]
fn bad_settings_are_refused() {
    let listen =
        |first, last, secret, timeout| Tcp::listen((LOOPBACK, 0).into(), first..=last, secret, timeout);
    let (workers, addresses) = listening(LOOPBACK, 1, LONG);
    let refused = [
        listen(0, 0, &SECRET[1..], LONG).map(drop),
        listen(0, 0, &SECRET, Duration::ZERO).map(drop),
        listen(9001, 9000, &SECRET, LONG).map(drop),
        workers[0].join(1, &addresses),
        workers[0].join(0, &addresses).and_then(|()| workers[0].join(0, &addresses)),
    ];
    assert!(refused.iter().all(|outcome| matches!(outcome, Err(Error::Parameter(_)))), "{refused:?}");
    assert_eq!(broadcast(&workers[0], b"still works").unwrap(), [b"still works"]);
}

#[test]
fn a_busy_worker_is_waited_for() {
    in_parallel(team(3, SHORT), |worker| {
        if worker.rank() == 1 {
            sleep(2 * SHORT);
        }
        exchange_at_random(&worker, 2, 100);
    });
}

#[test]
fn a_frozen_worker_fails_a_waiting_peer_and_a_busy_one() {
    let (workers, relay) = relayed_pair(SHORT);
    relay.wire.is_frozen.store(true, SeqCst);
    let failure = cause(broadcast(&workers[0], &vec![0; 16 << 20]));
    assert!(failure.starts_with("worker 0 lost worker 1 at 127.0.0.1:") && failure.contains("silent for 1s"));
    while workers[1].check().is_ok() {
        sleep(MOMENT);
    }
    assert!(cause(workers[1].check()).contains("silent for 1s"));
}

#[test]
fn a_dead_worker_fails_its_peer_without_the_timeout() {
    let (workers, relay) = relayed_pair(LONG);
    relay.wire.is_cut.store(true, SeqCst);
    let failure = cause(broadcast(&workers[0], b"anyone there?"));
    assert!(failure.starts_with("worker 0 lost worker 1") && !failure.contains("silent"), "{failure}");
}

#[test]
fn a_worker_that_never_joins_fails_the_others() {
    let (workers, addresses) = listening(LOOPBACK, 3, SHORT);
    in_parallel([0, 2], |rank| {
        let failure = cause(workers[rank].join(rank, &addresses));
        assert!(failure.contains("cannot reach worker 1") && failure.contains("within 1s"), "{failure}");
    });
}

#[test]
fn every_worker_reports_the_first_abort_even_in_the_middle_of_a_message() {
    let (workers, message) = (team(3, LONG), vec![0; 16 << 20]);
    in_parallel(0..3, |rank| {
        if rank == 2 {
            sleep(MOMENT);
            workers[0].abort("the disk is full");
        }
        let outcome = broadcast(&workers[rank], &message).and_then(|_| broadcast(&workers[rank], b""));
        assert_eq!(cause(outcome), "worker 0 stopped the fit: the disk is full");
        workers[rank].abort("a later reason");
        workers[rank].close();
        assert_eq!(cause(workers[rank].check()), "worker 0 stopped the fit: the disk is full");
    });
}

#[test]
fn a_long_reason_is_cut_short() {
    let workers = team(2, LONG);
    workers[1].abort(&"é".repeat(100_000));
    let failure = cause(broadcast(&workers[0], b""));
    assert!(failure.starts_with("worker 1 stopped the fit: éé") && failure.len() < 1 << 16);
}

#[test]
fn an_abort_wakes_a_join_and_reaches_peers_that_join_later() {
    let (workers, addresses) = listening(LOOPBACK, 3, LONG);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            sleep(MOMENT);
            workers[1].abort("cancelled");
        });
        assert!(cause(workers[1].join(1, &addresses)).ends_with(": cancelled"));
    });
    in_parallel([0, 2], |rank| {
        let outcome = workers[rank].join(rank, &addresses).and_then(|()| broadcast(&workers[rank], b""));
        assert!(cause(outcome).ends_with(": cancelled"));
    });
}

#[test]
fn closing_wakes_an_exchange_and_fails_the_peers_that_need_more() {
    let workers = team(2, LONG);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            sleep(MOMENT);
            workers[0].close();
        });
        assert_eq!(cause(broadcast(&workers[0], b"")), "this worker has closed its connections");
    });
    let outcome = broadcast(&workers[1], b"").and_then(|_| broadcast(&workers[1], b""));
    assert_eq!(cause(outcome), "worker 0 left before the fit had ended");
}

#[test]
fn closing_after_the_last_exchange_does_not_fail_a_peer_that_is_still_reading() {
    let (workers, relay) = relayed_pair(4 * SHORT);
    relay.wire.is_slow.store(true, SeqCst);
    let message = vec![9; 6 << 20];
    in_parallel(workers, |worker| {
        let length = if worker.rank() == 0 { message.len() } else { 0 };
        assert!(broadcast(&worker, &message[..length]).unwrap()[0] == message);
        if worker.rank() == 1 {
            sleep(2 * MOMENT);
            worker.check().unwrap();
        }
    });
}
