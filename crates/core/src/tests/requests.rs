//! Web requests, by who makes them.

use super::run::{Run, grants, policy, rows};
use crate::Requester;

/// A line is `public`, `internal` or the cause of a refusal, then a method and a URL.
#[track_caller]
fn expect(run: &Run, by: Requester<'_>, table: &str) {
    for line in rows(table) {
        let words: Vec<&str> = line.split_whitespace().collect();
        assert_eq!(run.request(by, words[1], words[2]), words[0], "{line}");
    }
}

#[test]
fn an_internal_address_is_opened_only_by_the_governing_grant() {
    let run = Run::holding(
        "read: 'http://**/**', read: 'http://10.0.0.1/**', read: 'http://named.test/**', \
         {read: 'http://corp.test/**', private: true}, send: 'http://bücher.test/**'",
    );
    let table = "
        internal     GET     http://10.0.0.1/a
        public       GET     http://10.0.0.2/a
        public       GET     http://named.test/a
        internal     HEAD    http://CORP.test./a
        public       POST    http://xn--bcher-kva.test/a
        not_granted  delete  http://xn--bcher-kva.test/a
    ";
    expect(&run, Requester::Agent, table);
}

#[test]
fn a_server_has_its_needs_and_an_installer_only_downloads() {
    let ceiling = grants("read: 'https://mirror.test/**', read: 'https://*.wide.test/**'");
    let never = grants("read: 'https://never.test/**'");
    let run = Run::new(Vec::new(), policy(Some(ceiling), &never));
    let table = "
        public     GET   https://any.test/a
        public     GET   https://a.wide.test/a
        internal   GET   https://mirror.test/a
        installer  POST  https://mirror.test/a
        never      GET   https://never.test/a
    ";
    expect(&run, Requester::Installer, table);

    let needs = &grants("send: 'https://api.test/**', read: 'https://never.test/**'");
    let table = "
        public   POST  https://api.test/a
        ceiling  GET   https://api.test/a
        never    GET   https://never.test/a
    ";
    expect(&run, Requester::Server { needs }, table);
    expect(&run, Requester::Agent, "ceiling POST https://api.test/a");
}
