//! SHA-256 digests, written as 64 hexadecimal digits.

use std::fmt;
use std::str::FromStr;

use aws_lc_rs::digest::{Context, SHA256};

/// The SHA-256 of some bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::of_joined([bytes.as_ref()])
    }

    /// The digest of the parts' concatenation. The caller keeps their boundaries unambiguous.
    pub fn of_joined<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut context = Context::new(&SHA256);
        parts.into_iter().for_each(|part| context.update(part));
        Self::finish(context)
    }

    /// The digest of a stream, in flat memory.
    pub fn of_reader(mut reader: impl std::io::Read) -> std::io::Result<Self> {
        let (mut context, mut buffer) = (Context::new(&SHA256), vec![0; 64 << 10]);
        loop {
            match reader.read(&mut buffer)? {
                0 => return Ok(Self::finish(context)),
                length => context.update(buffer.get(..length).unwrap_or_default()),
            }
        }
    }

    fn finish(context: Context) -> Self {
        let mut bytes = [0; 32];
        bytes.copy_from_slice(context.finish().as_ref());
        Digest(bytes)
    }

    /// Twelve digits, enough for a person to tell two apart.
    pub fn short(&self) -> String {
        format!("{self:.12}")
    }

    fn with_digits<T>(&self, use_digits: impl FnOnce(&str) -> T) -> T {
        let mut digits = [0; 64];
        // The buffer has the exact length, and digits are ASCII.
        let _ = hex::encode_to_slice(self.0, &mut digits);
        use_digits(str::from_utf8(&digits).unwrap_or_default())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_digits(|digits| f.pad(digits))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = hex::FromHexError;
    fn from_str(digits: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(digits).map(Digest)
    }
}

crate::serde_as_text!(Digest);
