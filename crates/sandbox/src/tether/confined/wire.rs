//! What crosses the lifeline before a confined program starts: the view goes in, and listeners or
//! a failure come out. Paths are sent as bytes, since they need not be UTF-8.

use std::ffi::OsString;
use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::TcpListener;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

use crate::confine::{Failure, Layer};
use crate::{Rights, View};

const CONFINED: u8 = 0;
const DESCRIPTOR: u8 = 1;
const FAILED: u8 = 2;

pub(super) fn send_view(mut lifeline: &UnixStream, view: &View) -> io::Result<()> {
    let View {
        rules,
        frozen,
        masked,
        folders,
        links,
        stores,
        files,
        home,
        copies,
        ports,
    } = view;
    let mut out = Vec::new();
    rules.put(&mut out);
    [frozen, masked, folders]
        .iter()
        .for_each(|paths| paths.put(&mut out));
    [links, stores].iter().for_each(|pairs| pairs.put(&mut out));
    files.put(&mut out);
    Vec::from_iter(home.clone()).put(&mut out);
    copies.put(&mut out);
    ports.put(&mut out);
    lifeline.write_all(&out)
}

/// Nothing follows the view until it has been answered, so reading ahead loses nothing.
pub(super) fn receive_view(lifeline: &UnixStream) -> io::Result<View> {
    let input = &mut io::BufReader::new(lifeline);
    Ok(View {
        rules: Wire::get(input)?,
        frozen: Wire::get(input)?,
        masked: Wire::get(input)?,
        folders: Wire::get(input)?,
        links: Wire::get(input)?,
        stores: Wire::get(input)?,
        files: Wire::get(input)?,
        home: <Vec<_> as Wire>::get(input)?.pop(),
        copies: Wire::get(input)?,
        ports: Wire::get(input)?,
    })
}

/// Follows the listeners, which are sent as descriptors.
pub(super) fn send_success(mut lifeline: &UnixStream) -> io::Result<()> {
    lifeline.write_all(&[CONFINED])
}

pub(super) fn send_failure(mut lifeline: &UnixStream, failure: &Failure) {
    let mut out = vec![FAILED, failure.layer as u8];
    out.extend(failure.errno.to_ne_bytes());
    failure.message.put(&mut out);
    // If nobody is listening, nobody is left to tell.
    let _ = lifeline.write_all(&out);
}

pub(super) fn receive_outcome(
    mut lifeline: &UnixStream,
) -> io::Result<Result<Vec<TcpListener>, Failure>> {
    let mut listeners = Vec::new();
    loop {
        match receive(lifeline)? {
            (DESCRIPTOR, Some(listener)) => listeners.push(listener.into()),
            (CONFINED, None) => return Ok(Ok(listeners)),
            (FAILED, None) => break,
            _ => return Err(ErrorKind::InvalidData.into()),
        }
    }
    let [number] = bytes(&mut lifeline)?;
    let layer = Layer::ALL.into_iter().find(|layer| *layer as u8 == number);
    Ok(Err(Failure {
        layer: layer.ok_or(ErrorKind::InvalidData)?,
        errno: i32::from_ne_bytes(bytes(&mut lifeline)?),
        message: Wire::get(&mut lifeline)?,
    }))
}

pub(super) fn send_descriptor(socket: &UnixStream, descriptor: impl AsFd) -> io::Result<()> {
    let descriptors = [descriptor.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    let data = [IoSlice::new(&[DESCRIPTOR])];
    retry_on_intr(|| sendmsg(socket, &data, &mut control, SendFlags::NOSIGNAL))?;
    Ok(())
}

pub(super) fn receive_descriptor(socket: &UnixStream) -> io::Result<OwnedFd> {
    Ok(receive(socket)?.1.ok_or(ErrorKind::InvalidData)?)
}

/// Reads one byte, and the descriptor that came with it.
fn receive(socket: &UnixStream) -> io::Result<(u8, Option<OwnedFd>)> {
    let mut byte = [0];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let data = &mut [IoSliceMut::new(&mut byte)];
    if retry_on_intr(|| recvmsg(socket, data, &mut control, RecvFlags::CMSG_CLOEXEC))?.bytes == 0 {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    let descriptor = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Ok((u8::from_ne_bytes(byte), descriptor))
}

trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn get(input: &mut impl Read) -> io::Result<Self>;
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.len().to_ne_bytes());
        self.iter().for_each(|item| item.put(out));
    }

    fn get(input: &mut impl Read) -> io::Result<Self> {
        (0..usize::from_ne_bytes(bytes(input)?))
            .map(|_| T::get(input))
            .collect()
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        self.0.put(out);
        self.1.put(out);
    }

    fn get(input: &mut impl Read) -> io::Result<Self> {
        Ok((A::get(input)?, B::get(input)?))
    }
}

impl Wire for PathBuf {
    fn put(&self, out: &mut Vec<u8>) {
        put_blob(self.as_os_str().as_bytes(), out);
    }

    fn get(input: &mut impl Read) -> io::Result<Self> {
        Ok(OsString::from_vec(get_blob(input)?).into())
    }
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        put_blob(self.as_bytes(), out);
    }

    fn get(input: &mut impl Read) -> io::Result<Self> {
        String::from_utf8(get_blob(input)?).map_err(io::Error::other)
    }
}

impl Wire for u16 {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.to_ne_bytes());
    }

    fn get(input: &mut impl Read) -> io::Result<Self> {
        bytes(input).map(u16::from_ne_bytes)
    }
}

impl Wire for Rights {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend([self.list, self.read, self.write, self.delete].map(u8::from));
    }

    fn get(input: &mut impl Read) -> io::Result<Self> {
        let [list, read, write, delete] = bytes(input)?.map(|byte| byte == 1);
        Ok(Rights {
            list,
            read,
            write,
            delete,
        })
    }
}

fn put_blob(blob: &[u8], out: &mut Vec<u8>) {
    out.extend(blob.len().to_ne_bytes());
    out.extend(blob);
}

fn get_blob(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut blob = vec![0; usize::from_ne_bytes(bytes(input)?)];
    input.read_exact(&mut blob).map(|()| blob)
}

fn bytes<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes)
}
