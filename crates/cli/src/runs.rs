//! `stepbox runs`: recorded and waiting runs.

mod from_failed;
mod import;

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use stepbox::{Answer, Executor, RunOptions, RunState, Service, Store, StoreError, StoredRun};
use stepbox_views as views;
use tokio::task::JoinSet;

use self::from_failed::NewRunFlags;
use self::import::Import;
use crate::flags::{compile_in_environment, parse_wait};
use crate::gate::GateFlags;
use crate::machine::{FLOW_SLOTS, executor};
use crate::{output, overrides};

/// How many runs one `runs resume` drives at once.
const RUNS_AT_ONCE: usize = 32;
const WATCH_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Args)]
pub(crate) struct Runs {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List runs, newest first
    List {
        /// How many
        #[arg(long, default_value = "50", value_name = "N")]
        limit: usize,
    },
    /// Draw a run's steps as a tree
    Show {
        /// A run's id, the start of one, or `last`
        run: String,
        /// Print each try of this script in full, as JSON
        #[arg(long, value_name = "ID", conflicts_with = "html")]
        step: Option<String>,
        /// Write the run as one self-contained page
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
        /// List every iteration of a loop, also those that simply succeeded
        #[arg(long)]
        all: bool,
    },
    /// List what a run waits for
    Interactions {
        /// A run's id, the start of one, or `last`
        run: String,
    },
    /// Answer an approval, and carry the run on
    Answer {
        /// A run's id, the start of one, or `last`
        run: String,
        /// An interaction's id, or the id of the step that asks
        interaction: String,
        /// The answer, which must fit the approval's form; or @FILE
        #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
        answer: Option<String>,
        /// Who answers; without this the answer is synthetic, which only a test run accepts
        #[arg(long, value_name = "NAME")]
        approver: Option<String>,
        /// Refuse
        #[arg(long)]
        deny: bool,
        /// In a test run, pass over the sleeps and retry delays that follow
        #[arg(long)]
        skip_waits: bool,
        #[command(flatten)]
        gate: GateFlags,
    },
    /// Carry on a run, or every run that is due or was interrupted
    Resume {
        /// A run's id, the start of one, or `last`
        run: Option<String>,
        /// Keep going, and resume runs as they come due
        #[arg(long, visible_alias = "loop", conflicts_with = "run")]
        watch: bool,
        /// Start a new run from the finished steps of a failed one, with the code as it is now
        #[arg(long, requires = "run")]
        from_failed: bool,
        /// In a test run, pass over sleeps and retry delays
        #[arg(long, requires = "run")]
        skip_waits: bool,
        #[command(flatten)]
        gate: GateFlags,
        #[command(flatten)]
        new_run: NewRunFlags,
    },
    /// Store a flow job of a Windmill server as a run, from its API or from saved JSON
    #[command(after_help = "Example:\n  stepbox runs import 'https://windmill.example.com/run/JOB?workspace=acme'")]
    Import(Box<Import>),
    /// End a run that is waiting, running or interrupted
    Cancel {
        /// A run's id, the start of one, or `last`
        run: String,
    },
    /// Run a recorded run again with no network, and show what differs
    Replay {
        /// A run's id, the start of one, or `last`
        run: String,
        /// Use the code that the run recorded, not the code on disk now
        #[arg(long)]
        recorded: bool,
    },
    /// Save a run, or one of its steps, as a test case
    Save(crate::test::Save),
    /// Remove runs that have ended
    Prune {
        /// Only those that ended longer ago than this
        #[arg(long, default_value = "30d", value_name = "DURATION", value_parser = parse_wait)]
        older_than: Duration,
    },
}

fn options_of(run: &StoredRun, skip_waits: bool, shows_events: bool, gate: &GateFlags) -> Result<RunOptions> {
    ensure!(run.test || !skip_waits, "only a test run can skip its waits, and {} is not one", run.id);
    let mut options = run.options().with_context(|| format!("cannot open the workspace of the run {}", run.id))?;
    options.test.get_or_insert_default().skip_waits = skip_waits;
    options.gate = gate.in_terminal()?;
    options.compile = compile_in_environment()?;
    options.events = shows_events.then(|| Arc::new(output::show_event) as _);
    Ok(options)
}

