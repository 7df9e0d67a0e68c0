//! Writing the two kinds of X.509 certificate that the proxy issues.

use std::net::IpAddr;

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use bailiwick_core::{Digest, Site};

const BOOLEAN: u8 = 0x01;
const INTEGER: u8 = 0x02;
const BIT_STRING: u8 = 0x03;
const OCTET_STRING: u8 = 0x04;
const OBJECT: u8 = 0x06;
const UTF8_STRING: u8 = 0x0c;
const UTC_TIME: u8 = 0x17;
const GENERALIZED_TIME: u8 = 0x18;
const SEQUENCE: u8 = 0x30;
const SET: u8 = 0x31;
const KEY_ID_FIELD: u8 = 0x80;
const DNS_NAME_FIELD: u8 = 0x82;
const ADDRESS_FIELD: u8 = 0x87;
const VERSION_FIELD: u8 = 0xa0;
const EXTENSIONS_FIELD: u8 = 0xa3;

const ED25519: &[u8] = b"\x2b\x65\x70";
const ORGANIZATION: &[u8] = b"\x55\x04\x0a";
const SUBJECT_KEY_ID: &[u8] = b"\x55\x1d\x0e";
const KEY_USAGE: &[u8] = b"\x55\x1d\x0f";
const ALTERNATIVE_NAME: &[u8] = b"\x55\x1d\x11";
const BASIC_CONSTRAINTS: &[u8] = b"\x55\x1d\x13";
const AUTHORITY_KEY_ID: &[u8] = b"\x55\x1d\x23";
const EXTENDED_KEY_USAGE: &[u8] = b"\x55\x1d\x25";
const SERVER_AUTHENTICATION: &[u8] = b"\x2b\x06\x01\x05\x05\x07\x03\x01";

/// Each is the count of unused bits, then the bits.
const SIGNS_CERTIFICATES: &[u8] = &[1, 0x06];
const SIGNS_HANDSHAKES: &[u8] = &[7, 0x80];

const ISSUER: &str = "Bailiwick, for one run";

/// The self-signed certificate of `issuer`.
pub(super) fn root(issuer: &Ed25519KeyPair) -> Vec<u8> {
    let key = sequence(&[&algorithm(), &bits(issuer.public_key().as_ref())]);
    let extensions = [
        extension(BASIC_CONSTRAINTS, true, &sequence(&[&yes()])),
        extension(KEY_USAGE, true, &tagged(BIT_STRING, SIGNS_CERTIFICATES)),
        extension(SUBJECT_KEY_ID, false, &key_id(OCTET_STRING, issuer)),
    ];
    signed(issuer, ISSUER, &key, &extensions.concat())
}

/// A certificate for the host of `site`. `key` is a SubjectPublicKeyInfo.
pub(super) fn leaf(issuer: &Ed25519KeyPair, site: &Site, key: &[u8]) -> Vec<u8> {
    let host = match site.address() {
        Some(IpAddr::V4(address)) => tagged(ADDRESS_FIELD, &address.octets()),
        Some(IpAddr::V6(address)) => tagged(ADDRESS_FIELD, &address.octets()),
        None => tagged(DNS_NAME_FIELD, site.host.as_bytes()),
    };
    let purpose = sequence(&[&tagged(OBJECT, SERVER_AUTHENTICATION)]);
    let authority = sequence(&[&key_id(KEY_ID_FIELD, issuer)]);
    let extensions = [
        extension(ALTERNATIVE_NAME, false, &sequence(&[&host])),
        extension(KEY_USAGE, true, &tagged(BIT_STRING, SIGNS_HANDSHAKES)),
        extension(EXTENDED_KEY_USAGE, false, &purpose),
        extension(AUTHORITY_KEY_ID, false, &authority),
    ];
    signed(issuer, "Bailiwick's proxy", key, &extensions.concat())
}

fn signed(issuer: &Ed25519KeyPair, subject: &str, key: &[u8], extensions: &[u8]) -> Vec<u8> {
    let Digest(unique) = Digest::of_joined([key, extensions]);
    // The leading 1 keeps the number positive and its encoding minimal.
    let serial: Vec<u8> = [1].into_iter().chain(unique).take(16).collect();
    // The keys end with the run, so the dates need not.
    let validity = sequence(&[
        &tagged(UTC_TIME, b"200101000000Z"),
        &tagged(GENERALIZED_TIME, b"99991231235959Z"),
    ]);
    let content = sequence(&[
        &tagged(VERSION_FIELD, &tagged(INTEGER, &[2])),
        &tagged(INTEGER, &serial),
        &algorithm(),
        &name(ISSUER),
        &validity,
        &name(subject),
        key,
        &tagged(EXTENSIONS_FIELD, &sequence(&[extensions])),
    ]);
    let signature = bits(issuer.sign(&content).as_ref());
    sequence(&[&content, &algorithm(), &signature])
}

fn extension(id: &[u8], is_critical: bool, value: &[u8]) -> Vec<u8> {
    let critical = if is_critical { yes() } else { Vec::new() };
    sequence(&[&tagged(OBJECT, id), &critical, &tagged(OCTET_STRING, value)])
}

fn key_id(tag: u8, issuer: &Ed25519KeyPair) -> Vec<u8> {
    tagged(tag, &Digest::of(issuer.public_key()).0)
}

fn name(organization: &str) -> Vec<u8> {
    let text = tagged(UTF8_STRING, organization.as_bytes());
    let attribute = sequence(&[&tagged(OBJECT, ORGANIZATION), &text]);
    sequence(&[&tagged(SET, &attribute)])
}

fn algorithm() -> Vec<u8> {
    sequence(&[&tagged(OBJECT, ED25519)])
}

fn yes() -> Vec<u8> {
    tagged(BOOLEAN, &[0xff])
}

fn bits(bytes: &[u8]) -> Vec<u8> {
    tagged(BIT_STRING, &[&[0], bytes].concat())
}

fn sequence(items: &[&[u8]]) -> Vec<u8> {
    tagged(SEQUENCE, &items.concat())
}

fn tagged(tag: u8, content: &[u8]) -> Vec<u8> {
    let digits = content.len().to_be_bytes().into_iter();
    let mut length: Vec<u8> = digits.skip_while(|digit| *digit == 0).collect();
    if !(1..0x80).contains(&content.len()) {
        let count = length.len() as u8;
        length.insert(0, if count == 0 { 0 } else { 0x80 | count });
    }
    [&[tag], length.as_slice(), content].concat()
}
