//! Alone in its process, so that it can count the process's threads and files.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use emberwood_data::Collective;
use emberwood_net::Tcp;

fn open_sockets() -> usize {
    let files = std::fs::read_dir("/proc/self/fd").unwrap();
    let targets = files.filter_map(|file| std::fs::read_link(file.unwrap().path()).ok());
    targets.filter(|target| target.to_string_lossy().starts_with("socket:")).count()
}

fn keepers() -> usize {
    let threads = std::fs::read_dir("/proc/self/task").unwrap();
    let names =
        threads.filter_map(|thread| std::fs::read_to_string(thread.unwrap().path().join("comm")).ok());
    names.filter(|name| name == "emberwood-net\n").count()
}

/// The system lists a thread a little after it starts and ends.
fn await_keepers(count: usize) {
    let settles = (0..1000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        keepers() == count
    });
    assert!(settles, "{} keepers, not {count}", keepers());
}

#[test]
fn closing_releases_threads_and_sockets_while_the_worker_is_still_held() {
    let before = open_sockets();
    let host = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
    for aborts in [false, true] {
        let workers = [(); 3].map(|()| Tcp::listen(host, 0..=0, &[1; 32], Duration::from_secs(60)).unwrap());
        let addresses = workers.each_ref().map(|worker| SocketAddr::new(host.ip(), worker.port()));
        std::thread::scope(|scope| {
            for (rank, worker) in workers.iter().enumerate() {
                scope.spawn(move || worker.join(rank, &addresses).unwrap());
            }
        });
        await_keepers(3);
        assert_eq!(open_sockets(), before + 6, "both ends of three connections, and no listener");
        if aborts {
            workers[1].abort("cancelled");
        }
        workers.iter().for_each(Tcp::close);
        assert_eq!(open_sockets(), before);
        await_keepers(0);
        assert!(workers.iter().all(|worker| worker.exchange(&[b"", b"", b""]).is_err()));
    }
}
