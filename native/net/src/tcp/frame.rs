//! What a frame says, once it is decrypted.

use std::io;

use super::channel::MAX_FRAME_BYTES;

const HEARTBEAT: u8 = 0;
const PIECE: u8 = 1;
const GOODBYE: u8 = 2;
const FAILURE: u8 = 3;

/// What is left of a frame after the kind and a length.
pub const MAX_PAYLOAD_BYTES: usize = MAX_FRAME_BYTES - 1 - size_of::<u32>();

pub enum Frame<'a> {
    Heartbeat,
    /// The next bytes of a message that is `total` bytes long.
    Piece {
        total: usize,
        bytes: &'a [u8],
    },
    /// The sender has closed, and sends no more.
    Goodbye,
    /// The team has failed, for this cause. The sender sends no more.
    Failure(&'a str),
}

impl<'a> Frame<'a> {
    pub fn encode<'room>(&self, room: &'room mut [u8]) -> &'room [u8] {
        let (kind, total, payload) = match *self {
            Frame::Heartbeat => (HEARTBEAT, 0, &[][..]),
            Frame::Piece { total, bytes } => (PIECE, total as u32, bytes),
            Frame::Goodbye => (GOODBYE, 0, &[][..]),
            Frame::Failure(cause) => {
                (FAILURE, 0, &cause.as_bytes()[..cause.floor_char_boundary(MAX_PAYLOAD_BYTES)])
            }
        };
        let mut length = 0;
        for part in [&[kind][..], &total.to_le_bytes(), payload] {
            room[length..][..part.len()].copy_from_slice(part);
            length += part.len();
        }
        &room[..length]
    }

    pub fn decode(frame: &'a [u8]) -> io::Result<Frame<'a>> {
        let (&[kind, total @ ..], payload) = frame.split_first_chunk::<5>().ok_or_else(malformed)?;
        match kind {
            HEARTBEAT => Ok(Frame::Heartbeat),
            PIECE => Ok(Frame::Piece { total: u32::from_le_bytes(total) as usize, bytes: payload }),
            GOODBYE => Ok(Frame::Goodbye),
            FAILURE => str::from_utf8(payload).map(Frame::Failure).map_err(|_| malformed()),
            _ => Err(malformed()),
        }
    }
}

pub fn malformed() -> io::Error {
    io::Error::other("it broke the protocol")
}
