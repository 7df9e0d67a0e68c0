//! Which addresses are on the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressClass {
    Public,
    /// This machine or a network of its own: loopback, private, link-local and the like.
    Internal,
    /// No single host: unspecified, multicast, broadcast or reserved. No grant reaches it.
    Unusable,
}

impl AddressClass {
    /// An IPv6 address that wraps an IPv4 one has the class of that one.
    pub fn of(address: IpAddr) -> AddressClass {
        match address.to_canonical() {
            IpAddr::V4(address) => of_v4(address),
            IpAddr::V6(address) => of_v6(address),
        }
    }
}

fn of_v4(address: Ipv4Addr) -> AddressClass {
    match address.octets() {
        [0 | 224.., ..] => AddressClass::Unusable,
        [10 | 127, ..] | [172, 16..=31, ..] | [192, 168, ..] | [169, 254, ..] => {
            AddressClass::Internal
        }
        // Carrier-grade NAT, protocol assignments, 6to4 relays and benchmarking.
        [100, 64..=127, ..] | [192, 0, 0, _] | [192, 88, 99, _] | [198, 18 | 19, ..] => {
            AddressClass::Internal
        }
        // Azure's host agent answers at a public-looking address.
        [168, 63, 129, 16] => AddressClass::Internal,
        _ if address.is_documentation() => AddressClass::Internal,
        _ => AddressClass::Public,
    }
}

fn of_v6(address: Ipv6Addr) -> AddressClass {
    let wrapped = |high: u16, low: u16| of_v4((u32::from(high) << 16 | u32::from(low)).into());
    match address.segments() {
        _ if address.is_loopback() => AddressClass::Internal,
        [0 | 0xff00.., ..] => AddressClass::Unusable,
        // NAT64 and 6to4.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => wrapped(high, low),
        // Protocol assignments, Teredo among them, and documentation.
        [0x2001, ..0x200 | 0xdb8, ..] | [0x3fff, ..0x1000, ..] => AddressClass::Internal,
        [0x2000..0x4000, ..] => AddressClass::Public,
        _ => AddressClass::Internal,
    }
}

#[cfg(test)]
mod tests {
    use super::AddressClass::{self, Internal, Public, Unusable};

    #[test]
    fn addresses_have_their_class_however_they_are_wrapped() {
        let public = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.0.1 172.32.0.1 \
            223.1.1.1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1:: 2a00::1 2001:200::1";
        let internal = "127.0.0.1 127.9.9.9 10.0.0.1 172.16.0.1 172.31.255.255 192.168.0.1 \
            169.254.0.1 100.64.0.1 100.127.255.255 198.18.0.1 192.0.0.8 192.0.2.1 ::1 fe80::1 \
            fec0::1 fd00::1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: 2001::1";
        let unusable = "0.0.0.0 0.1.2.3 224.0.0.1 240.0.0.1 255.255.255.255 :: ff02::1 \
            ::127.0.0.1 ::ffff:0.0.0.0 ::ffff:0:10.0.0.1 64:ff9b::224.0.0.1";
        for (class, all) in [(Public, public), (Internal, internal), (Unusable, unusable)] {
            for address in all.split(' ') {
                let found = AddressClass::of(address.parse().unwrap());
                assert_eq!(found, class, "{address}");
            }
        }
    }
}