impl Runs {
    pub(crate) async fn execute(self) -> Result<ExitCode> {
        let (store, json) = (Store::open_default()?, self.json);
        match self.command {
            Command::List { limit } => {
                let runs = store.runs(limit)?;
                if json { output::print_json(&runs) } else { output::show(&views::runs(&runs)) }?;
            }
            Command::Show { run, step: Some(step), .. } => {
                let tries = store.run(&run)?.tries(&step)?;
                ensure!(!tries.is_empty(), "no script with the id or address `{step}` ran in {run}");
                output::print(&serde_json::to_string_pretty(&tries)?)?;
            }
            Command::Show { run, html: Some(file), .. } => {
                std::fs::write(&file, store.run(&run)?.to_html()?)
                    .with_context(|| format!("cannot write {}", file.display()))?;
            }
            Command::Show { run, all, .. } => {
                let run = store.run(&run)?;
                let record = run.record()?;
                if json {
                    output::print_json(&record)
                } else {
                    let iterations = if all { views::Iterations::All } else { views::Iterations::Folded };
                    output::show(&views::timeline(&run, &record, &run.interactions()?, iterations))
                }?;
            }
            Command::Interactions { run } => {
                let run = store.run(&run)?;
                let open = run.interactions()?;
                if json { output::print_json(&open) } else { output::show(&views::interactions(&run, &open)) }?;
            }
            Command::Answer { run, interaction, answer: value, approver, deny, skip_waits, gate } => {
                let (run, mut answer) = (store.run(&run)?, Answer::default());
                let options = options_of(&run, skip_waits, !json, &gate)?;
                answer.value = value.map(|value| overrides::json(&value, "--answer")).transpose()?.unwrap_or_default();
                (answer.approver, answer.deny) = (approver, deny);
                let record = Service::new(&executor(FLOW_SLOTS)?, &options).answer(&run, &interaction, &answer).await?;
                return output::finish_run(&record, Some(&store), json);
            }
            Command::Import(import) => return import.execute(store, json).await,
            Command::Resume { run: Some(run), from_failed: true, skip_waits, gate, new_run, .. } => {
                let record = new_run.start(&store.run(&run)?, skip_waits, &gate, json).await?;
                return output::finish_run(&record, Some(&store), json);
            }
            Command::Resume { run: Some(run), skip_waits, gate, new_run, .. } => {
                new_run.require_none()?;
                let run = store.run(&run)?;
                let advice =
                    if run.state == RunState::Failed { "; --from-failed starts a new one from it" } else { "" };
                let ended = |_: &_| output::diagnose("note", &format!("the run has ended already{advice}"));
                let record = match run.ended_at {
                    Some(_) => run.record().inspect(ended)?,
                    None => executor(FLOW_SLOTS)?.resume(&run, &options_of(&run, skip_waits, !json, &gate)?).await?,
                };
                return output::finish_run(&record, Some(&store), json);
            }
            Command::Resume { run: None, watch, gate, new_run, .. } => {
                new_run.require_none()?;
                return resume_due(&store, &executor(FLOW_SLOTS)?, &gate, watch, json).await;
            }
            Command::Cancel { run } => {
                let run = store.run(&run)?;
                let record = run.cancel()?;
                if json { output::print_json(&record) } else { output::print(&format!("cancelled {}", run.id)) }?;
            }
            Command::Replay { run, recorded } => return replay(&store.run(&run)?, recorded, json).await,
            Command::Save(save) => return save.execute(&store, json).await,
            Command::Prune { older_than } => {
                let removed = store.prune(older_than)?;
                output::print(&if json {
                    format!("{{\"removed\":{removed}}}")
                } else {
                    format!("removed {}", views::count(removed, "run"))
                })?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn resume_due(store: &Store, executor: &Executor, gate: &GateFlags, watch: bool, json: bool) -> Result<ExitCode> {
    let (mut driving, mut taken, mut records, mut failed) = (JoinSet::new(), HashSet::new(), Vec::new(), false);
    loop {
        let due = store.due_runs()?.into_iter().filter(|run| !taken.contains(&run.id));
        for run in due.take(RUNS_AT_ONCE - driving.len()).collect::<Vec<_>>() {
            taken.insert(run.id.clone());
            let (executor, gate) = (executor.clone(), gate.clone());
            driving.spawn(async move {
                let resumed = async {
                    Ok::<_, anyhow::Error>(executor.resume(&run, &options_of(&run, false, false, &gate)?).await?)
                };
                (resumed.await, run)
            });
        }
        let Some(finished) = tokio::time::timeout(WATCH_INTERVAL, driving.join_next()).await.ok() else { continue };
        match finished.transpose()? {
            None if watch => tokio::time::sleep(WATCH_INTERVAL).await,
            None => break,
            Some((Err(error), _)) if matches!(error.downcast_ref(), Some(StoreError::Driven(_))) => {}
            // It stays taken, so that a watch does not repeat the same complaint every second.
            Some((Err(error), run)) => {
                failed = true;
                output::diagnose("error", &format!("run {}: {error:#}", run.id));
            }
            Some((Ok(record), run)) => {
                failed |= record.error.is_some();
                if watch {
                    taken.remove(&run.id);
                }
                match (json, watch) {
                    (true, true) => output::print_json(&record)?,
                    (true, false) => records.push(record),
                    (false, _) => output::show(&format!("{}  {}  {}", run.id, views::outcome(&record), run.target))?,
                }
            }
        }
    }
    if json {
        output::print_json(&records)?;
    } else if taken.is_empty() {
        output::inform("no run is due");
    }
    Ok(ExitCode::from(u8::from(failed)))
}

async fn replay(run: &StoredRun, recorded: bool, json: bool) -> Result<ExitCode> {
    let note = |what: &str, why: &dyn std::fmt::Display| output::diagnose("note", &format!("{what} ({why})"));
    let current = run.current_target().filter(|_| !recorded);
    let edited = current.and_then(|current| current.inspect_err(|why| note("the recorded code is used", why)).ok());
    let mut options =
        run.options().inspect_err(|why| note("the replay goes without the workspace", why)).unwrap_or_default();
    options.events = (!json).then(|| Arc::new(output::show_event) as _);
    options.compile = compile_in_environment()?;
    // The code on disk is the operator's choice, so it gets the recorded grants wherever it lies.
    options.trusted_args = true;
    let replay = executor(FLOW_SLOTS)?.replay(run, edited.as_ref(), &options).await?;
    let code = if json {
        output::print_json(&replay).map(|()| output::exit_code(&replay.record))?
    } else {
        output::finish(&replay.record, false).inspect(|_| output::inform(&views::differences(&replay.differences)))?
    };
    Ok(if replay.differences.is_empty() { code } else { ExitCode::FAILURE })
}
