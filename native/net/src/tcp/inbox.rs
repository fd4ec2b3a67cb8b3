//! The messages from one peer, put together from their pieces.

use std::collections::VecDeque;
use std::io;

use super::frame::malformed;
use crate::traffic::MAX_MESSAGE_BYTES;

/// A peer may be one exchange ahead, and no more, since it needs this worker's message to finish it.
const MAX_WAITING: usize = 2;

#[derive(Default)]
pub struct Inbox {
    pub complete: VecDeque<Vec<u8>>,
    partial: Vec<u8>,
}

impl Inbox {
    pub fn add(&mut self, total: usize, piece: &[u8]) -> io::Result<()> {
        let overruns = self.partial.len() + piece.len() > total;
        if overruns || total > MAX_MESSAGE_BYTES || self.complete.len() == MAX_WAITING {
            return Err(malformed());
        }
        self.partial.try_reserve_exact(total - self.partial.len())?;
        self.partial.extend_from_slice(piece);
        if self.partial.len() == total {
            self.complete.push_back(std::mem::take(&mut self.partial));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peer_cannot_make_it_grow_without_bound() {
        let mut inbox = Inbox::default();
        assert!(inbox.add(MAX_MESSAGE_BYTES + 1, b"a").is_err());
        inbox.add(3, b"ab").unwrap();
        assert!(inbox.add(3, b"cd").is_err());
        inbox.add(3, b"c").unwrap();
        inbox.add(0, b"").unwrap();
        assert!(inbox.add(1, b"e").is_err());
        assert_eq!(inbox.complete, [b"abc".to_vec(), Vec::new()]);
    }
}
