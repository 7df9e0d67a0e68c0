//! Server-sent events, parsed in one pass from chunks of any size.

use std::mem::take;
use std::time::Duration;

use bytes::{Buf, Bytes};

use crate::upstream::error::Cause;
use crate::wire::MAX_REPLY_BYTES;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// Room for the field name in front of the largest message.
const MAX_EVENT_BYTES: usize = MAX_REPLY_BYTES + "data: ".len();

#[derive(Default)]
pub(crate) struct Events {
    /// The id of the last whole event, from which a legacy stream can be resumed.
    pub(super) last_id: Option<Bytes>,
    /// How long the server asked to be left alone before that.
    pub(super) retry: Option<Duration>,
    unread: Bytes,
    /// The part of the current line that came in earlier chunks.
    partial: Vec<u8>,
    after_carriage_return: bool,
    event: Event,
}

#[derive(Default)]
struct Event {
    id: Option<Bytes>,
    /// Events of other types, such as keep-alives, carry no JSON-RPC.
    foreign: bool,
    /// Kept apart, so that the usual one-line event is not copied.
    first_line: Option<Bytes>,
    later_lines: Vec<u8>,
}

impl Events {
    /// Takes the next chunk, once [`Events::next_data`] has used up the last.
    pub(crate) fn feed(&mut self, chunk: Bytes) {
        self.unread = chunk;
    }

    /// Forgets what a broken stream left unfinished.
    pub(super) fn restart(&mut self) {
        *self = Events {
            last_id: self.last_id.take(),
            retry: self.retry,
            ..Events::default()
        };
    }

    /// The data of the next whole message event, or `None` if another chunk is needed.
    pub(crate) fn next_data(&mut self) -> Result<Option<Bytes>, Cause> {
        while let Some(line) = self.next_line()? {
            if !line.is_empty() {
                self.read_field(&line);
                continue;
            }
            let event = take(&mut self.event);
            self.last_id = event.id.or(self.last_id.take());
            let data = match event.first_line {
                Some(first) if event.later_lines.is_empty() => first,
                Some(first) => [&*first, &event.later_lines].concat().into(),
                None => continue,
            };
            if !event.foreign && !data.is_empty() {
                return Ok(Some(data));
            }
        }
        Ok(None)
    }

    fn next_line(&mut self) -> Result<Option<Bytes>, Cause> {
        if let Some(&first) = self.unread.first()
            && take(&mut self.after_carriage_return)
            && first == b'\n'
        {
            self.unread.advance(1);
        }
        let end = memchr::memchr2(b'\n', b'\r', &self.unread);
        let piece = self.unread.split_to(end.unwrap_or(self.unread.len()));
        let first_line = self.event.first_line.as_ref().map_or(0, Bytes::len);
        let held = first_line + self.event.later_lines.len() + self.partial.len();
        if held + piece.len() > MAX_EVENT_BYTES {
            return Err(Cause::TooLarge);
        }
        if end.is_none() {
            self.partial.extend_from_slice(&piece);
            return Ok(None);
        }
        self.after_carriage_return = self.unread.get_u8() == b'\r';
        if self.partial.is_empty() {
            return Ok(Some(piece));
        }
        self.partial.extend_from_slice(&piece);
        Ok(Some(take(&mut self.partial).into()))
    }

    fn read_field(&mut self, line: &Bytes) {
        let text = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        let (name, rest) = text.split_at(memchr::memchr(b':', text).unwrap_or(text.len()));
        let value = rest.strip_prefix(b": ").or(rest.strip_prefix(b":"));
        let value = value.unwrap_or_default();
        let event = &mut self.event;
        match name {
            b"data" if event.first_line.is_none() => event.first_line = Some(line.slice_ref(value)),
            b"data" => {
                event.later_lines.push(b'\n');
                event.later_lines.extend_from_slice(value);
            }
            b"event" => event.foreign = !matches!(value, b"" | b"message"),
            b"id" => event.id = Some(line.slice_ref(value)),
            b"retry" => {
                let millis = str::from_utf8(value).ok().and_then(|ms| ms.parse().ok());
                self.retry = millis.map(Duration::from_millis).or(self.retry);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunk_boundaries_make_no_difference() {
        let stream = "\u{feff}data: a\r\ndata:b\r\n\r\n: note\n\nid: 7\nretry: 5\ndata:\n\n\
            event: ping\ndata: x\n\nevent: message\rdata:  c\r\rid: 8\ndata: unfinished\n";
        for size in 1..=stream.len() {
            let mut events = Events::default();
            let mut seen = Vec::new();
            for chunk in stream.as_bytes().chunks(size) {
                events.feed(Bytes::from_static(chunk));
                seen.extend(std::iter::from_fn(|| events.next_data().unwrap()));
            }
            assert_eq!(seen, ["a\nb", " c"], "chunks of {size}");
            assert_eq!(events.last_id.unwrap(), "7");
            assert_eq!(events.retry, Some(Duration::from_millis(5)));
        }
    }

    #[test]
    fn an_endless_event_is_an_error() {
        let chunk = Bytes::from(format!("data: {}\n", "x".repeat(1 << 20)));
        let mut events = Events::default();
        let overflowed = (0..=MAX_REPLY_BYTES >> 20).any(|_| {
            events.feed(chunk.clone());
            events.next_data().is_err()
        });
        assert!(overflowed);
    }
}
