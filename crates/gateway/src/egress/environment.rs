//! What makes a sandbox's programs use the proxy and trust it, with no set-up.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bailiwick_sandbox::PRIVATE;

const PROXY_VARIABLES: &str = "http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY \
    CARGO_HTTP_PROXY npm_config_proxy npm_config_https_proxy YARN_HTTP_PROXY YARN_HTTPS_PROXY";
const TRUST_VARIABLES: &str = "SSL_CERT_FILE CURL_CA_BUNDLE GIT_SSL_CAINFO REQUESTS_CA_BUNDLE \
    PIP_CERT NODE_EXTRA_CA_CERTS npm_config_cafile CARGO_HTTP_CAINFO DENO_CERT AWS_CA_BUNDLE \
    HTTPLIB2_CA_CERTS NIX_SSL_CERT_FILE";
const NODE_PRELOAD: &str = "node-proxy.cjs";

/// These must take the place of any inherited variables of the same names.
pub(crate) fn environment(proxy_port: u16, ca_path: &str) -> Vec<(OsString, OsString)> {
    let proxy = format!("http://127.0.0.1:{proxy_port}");
    // Nothing is exempt: many clients ignore an entry's port, and would then keep all of loopback
    // from the proxy. The proxy answers for the gateway itself.
    let others = [
        ("no_proxy", String::new()),
        ("NO_PROXY", String::new()),
        ("NODE_USE_ENV_PROXY", "1".to_owned()),
        (
            "NODE_OPTIONS",
            format!("--require={PRIVATE}/{NODE_PRELOAD}"),
        ),
    ];
    let all = |names: &'static str, value: &str| {
        let value = value.to_owned();
        names.split(' ').map(move |name| (name, value.clone()))
    };
    all(PROXY_VARIABLES, &proxy)
        .chain(all(TRUST_VARIABLES, ca_path))
        .chain(others)
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

/// The files that [`environment`] refers to, besides the certificate.
pub(crate) fn files() -> Vec<(PathBuf, String)> {
    let preload = include_str!("node-proxy.cjs").to_owned();
    vec![(Path::new(PRIVATE).join(NODE_PRELOAD), preload)]
}
