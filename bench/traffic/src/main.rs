//! Both ends of a benchmark: the MCP backend behind a proxy and the client in front of it.

mod backend;
mod client;
mod confine;
mod desk;
mod load;

use clap::Parser;

#[derive(Parser)]
#[command(about)]
enum Command {
    /// Serve the mock backend on loopback and print its address.
    Backend,
    /// Make one call and print the JSON-RPC reply, whatever it says.
    Call(client::Target),
    /// Make many calls, check every reply and print the timings.
    Load(load::Options),
    /// Run a command in Bailiwick's sandbox, and exit as it does.
    Confine(confine::Options),
}

fn main() -> anyhow::Result<()> {
    bailiwick_sandbox::supervisor_main();
    run()
}

#[tokio::main(flavor = "current_thread")]
async fn run() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Backend => backend::serve().await,
        Command::Call(target) => {
            let mut session = client::Session::open(&target).await?;
            let reply = session.call(1, &target.tool, &target.arguments).await?;
            println!("{}", str::from_utf8(&reply)?);
            Ok(())
        }
        Command::Load(options) => load::run(options).await,
        Command::Confine(options) => std::process::exit(confine::run(options).await?),
    }
}
