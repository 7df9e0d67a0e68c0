//! A signed POST that Slack, or anything else, can take.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::hmac;
use bailiwick_authority::{Webhook, WebhookTarget, now};
use bailiwick_mcp::client::connect;
use http::header::{CONTENT_TYPE, HOST, USER_AGENT};
use http::{Request, StatusCode};
use http_body_util::Full;
use serde_json::json;
use tokio::sync::OnceCell;
use tokio::time::{sleep, timeout};
use url::Position;

use super::{Announcement, without_markup};

/// The pause before each attempt.
const PAUSES: [Duration; 4] = [
    Duration::ZERO,
    Duration::from_millis(250),
    Duration::from_secs(1),
    Duration::from_secs(8),
];
const PATIENCE: Duration = Duration::from_secs(10);

/// Fetches the webhook's secrets when it first needs them.
#[derive(Default)]
pub(super) struct Sender(OnceCell<WebhookTarget>);

impl Sender {
    pub(super) async fn deliver(self: Arc<Self>, webhook: Webhook, announcement: Announcement) {
        if let Err(cause) = self.persist(webhook, &announcement).await {
            log::warn!(
                "the webhook was not told of approval {}: {cause}",
                announcement.id
            );
        }
    }

    async fn persist(&self, webhook: Webhook, announcement: &Announcement) -> io::Result<()> {
        let fetch = || async { tokio::task::spawn_blocking(move || webhook.fetch()).await? };
        let target = self.0.get_or_try_init(fetch).await?;
        let body = json!({
            "text": without_markup(&announcement.text()),
            "mrkdwn": false,
            "unfurl_links": false,
            "unfurl_media": false,
            "event": "approval.requested",
            "approval": announcement,
        });
        let (body, mut outcome) = (body.to_string(), Ok(()));
        for pause in PAUSES {
            sleep(pause).await;
            outcome = match timeout(PATIENCE, post(target, &body))
                .await
                .unwrap_or_else(|late| Err(late.into()))
            {
                Ok(status) if status.is_success() => return Ok(()),
                Ok(status)
                    if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS =>
                {
                    Err(answered(status))
                }
                Ok(status) => return Err(answered(status)),
                Err(cause) => Err(cause),
            };
        }
        outcome
    }
}

fn answered(status: StatusCode) -> io::Error {
    io::Error::other(format!("it answered {status}"))
}

async fn post(WebhookTarget { url, secret }: &WebhookTarget, body: &str) -> io::Result<StatusCode> {
    let mut request = Request::post(&url[Position::BeforePath..Position::AfterQuery])
        .header(HOST, url.authority())
        .header(USER_AGENT, "bailiwick")
        .header(CONTENT_TYPE, "application/json");
    if let Some(secret) = secret {
        let (key, time) = (
            hmac::Key::new(hmac::HMAC_SHA256, secret.expose().as_bytes()),
            now() / 1000,
        );
        let signature = hex::encode(hmac::sign(&key, format!("{time}.{body}").as_bytes()));
        request = request.header("bailiwick-signature", format!("t={time},v1={signature}"));
    }
    let request = request
        .body(Full::from(body.to_owned()))
        .map_err(io::Error::other)?;
    let response = connect(url).await?.send(Box::new(request)).await;
    Ok(response
        .map_err(|(cause, _)| io::Error::other(cause))?
        .status())
}
