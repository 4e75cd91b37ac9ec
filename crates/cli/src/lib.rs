//! The `stepbox` command: it parses, calls the library and prints.
//!
//! It is a library so that the Python package can carry it, and makes no promise of stability as one.

mod arguments;
mod batch;
mod bench;
mod flags;
mod gate;
mod init;
mod install;
mod machine;
mod mcp;
mod nats;
mod new_file;
mod output;
mod overrides;
mod policy;
mod run;
mod runs;
mod step;
mod target;
mod test;
mod validate;
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};

/// Wrong usage or unreadable input.
const USAGE: u8 = 2;

const LICENSES: &str = concat!(include_str!("NOTICE.md"), "\n## The Apache License\n", include_str!("LICENSE"));

/// Runs the steps of a flow in fresh, fuel-limited WebAssembly sandboxes.
#[derive(Parser)]
#[command(name = "stepbox", version, max_term_width = 110)]
#[command(after_help = "Examples:\n  stepbox init my-workspace\n  stepbox run add.py -a a=19 -a b=23")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Only the flags of the command that is run are set up, since a short run would notice the rest.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run a script, a component or a flow
    #[command(
        after_help = "Examples:\n  stepbox run add.py -a a=19 -a b=23\n  stepbox run f/crm/quote --args @enquiry.json --allow-net api.example.com --json"
    )]
    Run(run::Run),
    /// Run one step of a flow alone, as a test
    #[command(
        after_help = "Examples:\n  stepbox step f/crm/sale quote --from last\n  stepbox step f/crm/sale quote --result price='{\"total\": 100}'\n  stepbox step f/crm/sale crm --from last --stub 'POST https://crm.example.com/*={}'"
    )]
    Step(step::Step),
    /// Run saved test cases
    #[command(after_help = "Examples:\n  stepbox test\n  stepbox test f/crm --filter approval --watch")]
    Test(test::Test),
    /// Check a flow, a script or a workspace without running it
    #[command(after_help = "Examples:\n  stepbox validate\n  stepbox validate f/crm/sale --json")]
    Validate(validate::Validate),
    /// Look at, answer, resume, replay and import recorded runs
    #[command(
        after_help = "Examples:\n  stepbox runs show last\n  stepbox runs answer last 1 --answer '{\"approved\": true}' --approver NAME"
    )]
    Runs(runs::Runs),
    /// Run a target once for each row of a file, each time in a fresh sandbox
    #[command(
        after_help = "Examples:\n  stepbox batch price.py orders.csv -o prices.jsonl --keep order_id\n  stepbox batch price.py orders.csv -o prices.jsonl --resume --nats nats://localhost:4222"
    )]
    Batch(Box<batch::Batch>),
    /// Run the rows of batches that come through NATS, under this process's own limits and grants
    #[command(after_help = "Example:\n  stepbox worker --nats nats://localhost:4222 --allow-net api.example.com")]
    Worker(worker::Worker),
    /// Serve run_code and the testing tools to an agent, over MCP on standard input and output
    #[command(
        after_help = "Examples:\n  stepbox mcp\n  stepbox mcp my-workspace --tool f/crm/quote --allow-net api.example.com --ask 'step:*'"
    )]
    Mcp(mcp::Mcp),
    /// Print the JSON Schema of a target's arguments
    #[command(after_help = "Example:\n  stepbox schema add.py")]
    Schema(run::Schema),
    /// Time repeated fresh runs of a step
    #[command(after_help = "Example:\n  stepbox bench add.py -a a=19 -a b=23 --duration 1s")]
    Bench(bench::Bench),
    /// Install the packages that scripts import, with your own pip, uv or npm
    #[command(
        after_help = "Examples:\n  stepbox install page.py --dry-run\n  stepbox install page.py --package jinja2==3.1.6"
    )]
    Install(install::Install),
    /// Make a starter workspace, with a script, a flow and a test case
    #[command(after_help = "Example:\n  stepbox init my-workspace")]
    Init(init::Init),
    /// Print a shell's completions
    #[command(after_help = "Example:\n  stepbox completions bash > ~/.local/share/bash-completion/completions/stepbox")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Ask what the network policy allows
    #[command(
        subcommand,
        after_help = "Example:\n  stepbox policy check https://api.example.com --allow-net '*.example.com'"
    )]
    Policy(policy::Policy),
    /// Print the licences of stepbox and of the interpreters inside it
    #[command(alias = "licences")]
    Licenses,
}

/// Runs the command line `args`, whose first is the program's name.
pub fn run(args: Vec<std::ffi::OsString>) -> ExitCode {
    let command = Cli::parse_from(args).command;
    // Starting threads is a good part of a short run's time, and one step needs none.
    let mut runtime = match &command {
        Command::Run(run) if run.target.names_script() => tokio::runtime::Builder::new_current_thread(),
        Command::Bench(bench) if bench.jobs == 1 => tokio::runtime::Builder::new_current_thread(),
        Command::Batch(batch) if !batch.needs_threads() => tokio::runtime::Builder::new_current_thread(),
        _ => tokio::runtime::Builder::new_multi_thread(),
    };
    let finished = runtime.enable_all().build().map_err(anyhow::Error::from).and_then(|runtime| {
        let finished = runtime.block_on(dispatch(command));
        // A name look-up that a step abandoned must not hold up the exit.
        runtime.shutdown_background();
        finished
    });
    finished.unwrap_or_else(|error| {
        output::diagnose("error", &format!("{error:#}"));
        ExitCode::from(USAGE)
    })
}

async fn dispatch(command: Command) -> anyhow::Result<ExitCode> {
    // With a handler, a write beyond `ulimit -f` fails as on a full disk instead of ending the process.
    let _too_large = signal(SignalKind::from_raw(libc::SIGXFSZ));
    match command {
        Command::Run(run) => run.execute().await,
        Command::Step(step) => step.execute().await,
        Command::Test(test) => test.execute().await,
        Command::Validate(validate) => validate.execute().await,
        Command::Runs(runs) => runs.execute().await,
        Command::Mcp(mcp) => mcp.execute().await,
        Command::Batch(batch) => batch.execute().await,
        Command::Worker(worker) => worker.execute().await,
        Command::Init(init) => init.execute(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "stepbox", &mut script);
            output::print(String::from_utf8_lossy(&script).trim_end()).map(|()| ExitCode::SUCCESS)
        }
        Command::Schema(schema) => schema.execute().await,
        Command::Bench(bench) => bench.execute().await,
        Command::Install(install) => install.execute().await,
        Command::Policy(policy) => policy.execute(),
        Command::Licenses => output::print(LICENSES.trim_end()).map(|()| ExitCode::SUCCESS),
    }
}
