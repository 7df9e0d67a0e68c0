//! Reading a server's stdout and stderr as lines, in bounded memory.

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt};

const READ_BYTES: usize = 16 << 10;
/// A buffer that grew past this is not kept for the next line.
const LARGE_LINE_BYTES: usize = 1 << 20;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Line {
    Whole(Bytes),
    /// The start of a line over the limit. The rest of it is skipped.
    Cut(Bytes),
}

pub(super) struct Lines<R> {
    source: R,
    limit: usize,
    buffer: BytesMut,
    /// How much of the buffer is known to hold no line break.
    searched: usize,
    skipping: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(super) fn new(source: R, limit: usize) -> Self {
        Lines {
            source,
            limit,
            buffer: BytesMut::new(),
            searched: 0,
            skipping: false,
        }
    }

    /// `None` once the stream has ended.
    pub(super) async fn next(&mut self) -> Option<Line> {
        loop {
            let fresh = self.buffer.get(self.searched..).unwrap_or_default();
            let end = memchr::memchr(b'\n', fresh).map(|at| self.searched + at);
            match end {
                Some(end) if self.skipping => {
                    self.buffer.advance(end + 1);
                    self.skipping = false;
                    continue;
                }
                Some(end) => return Some(self.take(end, 1)),
                None if self.skipping => self.buffer.clear(),
                None if self.buffer.len() > self.limit => {
                    self.skipping = true;
                    return Some(self.take(self.buffer.len(), 0));
                }
                None => self.searched = self.buffer.len(),
            }
            if self.buffer.capacity() - self.buffer.len() < READ_BYTES / 4 {
                self.buffer.reserve(READ_BYTES);
            }
            if let Ok(0) | Err(_) = self.source.read_buf(&mut self.buffer).await {
                return (!self.buffer.is_empty()).then(|| self.take(self.buffer.len(), 0));
            }
        }
    }

    fn take(&mut self, length: usize, terminator: usize) -> Line {
        let line = self.buffer.split_to(length).freeze();
        self.buffer.advance(terminator);
        self.searched = 0;
        if length > LARGE_LINE_BYTES {
            self.buffer = BytesMut::from(&*self.buffer);
        }
        if length > self.limit {
            Line::Cut(line.slice(..self.limit))
        } else {
            Line::Whole(line)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_long_line_is_cut_and_the_next_is_whole() {
        let source = AsyncReadExt::chain(&b"one\ntoo lo"[..], &b"ng by far\nlast"[..]);
        let mut lines = Lines::new(source, 4);
        assert_eq!(lines.next().await, Some(Line::Whole("one".into())));
        assert_eq!(lines.next().await, Some(Line::Cut("too ".into())));
        assert_eq!(lines.next().await, Some(Line::Whole("last".into())));
        assert_eq!(lines.next().await, None);
    }
}
