//! A position in a file that is being read.

use super::Value;
use crate::error::{Error, Result, damaged};

/// A model nests eight deep. The limit keeps the readers' recursion off the end of the stack.
const MAX_DEPTH: usize = 32;

pub struct Cursor<'a> {
    pub rest: &'a [u8],
    length: usize,
    depth: usize,
}

impl<'a> Cursor<'a> {
    pub fn read_all(bytes: &'a [u8], read: fn(&mut Cursor) -> Result<Value>) -> Result<Value> {
        let mut cursor = Cursor { rest: bytes, length: bytes.len(), depth: 0 };
        let value = read(&mut cursor)?;
        let is_done = cursor.rest.iter().all(|byte| byte.is_ascii_whitespace() || *byte == 0);
        if is_done { Ok(value) } else { Err(cursor.error("more follows the model")) }
    }

    pub fn error(&self, reason: &str) -> Error {
        damaged!("{reason} at byte {}", self.length - self.rest.len())
    }

    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(|| self.error("it ends too soon for what starts"))
    }

    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    /// Steps over `byte` if it comes next.
    pub fn eat(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.rest = rest).is_some()
    }

    pub fn utf8(&self, bytes: Vec<u8>) -> Result<String> {
        String::from_utf8(bytes).map_err(|_| self.error("text that is not UTF-8 ends"))
    }

    pub fn nested(&mut self, read: fn(&mut Cursor) -> Result<Value>) -> Result<Value> {
        if self.depth == MAX_DEPTH {
            return Err(self.error("it nests too deeply"));
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }
}
