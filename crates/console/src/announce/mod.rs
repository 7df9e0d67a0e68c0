//! Telling a person that a request waits. Nothing here can hold up a call.

mod desktop;
mod webhook;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bailiwick_authority::{Authority, Entry, Error, Request};
use bailiwick_core::text::{quoted, visible};
use bailiwick_store::ApprovalKind;
use serde::Serialize;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use tokio::task::JoinSet;

use self::webhook::Sender;

const MAX_TASK_CHARS: usize = 200;
const MAX_UNDER_WAY: usize = 256;
/// How long a command that is ending waits for its announcements to get out.
const LAST_CHANCE: Duration = Duration::from_secs(3);

/// All that is told of a request. It leaves the machine, so it has none of the agent's words.
#[derive(Clone, Debug, Serialize)]
struct Announcement {
    id: String,
    kind: ApprovalKind,
    run: Option<String>,
    user: String,
    expires: u64,
    /// What is asked, and for which task, with hidden characters made visible.
    summary: String,
}

/// Sends announcements where the configuration says.
pub struct Announcer {
    authority: Arc<Authority>,
    webhook: Arc<Sender>,
    /// Until it is accepted, a configuration could send any secret anywhere, or start any command.
    is_accepted: bool,
    /// Also hears the text of each announcement.
    echo: Option<fn(&str)>,
    under_way: JoinSet<()>,
}

impl Announcer {
    pub fn new(authority: Arc<Authority>) -> Result<Announcer, Error> {
        let is_accepted = authority.config.notify.webhook.is_some() && authority.is_accepted()?;
        Ok(Announcer {
            authority,
            webhook: Arc::default(),
            is_accepted,
            echo: None,
            under_way: JoinSet::new(),
        })
    }

    pub fn echo_to(&mut self, echo: fn(&str)) {
        self.echo = Some(echo);
    }

    /// Announces each request for as long as `work` takes.
    pub async fn during<T>(
        &mut self,
        mut requests: Receiver<String>,
        work: impl Future<Output = T>,
    ) -> T {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                // A request made just before the work ended is still announced.
                biased;
                request = requests.recv() => match request {
                    Ok(id) => self.announce(&id).await,
                    Err(RecvError::Lagged(missed)) => log::warn!("{missed} requests were not announced"),
                    Err(RecvError::Closed) => return work.await,
                },
                done = &mut work => return done,
            }
        }
    }

    /// Starts to announce one request.
    pub async fn announce(&mut self, id: &str) {
        let (authority, id) = (Arc::clone(&self.authority), id.to_owned());
        let reading = tokio::task::spawn_blocking(move || authority.home.entry(&id));
        let announcement = match reading.await {
            Ok(Ok(entry)) => Announcement::of(entry),
            Ok(Err(error)) => return log::warn!("cannot announce a request: {error}"),
            Err(_) => return,
        };
        if let Some(echo) = self.echo {
            echo(&announcement.text());
        }
        while self.under_way.try_join_next().is_some() {}
        if self.under_way.len() >= MAX_UNDER_WAY {
            log::warn!(
                "approval {} was not announced: too many announcements are under way",
                announcement.id
            );
            return;
        }
        let notify = &self.authority.config.notify;
        if notify.desktop {
            self.under_way.spawn(desktop::show(announcement.clone()));
        }
        if let Some(webhook) = notify.webhook.clone().filter(|_| self.is_accepted) {
            self.under_way
                .spawn(Arc::clone(&self.webhook).deliver(webhook, announcement.clone()));
        }
    }

    /// Gives what is under way a last moment.
    pub async fn finish(self) {
        if tokio::time::timeout(LAST_CHANCE, self.under_way.join_all())
            .await
            .is_err()
        {
            log::warn!("an announcement was given up, since this command is ending");
        }
    }
}

impl Announcement {
    fn of(
        Entry {
            approval, request, ..
        }: Entry,
    ) -> Announcement {
        let (asks, task) = match &request {
            Request::Plan(review) => ("A plan waits to start".to_owned(), &review.intent),
            Request::Expansion(expansion) => (
                "A run asks for wider access".to_owned(),
                &expansion.background.intent,
            ),
            Request::Action(action) => (
                format!("A run asks to make one call to {}", quoted(&action.server)),
                &action.background.intent,
            ),
        };
        let start: String = task.chars().take(MAX_TASK_CHARS).collect();
        let more = if start.len() < task.len() { "…" } else { "" };
        Announcement {
            summary: format!("{asks}, for the task “{}{more}”.", visible(&start)),
            id: approval.id,
            kind: approval.kind,
            run: approval.run,
            user: approval.user,
            expires: approval.expires,
        }
    }

    /// The summary, with how to answer.
    fn text(&self) -> String {
        let Announcement { summary, id, .. } = self;
        format!(
            "{summary} Answer in `bailiwick console`, or read `bailiwick approvals {id}` and then `approve` or `deny` it."
        )
    }
}

/// Slack and desktop notifications both give these three characters a meaning.
fn without_markup(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
