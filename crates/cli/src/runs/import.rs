//! `stepbox runs import`: a job of a Windmill server, as a stored run.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Args;
use stepbox::{ImportRequest, Service, Settings, Store, Workspace};
use stepbox_policy::format_size;
use stepbox_views as views;
use url::{Host, Url};

use crate::arguments::{json_text, read_text};
use crate::machine::{SCRIPT_SLOTS, executor};
use crate::{flags, output};

/// As much as the library takes, so that no more is read.
const MAX_JSON_BYTES: u64 = 256 << 20;
const MAX_TOKEN_BYTES: u64 = 16 << 10;
const MAX_CERTIFICATE_BYTES: u64 = 1 << 20;

#[derive(Args)]
pub(super) struct Import {
    /// The URL of a run's page, or a job's id with --url; or JSON files, folders of them, or - for standard input
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<String>,
    /// The flow job to import, where the JSON holds several
    #[arg(long, value_name = "ID")]
    job: Option<String>,
    /// The flow's path in the workspace [default: the job's]
    #[arg(long, value_name = "PATH")]
    flow: Option<String>,
    /// Take the job's arguments for your own, so that $var: and $res: references in them are resolved
    #[arg(long)]
    trust_args: bool,
    /// The workspace's root [default: found above the current folder]
    #[arg(long, env = "STEPBOX_WORKSPACE", value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// The environment of stepbox.toml that stands for the server, whose secrets are masked in the run
    #[arg(long, env = "STEPBOX_ENVIRONMENT", value_name = "NAME")]
    environment: Option<String>,
    #[command(flatten)]
    server: ServerFlags,
}

#[derive(Args)]
#[command(next_help_heading = "The Windmill server")]
struct ServerFlags {
    /// Its address; the token then goes to no other
    #[arg(long, visible_alias = "base-url", env = "WM_BASE_URL", value_name = "URL", hide_env_values = true)]
    url: Option<String>,
    /// The id of the workspace there, unless the run's URL has it
    #[arg(long, env = "WM_WORKSPACE", value_name = "ID")]
    remote_workspace: Option<String>,
    /// Read the token from this file
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The token; other users of the machine can see a flag, so prefer the variable
    #[arg(long, env = "WM_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Also trust the certificates in this PEM file
    #[arg(long, env = "STEPBOX_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

fn is_job_id(text: &str) -> bool {
    text.len() == 36 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

fn is_encrypted_or_local(url: &Url) -> bool {
    url.scheme() == "https"
        || match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
}

impl ServerFlags {
    /// `source` is a URL, or a job's id.
    fn request(&self, source: &str) -> Result<ImportRequest> {
        let url = match (is_job_id(source), &self.url) {
            (true, url) => url.as_deref().context("a job's id needs the server's address, in --url or WM_BASE_URL")?,
            (false, _) => source,
        };
        let parse = |url| Url::parse(url).context("the server's address is not a URL, such as https://HOST");
        let (mut parsed, own) = (parse(url)?, self.url.as_deref().map(parse).transpose()?);
        ensure!(
            own.is_none_or(|own| own.origin() == parsed.origin()),
            "the run is on another server than --url or WM_BASE_URL names, and the token may not be for that one"
        );
        let token = self.token_file.as_deref().map(|file| read_text(file, MAX_TOKEN_BYTES)).transpose()?;
        let token = token.or(self.token.clone()).context("set WM_TOKEN to a Windmill token, or give --token-file")?;
        if !is_encrypted_or_local(&parsed) {
            output::diagnose("warning", "the URL does not start with https://, so the token travels in clear");
        }
        if let Some(workspace) = &self.remote_workspace {
            // One that the URL has already comes first, and so counts.
            parsed.query_pairs_mut().append_pair("workspace", workspace);
        }
        let mut request = ImportRequest::from_server(parsed, token);
        request.job = is_job_id(source).then(|| source.to_owned());
        Ok(request)
    }
}

/// The file itself, or the JSON files directly in the folder.
fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = std::fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.with_context(|| format!("cannot list {}", path.display()))?;
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        file.is_file() && !name.starts_with('.') && (name.ends_with(".json") || name.ends_with(".jsonl"))
    });
    ensure!(!files.is_empty(), "the folder {} holds no .json file", path.display());
    files.sort();
    Ok(files)
}

fn saved(sources: &[String]) -> Result<ImportRequest> {
    let (mut texts, mut bytes, most) = (Vec::new(), 0, MAX_JSON_BYTES);
    for source in sources {
        ensure!(!source.contains("://"), "give one URL alone, or only files");
        for file in files_at(Path::new(source))? {
            let (name, text) = match &**source {
                "-" => ("standard input".to_owned(), json_text("-", most).context("cannot read standard input")?),
                _ => (file.display().to_string(), read_text(&file, most)?),
            };
            bytes += text.len() as u64;
            ensure!(bytes <= most, "the jobs of an import may have at most {} of JSON", format_size(most));
            texts.push((name, text));
        }
    }
    Ok(ImportRequest::from_json(texts))
}

impl Import {
    pub(super) async fn execute(self, store: Store, json: bool) -> Result<ExitCode> {
        let mut request = match &self.sources[..] {
            [one] if one.contains("://") || (is_job_id(one) && !Path::new(one).exists()) => self.server.request(one)?,
            files => saved(files)?,
        };
        request.job = self.job.or(request.job);
        (request.flow, request.trusts_args) = (self.flow, self.trust_args);

        if let Some(root) = &self.workspace {
            let root_name = root.display();
            ensure!(root.is_dir(), "{root_name} is no folder; the server's workspace goes in --remote-workspace");
        }
        let found = self.workspace.map_or_else(|| Workspace::find("."), |root| Workspace::open(root).map(Some))?;
        let mut settings = Settings::default();
        settings.environment = self.environment;
        settings.certificates = self.server.ca_file.map(|file| read_text(&file, MAX_CERTIFICATE_BYTES)).transpose()?;
        let mut options = flags::options(&settings, Some(&found.map_or_else(|| Workspace::open("."), Ok)?))?;
        (options.store, options.trusted_args) = (Some(store), true);
        let run = Service::new(&executor(SCRIPT_SLOTS)?, &options).import(request).await?;

        let record = run.record()?;
        if json {
            return output::print_json(&record).map(|()| ExitCode::SUCCESS);
        }
        output::inform(&views::timeline(&run, &record, &[], views::Iterations::Folded));
        let failed = record.steps.iter().rfind(|step| step.error.is_some() && step.id != "failure");
        if let Some(step) = failed.filter(|_| record.error.is_some()) {
            let (id, quote) = (&run.id, |text: &str| format!("'{}'", text.replace('\'', r"'\''")));
            let (flow, address) = (quote(&run.target), quote(&step.address));
            output::inform("try the step alone, and once it is mended, go on from there:");
            output::inform(&format!("   stepbox step {flow} {address} --from {id}"));
            output::inform(&format!("   stepbox runs resume {id} --from-failed"));
        }
        output::print(&run.id).map(|()| ExitCode::SUCCESS)
    }
}
