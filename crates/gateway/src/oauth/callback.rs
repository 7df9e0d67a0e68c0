//! Waiting on a loopback port for the browser to come back.

use std::collections::BTreeMap;
use std::io;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use url::form_urlencoded;

const LONGEST_HEAD: u64 = 64 << 10;

pub(super) type Answer = BTreeMap<String, String>;

/// A request without this `state` is turned away, so that a stray one cannot end the login.
pub(super) async fn wait(listener: &TcpListener, state: &str) -> io::Result<Answer> {
    // Browsers open connections that they never use, so none may hold up the next.
    let mut visits = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => {
                visits.spawn(visit(accepted?.0, state.to_owned()));
            }
            Some(visited) = visits.join_next() => {
                if let Ok(Ok(Some(answer))) = visited {
                    return Ok(answer);
                }
            }
        }
    }
}

async fn visit(mut stream: TcpStream, state: String) -> io::Result<Option<Answer>> {
    let mut lines = BufReader::new((&mut stream).take(LONGEST_HEAD)).lines();
    let first = lines.next_line().await?.unwrap_or_default();
    while lines.next_line().await?.is_some_and(|it| !it.is_empty()) {}
    let query = first.strip_prefix("GET /callback?");
    let query = query.and_then(|rest| rest.split(' ').next());
    let pairs = form_urlencoded::parse(query.unwrap_or_default().as_bytes());
    let answer: Answer = pairs.into_owned().collect();
    let is_ours = answer.get("state") == Some(&state);
    let (status, text) = match is_ours {
        true => ("200 OK", "Go back to your terminal to see the result."),
        false => ("400 Bad Request", "This is not the login in progress."),
    };
    let reply = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {}\r\n\
         connection: close\r\n\r\n{text}",
        text.len()
    );
    stream.write_all(reply.as_bytes()).await?;
    Ok(is_ours.then_some(answer))
}
