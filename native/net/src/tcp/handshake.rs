//! Proving the secret on a new connection, with Noise.
//!
//! The caller greets, the callee answers, and the caller sends its rank under the new keys. A greeting
//! needs the secret, so a stranger is never answered. The rank needs the fresh keys, so a recorded
//! greeting is never taken for a peer.

use std::io::{self, Write};

use mio::net::TcpStream;
use snow::{Builder, HandshakeState, TransportState};

use super::channel::{TAG_BYTES, fill, if_ready};

const PATTERN: &str = "Noise_NNpsk0_25519_AESGCM_SHA256";
const PROTOCOL_VERSION: u32 = 1;
/// A public key and a tag.
const GREETING_BYTES: usize = 32 + TAG_BYTES;
const SEALED_RANK_BYTES: usize = size_of::<u64>() + TAG_BYTES;

pub type Secret = [u8; 32];

pub struct Handshake {
    pub stream: TcpStream,
    stage: Stage,
    arrived: [u8; GREETING_BYTES],
    filled: usize,
}

enum Stage {
    Calling { noise: HandshakeState, ranks: Ranks, greeting: [u8; GREETING_BYTES] },
    AwaitingAnswer { noise: HandshakeState, ranks: Ranks },
    AwaitingGreeting { noise: HandshakeState },
    AwaitingRank { cipher: TransportState },
}

#[derive(Clone, Copy)]
pub struct Ranks {
    pub caller: usize,
    pub callee: usize,
}

#[expect(clippy::large_enum_variant, reason = "it is only returned, and taken apart at once")]
pub enum Progress {
    Waiting(Handshake),
    Proved { peer: usize, stream: TcpStream, cipher: TransportState },
}

/// Both ends must agree on everything in the prologue, or the greeting is refused.
fn noise(
    secret: &Secret,
    callee: usize,
    size: usize,
    is_caller: bool,
) -> Result<HandshakeState, snow::Error> {
    let prologue = format!("emberwood {PROTOCOL_VERSION}: worker {callee} of {size}");
    let builder = Builder::new(PATTERN.parse()?).psk(0, secret)?.prologue(prologue.as_bytes())?;
    if is_caller { builder.build_initiator() } else { builder.build_responder() }
}

fn unproved(_: snow::Error) -> io::Error {
    io::Error::other("it does not have this fit's secret")
}

impl Handshake {
    pub fn call(stream: TcpStream, secret: &Secret, ranks: Ranks, size: usize) -> io::Result<Handshake> {
        let mut noise = noise(secret, ranks.callee, size, true).map_err(io::Error::other)?;
        let mut greeting = [0; GREETING_BYTES];
        noise.write_message(&[], &mut greeting).map_err(io::Error::other)?;
        Ok(Handshake::at(Stage::Calling { noise, ranks, greeting }, stream))
    }

    pub fn answer(stream: TcpStream, secret: &Secret, rank: usize, size: usize) -> io::Result<Handshake> {
        let noise = noise(secret, rank, size, false).map_err(io::Error::other)?;
        Ok(Handshake::at(Stage::AwaitingGreeting { noise }, stream))
    }

    fn at(stage: Stage, stream: TcpStream) -> Handshake {
        Handshake { stream, stage, arrived: [0; GREETING_BYTES], filled: 0 }
    }

    /// Whether the other end called and has shown nothing yet.
    pub fn is_stranger(&self) -> bool {
        matches!(self.stage, Stage::AwaitingGreeting { .. })
    }

    /// Goes as far as the socket allows. A new socket always has room for the few bytes written here.
    pub fn advance(mut self) -> io::Result<Progress> {
        if !self.is_ready()? {
            return Ok(Progress::Waiting(self));
        }
        let Handshake { mut stream, stage, arrived, .. } = self;
        let mut reply = [0; GREETING_BYTES];
        let next = match stage {
            Stage::Calling { noise, ranks, .. } => Stage::AwaitingAnswer { noise, ranks },
            Stage::AwaitingAnswer { mut noise, ranks } => {
                noise.read_message(&arrived, &mut []).map_err(unproved)?;
                let mut cipher = noise.into_transport_mode().map_err(io::Error::other)?;
                let rank = (ranks.caller as u64).to_le_bytes();
                cipher.write_message(&rank, &mut reply).map_err(io::Error::other)?;
                stream.write_all(&reply[..SEALED_RANK_BYTES])?;
                return Ok(Progress::Proved { peer: ranks.callee, stream, cipher });
            }
            Stage::AwaitingGreeting { mut noise } => {
                noise.read_message(&arrived, &mut []).map_err(unproved)?;
                noise.write_message(&[], &mut reply).map_err(io::Error::other)?;
                stream.write_all(&reply)?;
                Stage::AwaitingRank { cipher: noise.into_transport_mode().map_err(io::Error::other)? }
            }
            Stage::AwaitingRank { mut cipher } => {
                let mut rank = [0; size_of::<u64>()];
                cipher.read_message(&arrived[..SEALED_RANK_BYTES], &mut rank).map_err(unproved)?;
                return Ok(Progress::Proved { peer: u64::from_le_bytes(rank) as usize, stream, cipher });
            }
        };
        Handshake::at(next, stream).advance()
    }

    /// Does this stage's waiting. It reads no byte too many, since frames follow the handshake at once.
    fn is_ready(&mut self) -> io::Result<bool> {
        let wanted = match &self.stage {
            // The write is put off until the connection is made, and reports it if that failed.
            Stage::Calling { greeting, .. } => {
                return Ok(if_ready(self.stream.write_all(greeting))?.is_some());
            }
            Stage::AwaitingAnswer { .. } | Stage::AwaitingGreeting { .. } => GREETING_BYTES,
            Stage::AwaitingRank { .. } => SEALED_RANK_BYTES,
        };
        fill(&mut self.stream, &mut self.arrived[..wanted], &mut self.filled, wanted)
    }
}
