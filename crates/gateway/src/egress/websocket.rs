//! Relaying an open WebSocket.

use std::io;

use bytes::Bytes;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use crate::Secrets;

const FINAL: u8 = 0x80;
const RESERVED: u8 = 0x70;
const CONTROL: u8 = 0x08;
const CONTINUATION: u8 = 0x00;
const LENGTH_IN_TWO_BYTES: u8 = 126;
const LENGTH_IN_EIGHT_BYTES: u8 = 127;
/// A longer frame is passed on as fragments, so that memory stays flat.
const LONGEST_PIECE: u64 = 64 << 10;

/// With `secrets`, what the server sends is masked.
pub(super) async fn relay(
    client: Upgraded,
    server: Upgraded,
    secrets: Option<&Secrets>,
) -> io::Result<()> {
    let (mut client, mut server) = (TokioIo::new(client), TokioIo::new(server));
    let Some(secrets) = secrets else {
        let copied = tokio::io::copy_bidirectional(&mut client, &mut server).await;
        return copied.map(drop);
    };
    let (mut from_client, mut to_client) = tokio::io::split(client);
    let (from_server, mut to_server) = tokio::io::split(server);
    tokio::select! {
        copied = tokio::io::copy(&mut from_client, &mut to_server) => copied.map(drop),
        masked = mask_frames(BufReader::new(from_server), &mut to_client, secrets) => masked,
    }
}

/// Frames are read, since the end of a message must release what was held back of it.
async fn mask_frames(
    mut server: impl AsyncRead + Unpin,
    client: &mut (impl AsyncWrite + Unpin),
    secrets: &Secrets,
) -> io::Result<()> {
    let mut message = secrets.masker();
    loop {
        let first = server.read_u8().await?;
        let mut unread = match server.read_u8().await? {
            _ if first & RESERVED != 0 => return Err(io::ErrorKind::InvalidData.into()),
            short @ ..LENGTH_IN_TWO_BYTES => short.into(),
            LENGTH_IN_TWO_BYTES => server.read_u16().await?.into(),
            LENGTH_IN_EIGHT_BYTES => server.read_u64().await?,
            _ => return Err(io::ErrorKind::InvalidData.into()),
        };
        let mut opcode = first & !FINAL;
        loop {
            let mut piece = vec![0; unread.min(LONGEST_PIECE) as usize];
            server.read_exact(&mut piece).await?;
            unread = unread.saturating_sub(LONGEST_PIECE);
            let is_last = unread == 0 && first & FINAL != 0;
            let payload = match first & CONTROL {
                0 => message.push(piece.into(), is_last),
                _ => secrets.masker().push(piece.into(), true),
            };
            let first = if is_last { opcode | FINAL } else { opcode };
            client.write_all(&frame(first, &payload)).await?;
            client.flush().await?;
            opcode = CONTINUATION;
            if unread == 0 {
                break;
            }
        }
    }
}

fn frame(first: u8, payload: &Bytes) -> Vec<u8> {
    let mut frame = vec![first];
    match (u8::try_from(payload.len()), u16::try_from(payload.len())) {
        (Ok(short @ ..LENGTH_IN_TWO_BYTES), _) => frame.push(short),
        (_, Ok(length)) => {
            frame.push(LENGTH_IN_TWO_BYTES);
            frame.extend(length.to_be_bytes());
        }
        _ => {
            frame.push(LENGTH_IN_EIGHT_BYTES);
            frame.extend((payload.len() as u64).to_be_bytes());
        }
    }
    frame.extend_from_slice(payload);
    frame
}
