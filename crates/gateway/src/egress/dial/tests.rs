//! Lookups and dials against a network that exists only in memory.

use super::*;

/// Gives its answers in turn, as a rebinding resolver does.
#[derive(Default)]
struct Scripted {
    answers: Mutex<Vec<&'static str>>,
    dialled: Mutex<Vec<String>>,
}

impl Network for Scripted {
    async fn resolve(&self, site: &Site) -> io::Result<Vec<SocketAddr>> {
        let answer = self.answers.lock().remove(0);
        let at = |address: &str| SocketAddr::new(address.parse().unwrap(), site.port);
        Ok(answer.split(' ').map(at).collect())
    }

    async fn dial(&self, to: SocketAddr) -> io::Result<Box<dyn Stream>> {
        self.dialled.lock().push(to.ip().to_string());
        Ok(Box::new(tokio::io::duplex(1).0))
    }
}

async fn dialled(own: &Listeners, host: &str, private: bool, answers: &[&'static str]) -> String {
    let network = Scripted::default();
    network.answers.lock().extend(answers);
    let site = Site::parse(false, host).unwrap();
    let outcome = Destination { site, private }
        .open(&network, own, None)
        .await;
    let dialled = network.dialled.lock().join(" ");
    assert_eq!(
        matches!(outcome, Err(Failure::Refused(_))),
        dialled.is_empty()
    );
    dialled
}

#[tokio::test]
async fn only_the_address_that_was_checked_is_dialled() {
    let own = Listeners::default();
    let cases: [(&str, bool, &[&str], &str); 8] = [
        ("a.test", false, &["11.0.0.1", "10.0.0.1"], "11.0.0.1"),
        ("a.test", false, &["10.0.0.1", "11.0.0.1"], ""),
        ("a.test", false, &["11.0.0.1 10.0.0.1"], ""),
        ("a.test", false, &["::ffff:127.0.0.1"], ""),
        ("a.test", true, &["10.0.0.1"], "10.0.0.1"),
        ("a.test", true, &["0.0.0.0"], ""),
        ("0x7f.1", false, &[], ""),
        ("localhost", true, &["10.0.0.1"], "127.0.0.1"),
    ];
    for (host, private, answers, expected) in cases {
        let found = dialled(&own, host, private, answers).await;
        assert_eq!(found, expected, "{host} {answers:?}");
    }
}

#[tokio::test]
async fn the_gateway_itself_is_never_dialled() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = format!("a.test:{}", listener.local_addr().unwrap().port());
    let own = Listeners::default();
    assert_eq!(
        dialled(&own, &host, true, &["127.0.0.1"]).await,
        "127.0.0.1"
    );
    own.add_endpoint(&listener);
    assert_eq!(dialled(&own, &host, true, &["127.0.0.1"]).await, "");
    assert_eq!(dialled(&own, &host, true, &["::ffff:127.0.0.1"]).await, "");
}
