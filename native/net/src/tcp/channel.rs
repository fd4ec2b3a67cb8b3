//! Encrypted frames over a socket that never blocks. A frame is a 16-bit length and a Noise message.

use std::io::{self, ErrorKind, Read, Write};

use mio::net::TcpStream;
use snow::TransportState;

const LENGTH_BYTES: usize = 2;
const MAX_SEALED_BYTES: usize = u16::MAX as usize;
pub const TAG_BYTES: usize = 16;
pub const MAX_FRAME_BYTES: usize = MAX_SEALED_BYTES - TAG_BYTES;

pub struct Channel {
    stream: TcpStream,
    cipher: TransportState,
    inbound: Box<[u8]>,
    /// How much of `inbound` has arrived.
    filled: usize,
    outbound: Vec<u8>,
}

/// Turns "not now" into `None`.
pub fn if_ready<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        other => other.map(Some),
    }
}

/// Reads until `buffer` is filled to `wanted` bytes or more, and returns whether it is.
pub fn fill(
    stream: &mut TcpStream,
    buffer: &mut [u8],
    filled: &mut usize,
    wanted: usize,
) -> io::Result<bool> {
    while *filled < wanted {
        match if_ready(stream.read(&mut buffer[*filled..]))? {
            None => return Ok(false),
            Some(0) => return Err(io::Error::new(ErrorKind::UnexpectedEof, "it closed the connection")),
            Some(count) => *filled += count,
        }
    }
    Ok(true)
}

impl Channel {
    pub fn new(stream: TcpStream, cipher: TransportState) -> Channel {
        let inbound = vec![0; LENGTH_BYTES + MAX_SEALED_BYTES].into();
        Channel { stream, cipher, inbound, filled: 0, outbound: Vec::new() }
    }

    /// Queues a frame of at most [`MAX_FRAME_BYTES`].
    pub fn push(&mut self, frame: &[u8]) -> io::Result<()> {
        let sealed = frame.len() + TAG_BYTES;
        self.outbound.extend(u16::try_from(sealed).map_err(io::Error::other)?.to_le_bytes());
        let start = self.outbound.len();
        self.outbound.resize(start + sealed, 0);
        self.cipher.write_message(frame, &mut self.outbound[start..]).map(drop).map_err(io::Error::other)
    }

    /// Writes what the socket will take, and returns whether that was everything.
    pub fn flush(&mut self) -> io::Result<bool> {
        while !self.is_flushed() {
            let Some(count) = if_ready(self.stream.write(&self.outbound))? else { return Ok(false) };
            self.outbound.drain(..count);
        }
        Ok(true)
    }

    pub fn is_flushed(&self) -> bool {
        self.outbound.is_empty()
    }

    /// Decrypts the next frame into `room`, if all of it has arrived.
    pub fn pull<'a>(&mut self, room: &'a mut [u8]) -> io::Result<Option<&'a [u8]>> {
        if !fill(&mut self.stream, &mut self.inbound, &mut self.filled, LENGTH_BYTES)? {
            return Ok(None);
        }
        let end = LENGTH_BYTES + usize::from(u16::from_le_bytes([self.inbound[0], self.inbound[1]]));
        if !fill(&mut self.stream, &mut self.inbound, &mut self.filled, end)? {
            return Ok(None);
        }
        let opened = self.cipher.read_message(&self.inbound[LENGTH_BYTES..end], room);
        let length = opened.map_err(|_| io::Error::other("its bytes were altered on the way"))?;
        self.inbound.copy_within(end..self.filled, 0);
        self.filled -= end;
        Ok(Some(&room[..length]))
    }
}
