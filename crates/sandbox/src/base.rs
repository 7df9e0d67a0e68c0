//! What every sandbox can read.

/// The system paths that every sandbox can read and run, where the host has them.
///
/// `/etc` is listed piece by piece. File modes hide nothing from a program that root started, and
/// the settings of package managers and git often hold credentials.
pub fn base() -> &'static [&'static str] {
    &[
        "/usr",
        "/bin",
        "/sbin",
        "/lib",
        "/lib32",
        "/lib64",
        "/etc/alternatives",
        "/etc/ca-certificates/extracted",
        "/etc/crypto-policies",
        "/etc/debian_version",
        "/etc/fonts",
        "/etc/group",
        "/etc/inputrc",
        "/etc/ld.so.cache",
        "/etc/localtime",
        "/etc/mime.types",
        "/etc/os-release",
        "/etc/passwd",
        "/etc/pki/ca-trust/extracted",
        "/etc/pki/tls/cert.pem",
        "/etc/pki/tls/certs",
        "/etc/pki/tls/openssl.cnf",
        "/etc/protocols",
        "/etc/services",
        "/etc/ssl/cert.pem",
        "/etc/ssl/certs",
        "/etc/ssl/openssl.cnf",
        "/etc/terminfo",
        "/sys/devices/system/cpu",
    ]
}
