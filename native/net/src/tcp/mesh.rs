//! One worker's connections to all the others, and the loop that serves them.
//!
//! The thread that joins or exchanges runs the loop itself, so a message wakes only the thread that
//! wants it. Reads and writes never block, so two large sends cannot wait for each other.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use emberwood_data::Result;
use mio::net::TcpListener;
use mio::{Events, Poll, Token};

use super::channel::MAX_FRAME_BYTES;
use super::handshake::Secret;
use super::inbox::Inbox;
use super::link::{Link, Outgoing};
use super::lobby::{LISTENER, Lobby};
use super::timing::{Timing, WAIT_FOR_LATECOMERS};
use crate::ending::{End, Ending, left_early};

pub const WAKER: Token = Token(usize::MAX);

/// A bound port whose worker does not know its peers yet.
pub struct Listening {
    pub poll: Poll,
    pub listener: TcpListener,
    pub secret: Secret,
    pub timing: Timing,
}

pub struct Mesh {
    poll: Poll,
    events: Events,
    timing: Timing,
    ending: Arc<Ending>,
    rank: usize,
    /// By rank. This worker's own entry is `Gone`.
    peers: Vec<Peer>,
    /// Closed, with its port, when no peer is awaited.
    lobby: Option<Lobby>,
    room: Box<[u8]>,
}

struct Peer {
    address: SocketAddr,
    connection: Connection,
    inbox: Inbox,
}

enum Connection {
    Awaited,
    Open(Box<Link>),
    Gone,
}

impl Mesh {
    /// Starts calling. Nothing waits until [`Mesh::join`].
    pub fn new(
        port: Listening,
        rank: usize,
        workers: &[SocketAddr],
        ending: Arc<Ending>,
    ) -> io::Result<Mesh> {
        let Listening { poll, listener, secret, timing } = port;
        let peer = |&address| Peer { address, connection: Connection::Awaited, inbox: Inbox::default() };
        let mut peers: Vec<Peer> = workers.iter().map(peer).collect();
        peers[rank].connection = Connection::Gone;
        let mut lobby = Lobby::open(listener, secret, rank, peers.len(), poll.registry())?;
        let calls: Vec<_> =
            (0..rank).map(|callee| lobby.call(callee, workers[callee], poll.registry())).collect();
        let events = Events::with_capacity(peers.len() + 2);
        let room = vec![0; MAX_FRAME_BYTES].into();
        let mut mesh = Mesh { poll, events, timing, ending, rank, peers, lobby: Some(lobby), room };
        for (callee, call) in calls.into_iter().enumerate() {
            call.unwrap_or_else(|error| mesh.lose(callee, &error));
        }
        mesh.tend(Instant::now(), &mut []);
        Ok(mesh)
    }

    pub fn join(&mut self) -> Result<()> {
        let start = Instant::now();
        while let Some(rank) = self.peers.iter().position(Peer::is_awaited) {
            if start.elapsed() > self.timing.timeout {
                self.lose(
                    rank,
                    &io::Error::other(format!("it did not connect within {:?}", self.timing.timeout)),
                );
            }
            self.wait(&mut [])?;
        }
        self.ending.check()
    }

    pub fn exchange(&mut self, messages: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        let mut outgoing: Vec<_> = messages.iter().copied().map(Outgoing::new).collect();
        // Each worker starts with another peer, so they do not all send to one at the same time.
        for rank in (self.rank + 1..self.peers.len()).chain(0..self.rank) {
            self.send(rank, &mut outgoing);
        }
        self.peers[self.rank].inbox.complete.push_back(messages[self.rank].to_vec());
        while !self.peers.iter().zip(&outgoing).all(|(peer, message)| peer.has_exchanged(message)) {
            if let Some(rank) = self.peers.iter().position(Peer::will_never_send) {
                self.ending.fail(left_early(rank));
            }
            self.wait(&mut outgoing)?;
        }
        Ok(self.peers.iter_mut().filter_map(|peer| peer.inbox.complete.pop_front()).collect())
    }

    /// Serves the connections without waiting, between exchanges.
    pub fn keep_alive(&mut self) {
        self.turn(Duration::ZERO, &mut []);
    }

    /// Says farewell and waits for each peer to hang up, which shows that it has read everything.
    /// A socket closed sooner would be reset by the peer's next heartbeat, and lose its unsent bytes.
    pub fn leave(mut self) {
        let has_failed = matches!(self.ending.get(), Some(End::Failed(_)));
        let (start, patience) = (Instant::now(), self.timing.farewell(has_failed));
        let is_untold = |peer: &Peer| match peer.connection {
            Connection::Open(_) => start.elapsed() < patience,
            Connection::Awaited => has_failed && start.elapsed() < WAIT_FOR_LATECOMERS,
            Connection::Gone => false,
        };
        self.keep_alive();
        while self.peers.iter().any(is_untold) {
            self.turn(self.timing.tick, &mut []);
        }
    }

