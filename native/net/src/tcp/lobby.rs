//! The connections that have not proved the secret yet. A worker calls the lower ranks and answers the higher.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;

use mio::net::{TcpListener, TcpStream};
use mio::{Interest, Registry, Token};

use super::channel::{Channel, if_ready};
use super::handshake::{Handshake, Progress, Ranks, Secret};

/// A peer's token is its rank. Callers get later ones, until they have said who they are.
pub const LISTENER: Token = Token(usize::MAX - 1);
const BOTH_WAYS: Interest = Interest::READABLE.add(Interest::WRITABLE);
/// Beyond this, and one for each worker, the oldest silent connection is dropped.
const MAX_STRANGERS: usize = 64;

pub struct Lobby {
    listener: TcpListener,
    secret: Secret,
    rank: usize,
    size: usize,
    pending: BTreeMap<Token, Handshake>,
    next_token: usize,
}

impl Lobby {
    pub fn open(
        mut listener: TcpListener,
        secret: Secret,
        rank: usize,
        size: usize,
        registry: &Registry,
    ) -> io::Result<Lobby> {
        registry.register(&mut listener, LISTENER, Interest::READABLE)?;
        Ok(Lobby { listener, secret, rank, size, pending: BTreeMap::new(), next_token: size })
    }

    pub fn call(&mut self, callee: usize, address: SocketAddr, registry: &Registry) -> io::Result<()> {
        let ranks = Ranks { caller: self.rank, callee };
        let handshake = Handshake::call(TcpStream::connect(address)?, &self.secret, ranks, self.size)?;
        self.hold(Token(callee), handshake, registry)
    }

    /// Takes one waiting caller, and returns whether there may be more.
    pub fn accept(&mut self, registry: &Registry) -> io::Result<bool> {
        let (stream, _) = match if_ready(self.listener.accept()) {
            Ok(Some(caller)) => caller,
            Ok(None) => return Ok(false),
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => return Ok(true),
            Err(error) => return Err(error),
        };
        if self.pending.len() >= self.size + MAX_STRANGERS {
            let mut callers = self.pending.range(Token(self.size)..);
            let oldest = callers.clone().find(|(_, handshake)| handshake.is_stranger()).or(callers.next());
            if let Some((&token, _)) = oldest {
                self.pending.remove(&token);
            }
        }
        let handshake = Handshake::answer(stream, &self.secret, self.rank, self.size)?;
        self.next_token += 1;
        self.hold(Token(self.next_token), handshake, registry).map(|()| true)
    }

    /// Returns a peer's rank and channel once it has proved the secret. After an error the connection is gone.
    pub fn advance(
        &mut self,
        token: Token,
        registry: &Registry,
        is_awaited: impl Fn(usize) -> bool,
    ) -> io::Result<Option<(usize, Channel)>> {
        match self.pending.remove(&token).map(Handshake::advance).transpose()? {
            Some(Progress::Proved { peer, mut stream, cipher }) if is_awaited(peer) => {
                stream.set_nodelay(true)?;
                // This also reports again any bytes that are waiting already.
                registry.reregister(&mut stream, Token(peer), BOTH_WAYS)?;
                return Ok(Some((peer, Channel::new(stream, cipher))));
            }
            Some(Progress::Waiting(handshake)) => drop(self.pending.insert(token, handshake)),
            Some(Progress::Proved { .. }) | None => {}
        }
        Ok(None)
    }

    fn hold(&mut self, token: Token, mut handshake: Handshake, registry: &Registry) -> io::Result<()> {
        registry.register(&mut handshake.stream, token, BOTH_WAYS)?;
        self.pending.insert(token, handshake);
        Ok(())
    }
}
