//! Messages, heartbeats and farewells to and from one peer.

use std::io;
use std::time::{Duration, Instant};

use super::channel::Channel;
use super::frame::{Frame, MAX_PAYLOAD_BYTES};
use super::inbox::Inbox;
use crate::ending::End;

/// A message on its way out. It is encrypted a piece at a time, so it is never copied whole.
pub struct Outgoing<'a> {
    total: usize,
    /// `None` once the last piece is queued. An empty message has one piece too.
    rest: Option<&'a [u8]>,
}

impl<'a> Outgoing<'a> {
    pub fn new(message: &'a [u8]) -> Outgoing<'a> {
        Outgoing { total: message.len(), rest: Some(message) }
    }

    fn next_piece(&mut self) -> Option<Frame<'a>> {
        let (bytes, rest) = self.rest.map(|rest| rest.split_at(rest.len().min(MAX_PAYLOAD_BYTES)))?;
        self.rest = Some(rest).filter(|rest| !rest.is_empty());
        Some(Frame::Piece { total: self.total, bytes })
    }
}

/// Methods take `room`, a buffer for one decrypted frame that all links share.
pub struct Link {
    channel: Channel,
    last_heard: Instant,
    last_spoke: Instant,
    has_said_farewell: bool,
}

impl Link {
    pub fn new(channel: Channel) -> Link {
        let now = Instant::now();
        Link { channel, last_heard: now, last_spoke: now, has_said_farewell: false }
    }

    /// Reads all that has arrived. Returns the peer's farewell, if that was among it.
    pub fn receive(&mut self, inbox: &mut Inbox, room: &mut [u8]) -> io::Result<Option<End>> {
        while let Some(frame) = self.channel.pull(room)? {
            self.last_heard = Instant::now();
            match Frame::decode(frame)? {
                Frame::Heartbeat => {}
                Frame::Piece { total, bytes } => inbox.add(total, bytes)?,
                Frame::Goodbye => return Ok(Some(End::Closed)),
                Frame::Failure(cause) => return Ok(Some(End::Failed(cause.to_owned()))),
            }
        }
        Ok(None)
    }

    /// Writes what is queued and then the message, as far as the socket takes them.
    pub fn send(&mut self, mut message: Option<&mut Outgoing>, room: &mut [u8]) -> io::Result<()> {
        while self.channel.flush()?
            && !self.has_said_farewell
            && let Some(piece) = message.as_deref_mut().and_then(Outgoing::next_piece)
        {
            self.queue(&piece, room)?;
        }
        Ok(())
    }

    pub fn has_sent(&self, message: &Outgoing) -> bool {
        message.rest.is_none() && self.channel.is_flushed()
    }

    /// Queues this worker's farewell or a heartbeat if one is due, and returns whether it did.
    pub fn queue_due(&mut self, end: Option<&End>, heartbeat: Duration, room: &mut [u8]) -> io::Result<bool> {
        let frame = match end {
            _ if self.has_said_farewell => return Ok(false),
            Some(End::Closed) => Frame::Goodbye,
            Some(End::Failed(cause)) => Frame::Failure(cause),
            None if self.channel.is_flushed() && self.last_spoke.elapsed() >= heartbeat => Frame::Heartbeat,
            None => return Ok(false),
        };
        self.has_said_farewell = end.is_some();
        self.queue(&frame, room).map(|()| true)
    }

    pub fn silence_at(&self, time: Instant) -> Duration {
        time.saturating_duration_since(self.last_heard)
    }

    fn queue(&mut self, frame: &Frame, room: &mut [u8]) -> io::Result<()> {
        self.last_spoke = Instant::now();
        self.channel.push(frame.encode(room))
    }
}
