//! The command line.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

use bailiwick_authority::{CONFIG_FILE, Task};
use clap::{Parser, Subcommand};

use crate::examples;

const EXAMPLES: &str = "Examples:
  bailiwick demo
  bailiwick init
  bailiwick run \"Read ./reports and write a summary to ./out/summary.md\" -- python agent.py
  bailiwick why";

/// The boundary around an AI agent: a task is compiled into a signed manifest and then enforced.
#[derive(Debug, Parser)]
#[command(name = "bailiwick", version, after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    pub(crate) common: Common,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Common {
    /// The configuration file
    #[arg(long, global = true, value_name = "FILE", default_value = CONFIG_FILE)]
    pub(crate) config: PathBuf,
    /// Print JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Watch a scripted agent obey an injected document, and fail
    Demo,
    /// Write a configuration, importing the MCP servers that your hosts already have
    #[command(after_help = examples::INIT)]
    Init(crate::commands::init::InitArgs),
    /// Show what a task would be granted, and grant nothing
    #[command(after_help = examples::PLAN)]
    Plan {
        #[command(flatten)]
        task: TaskArgs,
        /// Also write it to a new workflows/NAME.yaml
        #[arg(long, value_name = "NAME")]
        save: Option<String>,
    },
    /// Plan, review and sign a task, run an agent under it, and report
    #[command(after_help = examples::RUN)]
    Run(RunArgs),
    /// Decide one call of Claude Code's built-in tools, as its PreToolUse hook
    Hook,
    /// Run the long-lived gateway
    #[command(after_help = examples::SERVE)]
    Serve(ServeArgs),
    /// Authorize a run on the long-lived gateway, for an agent launched elsewhere
    #[command(after_help = examples::START)]
    Start(StartArgs),
    /// Serve MCP on stdio, for the run in the environment or else your current run
    #[command(after_help = examples::MCP)]
    Mcp,
    /// Print a link that signs a browser in to the console, once
    Console {
        /// Print the operator's key for the HTTP API instead
        #[arg(long)]
        key: bool,
        /// Print the key that opens only /metrics instead
        #[arg(long, conflicts_with = "key")]
        metrics_key: bool,
    },
    /// List the workflows, or approve one for unattended use
    Workflows {
        #[command(subcommand)]
        change: Option<crate::commands::workflows::Change>,
    },
    /// Review and pin the versions of servers, tools, profiles, workflows and skills
    Pin(crate::commands::pin::PinArgs),
    /// Draft a profile from a server's schemas, for you to check
    Profile(crate::commands::profile::ProfileArgs),
    /// Log in to a server that takes OAuth
    Login {
        /// The server's name in the configuration
        server: String,
        /// Go ahead even if the configuration is not accepted
        #[arg(long, short)]
        yes: bool,
    },
    /// Forget a server's OAuth tokens
    Logout {
        /// The server's name in the configuration
        server: String,
    },
    /// List what waits for a person
    Approvals {
        /// Show only this one, whatever its state
        id: Option<String>,
        /// Include those already decided or expired
        #[arg(long)]
        all: bool,
    },
    /// Approve a waiting request
    Approve {
        #[command(flatten)]
        answer: AnswerArgs,
        /// Also let the run use this action's destination from now on
        #[arg(long)]
        for_run: bool,
    },
    /// Record what became of an action whose outcome is unknown
    Settle {
        #[command(flatten)]
        answer: AnswerArgs,
        /// The backend shows that it took effect
        #[arg(long, required_unless_present = "failed", conflicts_with = "failed")]
        succeeded: bool,
        /// The backend shows that it did not
        #[arg(long)]
        failed: bool,
    },
    /// Deny a waiting request
    Deny(AnswerArgs),
    /// End a run
    Revoke {
        /// The run's id, or its start
        run: String,
    },
    /// Stop a server, tool, host or credential for every run, or list what is stopped
    Disable {
        /// A server, SERVER__TOOL, an entry of `hosts`, or a credential's variable or file
        name: Option<String>,
        /// Accept a name that the configuration does not have
        #[arg(long, requires = "name")]
        force: bool,
    },
    /// Allow what `disable` stopped
    Enable {
        /// The name, as `disable` lists it
        name: String,
    },
    /// Show what a run or a workflow was granted, used and refused
    Report(crate::commands::measures::ReportArgs),
    /// Propose a narrower workflow from what its runs used
    Tighten(crate::commands::measures::TightenArgs),
    /// Explain a decision: by default, the latest refusal
    Why(WhyArgs),
    /// Show why a resource or run is labelled, or clear a label
    Labels(crate::commands::labels::LabelsArgs),
    /// Check your own expected verdicts against the configuration
    Test {
        /// The file of tests [default: bailiwick.tests.yaml]
        file: Option<PathBuf>,
    },
    /// Check that this machine can confine a run, and that the configuration can work
    Doctor,
    /// Print the script that completes these commands in a shell
    #[command(after_help = examples::COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    #[command(after_help = examples::MAN)]
    Man {
        /// Write a page for every command into this folder instead
        #[arg(long, value_name = "DIR")]
        into: Option<PathBuf>,
    },
    /// Work with the record
    #[command(subcommand, after_help = examples::AUDIT)]
    Audit(crate::commands::audit::Audit),
}

