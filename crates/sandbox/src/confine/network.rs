//! The sandbox's network: a loopback interface and nothing else.

use std::fs::File;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::os::fd::AsRawFd;
use std::{io, mem};

use super::Layer::Network;
use super::{Failure, Step, namespaces};

/// Moves this process to a new network, and gives that namespace and a listener for each port.
///
/// A socket stays in the namespace where it was made, so the caller can accept on these outside.
pub(crate) fn make_network(ports: &[u16]) -> Result<(File, Vec<TcpListener>), Failure> {
    namespaces::enter_new_network()?;
    let namespace = File::open("/proc/self/ns/net").step(Network, "opening the network")?;
    raise_loopback().step(Network, "bringing up the loopback interface")?;
    let bind = |port| {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        // A package manager opens hundreds of connections at once.
        rustix::net::listen(&listener, libc::SOMAXCONN)?;
        listener.set_nonblocking(true)?;
        io::Result::Ok(listener)
    };
    let named = |&port| bind(port).step(Network, &format!("listening on port {port}"));
    Ok((
        namespace,
        ports.iter().map(named).collect::<Result<_, _>>()?,
    ))
}

#[expect(unsafe_code, reason = "this `ioctl` has no safe wrapper")]
fn raise_loopback() -> io::Result<()> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    // SAFETY: `ifreq` holds only integers and a raw pointer, for which zeroes are valid.
    let mut request: libc::ifreq = unsafe { mem::zeroed() };
    for (slot, letter) in request.ifr_name.iter_mut().zip(b"lo") {
        *slot = *letter as libc::c_char;
    }
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: this request reads one `ifreq`, whose name ends in the zeroes left above.
    match unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
