//! The pages. To add one, give it a template that extends `layout.html`, and a row in [`ROUTES`].

mod arguments;
mod flow;
mod graph;
mod inbox;
mod measures;
mod requests;
mod runs;
mod text;
mod timeline;

use askama::Template;
use bailiwick_authority::now;
use bailiwick_store::{ApprovalState, Approvals};
use http::header::{COOKIE, LOCATION, SET_COOKIE};
use http::request::Parts;
use http::{Method, Response, StatusCode};

pub(crate) use self::text::Visible;
use crate::exchange::{Problem, Reply, Route, Visit, reply};
use crate::{Console, admission};

pub(crate) const SIGN_IN: &str = "/sign-in/";
const HTML: &str = "text/html; charset=utf-8";

const ROUTES: &[Route] = &[
    ("GET", "/", inbox::page),
    ("GET", "/requests/{id}", requests::page),
    ("POST", "/requests/{id}", requests::answer),
    ("GET", "/runs", runs::list),
    ("GET", "/runs/{id}", runs::page),
    ("GET", "/runs/{id}/timeline", timeline::page),
    ("POST", "/runs/{id}/stop", runs::stop),
    ("GET", "/measures", measures::page),
    ("POST", "/sign-out", sign_out),
];

/// The navigation: each section's name and path.
const SECTIONS: [(&str, &str); 3] = [("Inbox", "/"), ("Runs", "/runs"), ("Measures", "/measures")];

/// They hold nothing of the operator's, so they need no session.
const ASSETS: [(&str, &str, &str); 6] = [
    (
        "/assets/measures.css",
        "text/css; charset=utf-8",
        include_str!("../../assets/measures.css"),
    ),
    (
        "/assets/frame.css",
        "text/css; charset=utf-8",
        include_str!("../../assets/frame.css"),
    ),
    (
        "/assets/parts.css",
        "text/css; charset=utf-8",
        include_str!("../../assets/parts.css"),
    ),
    (
        "/assets/run.css",
        "text/css; charset=utf-8",
        include_str!("../../assets/run.css"),
    ),
    (
        "/assets/live.js",
        "text/javascript; charset=utf-8",
        include_str!("../../assets/live.js"),
    ),
    (
        "/assets/icon.svg",
        "image/svg+xml",
        include_str!("../../assets/icon.svg"),
    ),
];

/// What `layout.html` needs.
struct Frame<'f> {
    /// Empty if nobody is signed in.
    base: &'f str,
    section: &'static str,
    operator: &'f str,
    waiting: usize,
}

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage<'p> {
    frame: Frame<'p>,
    problem: &'p Problem,
}

pub(crate) fn answer(console: &Console, head: &Parts, body: &[u8]) -> Result<Reply, Problem> {
    let path = head.uri.path();
    if let Some((_, content_type, content)) = ASSETS.iter().find(|(at, ..)| *at == path) {
        return Ok(reply(StatusCode::OK, content_type, *content));
    }
    if let Some(ticket) = path.strip_prefix(SIGN_IN) {
        return sign_in(console, head, ticket);
    }
    if path != "/" && !path.starts_with("/s/") {
        return Err(Problem::new(
            StatusCode::NOT_FOUND,
            "the MCP endpoint is /mcp, and the console is at /",
        ));
    }
    let cookies = head
        .headers
        .get_all(COOKIE)
        .iter()
        .map(|header| header.as_bytes());
    let session = console.sessions.find(path, cookies, now());
    let session = session
        .ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "this browser is not signed in"))?;
    admission::check_form(head)?;
    let visit = Visit {
        console,
        head,
        body,
        base: &session.base,
        subject: String::new(),
    };
    visit
        .follow(ROUTES)
        .or_else(|problem| Ok(Frame::of(console, &session.base, "")?.around(&problem)))
}

pub(crate) fn refusal(problem: &Problem) -> Reply {
    Frame {
        base: "",
        section: "",
        operator: "",
        waiting: 0,
    }
    .around(problem)
}

fn sign_in(console: &Console, head: &Parts, ticket: &str) -> Result<Reply, Problem> {
    // A browser may fetch an address while it is still being pasted, and throw the answer away.
    let is_meant = head.method == Method::GET && !head.headers.contains_key("sec-purpose");
    let (key, address) = (console.home().operator_key()?, &console.address);
    if !is_meant
        || !console
            .sessions
            .redeem(ticket, &key, &address.instance, now())
    {
        return Err(Problem::new(
            StatusCode::UNAUTHORIZED,
            "this link has been used, or has expired",
        ));
    }
    let session = console.sessions.open(now()).map_err(Problem::internal)?;
    let cookie = session.set_cookie(address.origin.starts_with("https:"));
    let mut reply = redirect(&session.base, "/")?;
    reply
        .headers_mut()
        .insert(SET_COOKIE, cookie.try_into().map_err(Problem::internal)?);
    Ok(reply)
}

fn sign_out(visit: &Visit<'_>) -> Result<Reply, Problem> {
    visit.console.sessions.close(visit.base);
    redirect("", "/")
}

fn redirect(base: &str, path: &str) -> Result<Reply, Problem> {
    let reply = Response::builder()
        .status(StatusCode::SEE_OTHER)
        .header(LOCATION, format!("{base}{path}"));
    reply.body(Default::default()).map_err(Problem::internal)
}

fn render(status: StatusCode, page: &impl Template) -> Result<Reply, Problem> {
    Ok(reply(
        status,
        HTML,
        page.render().map_err(Problem::internal)?,
    ))
}

impl<'f> Frame<'f> {
    fn of(
        console: &'f Console,
        base: &'f str,
        section: &'static str,
    ) -> Result<Frame<'f>, Problem> {
        let home = console.home();
        let open = home.store.approvals(Approvals::Pending, now())?;
        let waiting = open
            .iter()
            .filter(|approval| needs_a_person(approval.state))
            .count();
        Ok(Frame {
            base,
            section,
            operator: &home.user,
            waiting,
        })
    }

    fn sections(&self) -> [(&'static str, &'static str); SECTIONS.len()] {
        SECTIONS
    }

    fn around(self, problem: &Problem) -> Reply {
        let page = ProblemPage {
            frame: self,
            problem,
        };
        reply(problem.status, HTML, page.render().unwrap_or_default())
    }
}

fn needs_a_person(state: ApprovalState) -> bool {
    matches!(state, ApprovalState::Pending | ApprovalState::Unknown)
}