#[derive(Debug, clap::Args)]
pub(crate) struct TaskArgs {
    #[command(flatten)]
    source: TaskSource,
    /// Give a workflow's parameter a value
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value, conflicts_with = "intent")]
    set: Vec<(String, String)>,
    /// Add a bundle of grants: python, node, cargo, git, or one of the configuration's
    #[arg(long = "use", value_name = "NAME", value_delimiter = ',')]
    pub(crate) bundles: Vec<String>,
    /// What plans an intent [default: the configuration's model, if it has one]
    #[arg(long, value_name = "WHICH", conflicts_with_all = ["broad", "resume"])]
    pub(crate) planner: Option<Planner>,
    /// For an open-ended intent: ask for all that the ceiling allows, with sends confirmed
    #[arg(long, conflicts_with = "resume")]
    pub(crate) broad: bool,
    /// Make it a child of this run, cut to what that run has left
    #[arg(long, value_name = "RUN", conflicts_with = "resume")]
    pub(crate) parent: Option<String>,
    /// What the child hands back: boolean, number, enum:a,b,c or text [default: text]
    #[arg(long, value_name = "SHAPE", requires = "parent")]
    pub(crate) returns: Option<bailiwick_core::Returns>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Planner {
    BuiltIn,
    Model,
}

#[derive(Debug, clap::Args)]
#[group(required = true, multiple = false)]
struct TaskSource {
    /// What the agent is to do, in quotes
    intent: Option<String>,
    /// Use workflows/NAME.yaml
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// Use a plan file
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Go on with a run that is still live, in place of starting one
    #[arg(long, value_name = "RUN")]
    resume: Option<String>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct StartArgs {
    #[command(flatten)]
    pub(crate) task: TaskArgs,
    /// Approve this first manifest, and nothing later
    #[arg(long, short)]
    pub(crate) yes: bool,
    /// Use the pins that are on trial
    #[arg(long, conflicts_with = "resume")]
    pub(crate) trial: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    pub(crate) start: StartArgs,
    /// Do not confine the agent or its servers. The run is advisory
    #[arg(long)]
    pub(crate) no_sandbox: bool,
    /// Keep the run open if CMD exits while a request waits. Exit status 75 does the same
    #[arg(long)]
    pub(crate) park: bool,
    /// Pass one more environment variable to the agent
    #[arg(long, value_name = "NAME")]
    pub(crate) env: Vec<String>,
    /// The agent's command
    #[arg(last = true, required = true, value_name = "CMD")]
    pub(crate) command: Vec<OsString>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct ServeArgs {
    /// The address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7411", value_parser = address)]
    pub(crate) listen: SocketAddr,
    /// Where browsers reach the console, if a TLS proxy is in front
    #[arg(long, value_name = "URL", value_parser = bailiwick_console::public_origin)]
    pub(crate) console_url: Option<String>,
    /// Do not confine stdio servers
    #[arg(long)]
    pub(crate) no_sandbox: bool,
}

#[derive(Debug, clap::Args)]
pub(crate) struct AnswerArgs {
    /// The request's id, or its start
    pub(crate) id: String,
    /// Why, for the record
    #[arg(long)]
    pub(crate) reason: Option<String>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct WhyArgs {
    /// The run's id, or its start [default: the latest]
    pub(crate) run: Option<String>,
    /// Explain the latest call whose tool or resource holds this text
    #[arg(long, value_name = "TEXT", conflicts_with = "record")]
    pub(crate) about: Option<String>,
    /// Explain the record with this number
    #[arg(long, value_name = "N")]
    pub(crate) record: Option<u64>,
}

impl TaskArgs {
    /// Adds a bundle, except to a workflow or a live run, which were approved as they are.
    pub(crate) fn also_use(&mut self, bundle: &str) {
        if self.source.workflow.is_none() && self.source.resume.is_none() {
            self.bundles.push(bundle.to_owned());
        }
    }

    /// The run to go on with, if that is all that was asked.
    pub(crate) fn resumed(&self) -> anyhow::Result<Option<&str>> {
        let is_plain =
            self.source.resume.is_none() || (self.set.is_empty() && self.bundles.is_empty());
        anyhow::ensure!(
            is_plain,
            "a run is resumed as it is, without --set or --use"
        );
        Ok(self.source.resume.as_deref())
    }

    pub(crate) fn task(&self) -> anyhow::Result<Task> {
        anyhow::ensure!(
            self.source.resume.is_none(),
            "--resume goes with `run` or `start`"
        );
        let values: BTreeMap<_, _> = self.set.iter().cloned().collect();
        anyhow::ensure!(
            values.len() == self.set.len(),
            "--set gives one parameter twice"
        );
        Ok(match &self.source {
            TaskSource {
                workflow: Some(name),
                ..
            } => Task::Workflow {
                name: name.clone(),
                values,
            },
            TaskSource {
                plan: Some(path), ..
            } => Task::PlanFile {
                path: path.clone(),
                values,
            },
            TaskSource { intent, .. } => Task::Intent(intent.clone().unwrap_or_default()),
        })
    }
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let address = text.replace("localhost:", "127.0.0.1:").parse();
    address.map_err(|_| "write it as ADDRESS:PORT, such as 127.0.0.1:7411")
}
