//! Workers in separate processes, with an encrypted TCP connection between each two.

mod channel;
mod frame;
mod handshake;
mod inbox;
mod link;
mod lobby;
mod mesh;
mod timing;

use std::io;
use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::Duration;

use emberwood_data::{Collective, Error, Result};
use mio::net::TcpListener;
use mio::{Poll, Waker};
use parking_lot::Mutex;

use self::mesh::{Listening, Mesh, WAKER};
use self::timing::Timing;
use crate::ending::{Ending, aborted};
use crate::traffic::{Meter, Traffic};

/// One worker's end of a team: [`Tcp::listen`], tell the others the port, and [`Tcp::join`].
/// It is a [`Collective`] only after that, and panics if it is used as one sooner.
pub struct Tcp {
    port: u16,
    place: OnceLock<Place>,
    state: Arc<Mutex<State>>,
    ending: Arc<Ending>,
    waker: Waker,
    meter: Meter,
}

struct Place {
    rank: usize,
    size: usize,
}

enum State {
    Listening(Listening),
    /// A team of one has no keeper.
    Joined {
        mesh: Box<Mesh>,
        keeper: Option<JoinHandle<()>>,
    },
    Closed,
}

impl Tcp {
    /// Binds `host` on the first free one of `ports`, where port 0 means any. `secret` is 32 random
    /// bytes that only this team has. A peer has `timeout` to connect, and may be silent for as long.
    pub fn listen(
        host: SocketAddr,
        ports: RangeInclusive<u16>,
        secret: &[u8],
        timeout: Duration,
    ) -> Result<Tcp> {
        let secret = secret.try_into().map_err(|_| {
            Error::Parameter(format!("a team's secret must have 32 bytes, not {}", secret.len()))
        })?;
        if timeout < Duration::from_millis(1) {
            return Err(Error::Parameter("a team's timeout must be at least 1 ms".to_owned()));
        }
        let (first, last) = (*ports.start(), *ports.end());
        if first > last || first == 0 && last > 0 {
            return Err(Error::Parameter(format!(
                "ports {first} to {last} are not a range; give the lowest first, or 0 to 0 for any port"
            )));
        }
        let open = || {
            let (listener, poll) = (bind(host, ports)?, Poll::new()?);
            io::Result::Ok(Tcp {
                port: listener.local_addr()?.port(),
                place: OnceLock::new(),
                waker: Waker::new(poll.registry(), WAKER)?,
                state: Arc::new(Mutex::new(State::Listening(Listening {
                    poll,
                    listener,
                    secret,
                    timing: Timing::new(timeout),
                }))),
                ending: Arc::default(),
                meter: Meter::new(),
            })
        };
        open().map_err(|error| {
            Error::Peer(format!(
                "cannot listen on {} at ports {first} to {last}: {error}; check the address, or allow more ports",
                host.ip()
            ))
        })
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Connects to all the others, which must be listening already. `workers` has every worker's
    /// address, by rank. A worker that has aborted still calls, to tell the others why.
    pub fn join(&self, rank: usize, workers: &[SocketAddr]) -> Result<()> {
        let size = workers.len();
        if rank >= size {
            return Err(Error::Parameter(format!("there is no rank {rank} among {size} workers")));
        }
        let mut state = self.state.lock();
        let port = match std::mem::replace(&mut *state, State::Closed) {
            State::Listening(port) => port,
            other => {
                *state = other;
                self.check()?;
                return Err(Error::Parameter("this worker has joined its team already".to_owned()));
            }
        };
        self.place.get_or_init(|| Place { rank, size });
        let tick = port.timing.tick;
        let start = || {
            let mesh = Box::new(Mesh::new(port, rank, workers, self.ending.clone())?);
            io::Result::Ok((mesh, (size > 1).then(|| start_keeper(self.state.clone(), tick)).transpose()?))
        };
        let (mut mesh, keeper) = start()
            .map_err(|error| self.ending.fail(format!("worker {rank} cannot join its team: {error}")))?;
        let joined = mesh.join();
        *state = State::Joined { mesh, keeper };
        joined
    }

    pub fn has_rank(&self) -> bool {
        self.place.get().is_some()
    }

    /// Fails every worker's waiting and later calls, with this reason unless there was an earlier one.
    /// Any thread may call it, and it does not wait.
    pub fn abort(&self, reason: &str) {
        self.ending.fail(match self.place.get() {
            Some(place) => aborted(place.rank, reason),
            None => format!("a worker stopped the fit before joining it: {reason}"),
        });
        self.wake();
    }

    /// Releases the thread and the sockets, as soon as the peers have read what was sent to them.
    /// It fails only the exchanges that this worker has not finished.
    pub fn close(&self) {
        self.ending.close();
        self.wake();
        let state = std::mem::replace(&mut *self.state.lock(), State::Closed);
        if let State::Joined { mesh, keeper } = state {
            mesh.leave();
            if let Some(keeper) = keeper {
                keeper.thread().unpark();
                // A keeper that panicked has been reported, and its silence has failed the team.
                drop(keeper.join());
            }
        }
    }

    pub fn traffic(&self) -> Traffic {
        self.meter.read()
    }

    fn wake(&self) {
        // If this fails, the waiting thread still wakes at its next tick.
        drop(self.waker.wake());
    }

    fn place(&self) -> &Place {
        self.place.get().expect("a worker joins its team before it uses it")
    }
}

fn bind(mut address: SocketAddr, ports: RangeInclusive<u16>) -> io::Result<TcpListener> {
    let mut outcome = Err(io::ErrorKind::AddrInUse.into());
    for port in ports {
        address.set_port(port);
        outcome = TcpListener::bind(address);
        if !outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse) {
            break;
        }
    }
    outcome
}

/// The keeper serves the mesh while the worker computes, so a busy worker is never taken for a dead one.
fn start_keeper(state: Arc<Mutex<State>>, tick: Duration) -> io::Result<JoinHandle<()>> {
    std::thread::Builder::new().name("emberwood-net".to_owned()).spawn(move || {
        loop {
            std::thread::park_timeout(tick);
            match state.try_lock().as_deref_mut() {
                Some(State::Joined { mesh, .. }) => mesh.keep_alive(),
                Some(_) => return,
                // The thread that holds the mesh is serving it.
                None => {}
            }
        }
    })
}

impl Collective for Tcp {
    fn rank(&self) -> usize {
        self.place().rank
    }

    fn size(&self) -> usize {
        self.place().size
    }

    fn exchange(&self, outgoing: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        let Place { rank, size } = *self.place();
        let mut state = self.state.lock();
        self.check()?;
        let State::Joined { mesh, .. } = &mut *state else {
            unreachable!("a worker with a rank has a mesh until its team ends")
        };
        self.meter.admit(rank, size, outgoing).map_err(|reason| self.ending.fail(aborted(rank, &reason)))?;
        mesh.exchange(outgoing)
    }

    fn check(&self) -> Result<()> {
        self.ending.check()
    }
}

impl Drop for Tcp {
    fn drop(&mut self) {
        self.close();
    }
}
