//! The frame around every stored document: a magic word, a version, CBOR and a SHA-256 of all three.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

const CHECKSUM_BYTES: usize = 32;

/// One kind of file.
pub struct Envelope {
    /// What messages call it.
    pub noun: &'static str,
    pub magic: &'static str,
    /// The version that is written, and the newest that is read.
    pub version: u32,
}

#[derive(Debug, PartialEq)]
pub enum FormatError {
    Foreign,
    Newer(u32),
    Damaged,
    Invalid(String),
}

impl Envelope {
    pub fn seal(&self, document: &impl Serialize) -> Vec<u8> {
        let mut bytes = [self.magic.as_bytes(), &self.version.to_le_bytes()].concat();
        ciborium::into_writer(document, &mut bytes).expect("writing to memory cannot fail");
        let checksum = Sha256::digest(&bytes);
        bytes.extend_from_slice(&checksum);
        bytes
    }

    pub fn open<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, FormatError> {
        let rest = bytes.strip_prefix(self.magic.as_bytes()).ok_or(FormatError::Foreign)?;
        let (version, rest) = rest.split_first_chunk().ok_or(FormatError::Damaged)?;
        let (body, checksum) = rest.split_last_chunk::<CHECKSUM_BYTES>().ok_or(FormatError::Damaged)?;
        // Every version ends with this checksum, so damage is never taken for a newer file.
        if Sha256::digest(&bytes[..bytes.len() - CHECKSUM_BYTES]).as_slice() != checksum {
            return Err(FormatError::Damaged);
        }
        let version = u32::from_le_bytes(*version);
        if version > self.version {
            return Err(FormatError::Newer(version));
        }
        ciborium::from_reader(body).map_err(|error| FormatError::Invalid(error.to_string()))
    }

    pub fn explain(&self, error: &FormatError) -> String {
        let Envelope { noun, magic, version } = self;
        match error {
            FormatError::Foreign => {
                format!("this is not an Emberwood {noun}: it does not begin with {magic}")
            }
            FormatError::Newer(found) => format!(
                "the {noun} has format version {found}, but this Emberwood reads up to {version}; upgrade Emberwood"
            ),
            FormatError::Damaged => format!(
                "the {noun} is truncated or altered: its checksum does not match; restore it from a good copy"
            ),
            FormatError::Invalid(reason) => format!("the {noun} is not valid: {reason}"),
        }
    }
}