    /// Waits for some progress, unless the team has ended.
    fn wait(&mut self, outgoing: &mut [Outgoing]) -> Result<()> {
        self.ending.check().inspect_err(|_| self.keep_alive())?;
        self.turn(self.timing.tick, outgoing);
        Ok(())
    }

    fn turn(&mut self, longest: Duration, outgoing: &mut [Outgoing]) {
        // Silence is judged as of now, since all that came earlier is about to be read. So a pause of
        // this process is never blamed on a peer.
        let start = Instant::now();
        if let Err(error) = self.poll.poll(&mut self.events, Some(longest)) {
            if error.kind() != ErrorKind::Interrupted {
                self.ending.fail(format!("worker {} cannot watch its sockets: {error}", self.rank));
            }
            return;
        }
        let ready: Vec<Token> = self.events.iter().map(|event| event.token()).collect();
        for token in ready {
            match (token, self.peers.get(token.0).map(|peer| &peer.connection)) {
                (WAKER, _) => {}
                (LISTENER, _) => self.accept(),
                (_, Some(Connection::Open(_))) => {
                    self.receive(token.0);
                    self.send(token.0, outgoing);
                }
                _ => self.shake_hands(token),
            }
        }
        self.tend(start, outgoing);
    }

    /// Does what time or the team's end calls for.
    fn tend(&mut self, time: Instant, outgoing: &mut [Outgoing]) {
        let Timing { timeout, heartbeat, .. } = self.timing;
        for rank in 0..self.peers.len() {
            let Connection::Open(link) = &mut self.peers[rank].connection else { continue };
            let queued = if link.silence_at(time) > timeout {
                Err(io::Error::other(format!("it was silent for {timeout:?}")))
            } else {
                link.queue_due(self.ending.get(), heartbeat, &mut self.room)
            };
            match queued {
                Ok(true) => self.send(rank, outgoing),
                Ok(false) => {}
                Err(error) => self.lose(rank, &error),
            }
        }
        if !self.peers.iter().any(Peer::is_awaited) {
            self.lobby = None;
        }
    }

    fn accept(&mut self) {
        while let Some(lobby) = &mut self.lobby {
            match lobby.accept(self.poll.registry()) {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => {
                    self.ending.fail(format!("worker {} cannot accept connections: {error}", self.rank));
                    return;
                }
            }
        }
    }

    fn shake_hands(&mut self, token: Token) {
        let Some(lobby) = &mut self.lobby else { return };
        let is_awaited = |rank| self.peers.get(rank).is_some_and(Peer::is_awaited);
        match lobby.advance(token, self.poll.registry(), is_awaited) {
            Ok(Some((rank, channel))) => {
                self.peers[rank].connection = Connection::Open(Box::new(Link::new(channel)));
            }
            Err(error) if token.0 < self.rank => self.lose(token.0, &error),
            // A caller that fails may be anyone, so it counts for nothing.
            Ok(None) | Err(_) => {}
        }
    }

    fn receive(&mut self, rank: usize) {
        let Peer { connection, inbox, .. } = &mut self.peers[rank];
        let Connection::Open(link) = connection else { return };
        match link.receive(inbox, &mut self.room) {
            Ok(None) => {}
            Ok(Some(farewell)) => {
                *connection = Connection::Gone;
                if let End::Failed(cause) = farewell {
                    self.ending.fail(cause);
                }
            }
            Err(error) => self.lose(rank, &error),
        }
    }

    fn send(&mut self, rank: usize, outgoing: &mut [Outgoing]) {
        let Connection::Open(link) = &mut self.peers[rank].connection else { return };
        if let Err(error) = link.send(outgoing.get_mut(rank), &mut self.room) {
            // The peer may have said why before it hung up.
            self.receive(rank);
            self.lose(rank, &error);
        }
    }

    fn lose(&mut self, rank: usize, error: &io::Error) {
        let Peer { address, connection, .. } = &mut self.peers[rank];
        let (verb, advice) = match std::mem::replace(connection, Connection::Gone) {
            Connection::Awaited => {
                ("cannot reach", "check that it is running and that executors can reach each other's ports")
            }
            Connection::Open(_) => ("lost", "see that worker's log"),
            Connection::Gone => return,
        };
        self.ending
            .fail(format!("worker {} {verb} worker {rank} at {address}: {error}; {advice}", self.rank));
    }
}

impl Peer {
    fn is_awaited(&self) -> bool {
        matches!(self.connection, Connection::Awaited)
    }

    fn has_exchanged(&self, message: &Outgoing) -> bool {
        let is_sending = matches!(&self.connection, Connection::Open(link) if !link.has_sent(message));
        !is_sending && !self.inbox.complete.is_empty()
    }

    fn will_never_send(&self) -> bool {
        matches!(self.connection, Connection::Gone) && self.inbox.complete.is_empty()
    }
}
