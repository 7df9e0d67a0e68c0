//! `serve`, the long-lived gateway, and `start`, which authorizes a run on it.

use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bailiwick_authority::{Authority, Launch};
use bailiwick_console::{Announcer, Console};
use bailiwick_gateway::{Gateway, Secrets};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::consent::authorize;
use crate::args::{Common, ServeArgs, StartArgs};
use crate::output::{PLAIN, Page, sentence, show, time};

const CHECKPOINT_PERIOD: Duration = Duration::from_secs(5);

pub(super) fn serve(common: &Common, args: &ServeArgs, secrets: Secrets) -> Result<()> {
    ensure!(
        args.listen.ip().is_loopback(),
        "{} is not a loopback address, and tokens must not cross a network in the clear; \
         listen on 127.0.0.1 and put a TLS proxy in front",
        args.listen
    );
    let authority = Arc::new(super::authority(common)?);
    authority.accept()?;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    super::runtime(cores)?.block_on(async {
        let listener = TcpListener::bind(args.listen).await;
        let listener =
            listener.map_err(|cause| anyhow!("cannot listen on {}: {cause}", args.listen))?;
        let url = format!("http://{}/mcp", listener.local_addr()?);
        let gateway = Gateway::start(
            Arc::clone(&authority),
            authority.serving_audience(),
            secrets,
            !args.no_sandbox,
        )?;
        let (mut terminate, mut interrupt) = (
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
        );
        let (address, public) = (listener.local_addr()?, args.console_url.clone());
        let console = Console::new(Arc::clone(&authority), address, public)?;
        let measured = Arc::clone(&gateway);
        console.offer_metrics(move || measured.metrics());
        let _listing = console.address.publish(&authority.home, None)?;
        super::console::offer_link(&console.address, &authority.home)?;
        let mut announcer = Announcer::new(Arc::clone(&authority))?;
        let serving =
            Arc::clone(&gateway).serve_with(listener, Some(super::console::pages(console)));
        authority.announce(&url)?;
        show(common.json, &json!({ "mcp_url": url }), |_| {
            sentence(format!(
                "Serving MCP at {url} (`bailiwick console` prints a link to the console)"
            ))
        })?;
        tokio::select! {
            never = announcer.during(gateway.requests(), serving) => match never {},
            () = checkpoint_regularly(&authority) => {}
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        gateway.stop().await;
        announcer.finish().await;
        anyhow::Ok(authority.withdraw(&url)?)
    })?;
    Ok(authority.home.checkpoint()?)
}

async fn checkpoint_regularly(authority: &Arc<Authority>) {
    loop {
        tokio::time::sleep(CHECKPOINT_PERIOD).await;
        let authority = Arc::clone(authority);
        if let Ok(Err(error)) =
            tokio::task::spawn_blocking(move || authority.home.checkpoint()).await
        {
            log::warn!("cannot write a checkpoint: {error}");
        }
    }
}

pub(super) fn start(common: &Common, args: &StartArgs) -> Result<()> {
    let authority = Arc::new(super::authority(common)?);
    let url = authority.announced()?.filter(|url| is_listening(url)).context(
        "no gateway is serving this configuration as it now is; start, or restart, `bailiwick serve`",
    )?;
    let launch = Launch {
        command: Vec::new(),
        advisory: true,
    };
    let started = authorize(&authority, args, &launch, &authority.serving_audience())?;
    show(
        common.json,
        &json!({ "run": started.run, "mcp_url": url, "token": started.token }),
        |_| {
            let mut page = Page::default();
            page.line(
                PLAIN,
                format!("# Run {}, until {}", started.run, time(started.expires)),
            );
            page.line(PLAIN, format!("export BAILIWICK_MCP_URL={url}"));
            page.line(PLAIN, format!("export BAILIWICK_TOKEN={}", started.token));
            page
        },
    )
}

/// A gateway that was killed leaves its address behind.
fn is_listening(url: &str) -> bool {
    url.split('/')
        .nth(2)
        .is_some_and(|address| TcpStream::connect(address).is_ok())
}
