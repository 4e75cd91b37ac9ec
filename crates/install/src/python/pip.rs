//! Runs the user's pip, which knows their index, proxy and credentials. It only lists and downloads.
//!
//! pip cannot choose the versions: it evaluates markers for the host, and knows nothing of Python halves.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::listing::Listing;
use super::pip_log::{self, Event};

const COMMANDS: [&[&str]; 5] =
    [&["pip"], &["pip3"], &["python3", "-I", "-m", "pip"], &["uv", "tool", "run", "pip"], &["uvx", "pip"]];
/// A user of uv may have named their index only to uv. Its private names must not be looked up on the public one.
const UV_VARIABLES: [(&str, [&str; 2]); 2] = [
    ("PIP_INDEX_URL", ["UV_DEFAULT_INDEX", "UV_INDEX_URL"]),
    ("PIP_EXTRA_INDEX_URL", ["UV_INDEX", "UV_EXTRA_INDEX_URL"]),
];
/// With this many pages unread and none read, the rest are not waited for.
const MAX_UNANSWERED: usize = 2;

pub(super) struct Pip {
    pub command: &'static [&'static str],
    /// The options that name the user's further indexes.
    pub index_options: Vec<String>,
}

impl Pip {
    pub(super) fn find(index_options: Vec<String>) -> Result<Self> {
        let mut complaints = String::new();
        for command in COMMANDS {
            let pip = Self { command, index_options: index_options.clone() };
            match pip.start().arg("--version").output() {
                Ok(output) if output.status.success() => return Ok(pip),
                Ok(output) => complaints += &format!("\n{}: {}", command.join(" "), last_error(&output.stderr)),
                Err(_) => {}
            }
        }
        bail!("installing needs pip or uv on the PATH{complaints}")
    }

    fn start(&self) -> Command {
        let mut command = Command::new(self.command[0]);
        // Not in the workspace, whose files could choose the Python or the settings.
        command.args(&self.command[1..]).current_dir("/").stdin(Stdio::null());
        command.env("PIP_REQUIRE_VIRTUALENV", "0").env("PIP_USER", "0").env("PIP_DISABLE_PIP_VERSION_CHECK", "1");
        command.envs(indexes_of_uv(|name| std::env::var(name).ok()));
        command
    }

    /// What the indexes have of each package.
    pub(super) fn list(&self, names: &[String]) -> Result<BTreeMap<String, Listing>> {
        let mut listings = names.iter().map(|name| (name.clone(), Listing::default())).collect();
        if let Some(cause) = self.read_indexes(&mut listings, &[])? {
            // Folders of wheels may still have what is needed.
            self.read_indexes(&mut listings, &["--no-index"])?;
            listings.values_mut().for_each(|listing: &mut Listing| listing.unreachable = Some(cause.clone()));
        }
        Ok(listings)
    }

    /// Returns the cause if it gave up because no index answers.
    ///
    /// `pip list --outdated` is the one command that looks up many packages and goes on after one that is missing.
    /// It is pointed at a folder in which they all seem to be installed.
    fn read_indexes(&self, listings: &mut BTreeMap<String, Listing>, options: &[&str]) -> Result<Option<String>> {
        let site = tempfile::tempdir()?;
        for name in listings.keys() {
            let info = site.path().join(format!("{}-0.dist-info", name.replace('-', "_")));
            fs::create_dir(&info)?;
            fs::write(info.join("METADATA"), format!("Metadata-Version: 2.1\nName: {name}\nVersion: 0\n"))?;
        }
        let mut errors = tempfile::tempfile()?;
        let mut command = self.start();
        command.args(["list", "--outdated", "--format=json", "-qq", "--retries=2", "--log=/dev/stdout", "--path"]);
        command.arg(site.path()).args(&self.index_options).args(options);
        let mut child = command.stdout(Stdio::piped()).stderr(errors.try_clone()?).spawn().context("cannot run pip")?;
        let mut has_answer = false;
        let mut unanswered = 0;
        for line in BufReader::new(child.stdout.take().context("pip has no output")?).split(b'\n') {
            match pip_log::parse_line(&String::from_utf8_lossy(&line?)) {
                Some(Event::File(file)) => {
                    if let Some(listing) = listings.get_mut(&file.name) {
                        listing.add(&file);
                    }
                }
                Some(Event::Answered) => has_answer = true,
                Some(Event::Unreachable { package, cause }) => {
                    // Another page is one that was only tried in case it links to wheels.
                    let Some(listing) = listings.get_mut(&package) else { continue };
                    unanswered += usize::from(listing.unreachable.replace(cause.clone()).is_none());
                    if !has_answer && unanswered >= MAX_UNANSWERED {
                        child.kill()?;
                        child.wait()?;
                        return Ok(Some(cause));
                    }
                }
                None => {}
            }
        }
        if !child.wait()?.success() {
            let mut complaint = Vec::new();
            errors.rewind()?;
            errors.read_to_end(&mut complaint)?;
            bail!("pip cannot read the index: {}", last_error(&complaint));
        }
        Ok(None)
    }

    /// Saves a wheel for each of `pins`, or for none of them.
    pub(super) fn download(&self, pins: &[String], platforms: &[&str], folder: &Path, is_offline: bool) -> Result<()> {
        let mut command = self.start();
        command.args(["download", "--quiet", "--no-deps", "--only-binary=:all:", "--ignore-requires-python"]);
        command.args(["--python-version=3.14", "--implementation=cp", "--abi=cp314"]);
        command.args(platforms.iter().map(|platform| format!("--platform={platform}")));
        command.args(is_offline.then_some("--retries=0")).args(&self.index_options);
        let output = command.arg("--dest").arg(folder).arg("--").args(pins).output().context("cannot run pip")?;
        ensure!(output.status.success(), "pip cannot download it: {}", last_error(&output.stderr));
        Ok(())
    }
}

/// pip's variables that are not set, with the values of uv's. uv allows `NAME=URL`.
fn indexes_of_uv(read: impl Fn(&str) -> Option<String>) -> Vec<(&'static str, String)> {
    fn url(index: &str) -> &str {
        index.split_once('=').filter(|(name, _)| !name.contains('/')).map_or(index, |(_, url)| url)
    }
    let translate = |(of_pip, of_uv): (&'static str, [&str; 2])| {
        let indexes = of_uv.into_iter().find_map(&read).filter(|_| read(of_pip).is_none())?;
        Some((of_pip, indexes.split_whitespace().map(url).collect::<Vec<_>>().join(" ")))
    };
    UV_VARIABLES.into_iter().filter_map(translate).collect()
}

/// pip's options for what the user gave as `--index`.
pub(super) fn index_options(indexes: &[String]) -> Result<Vec<String>> {
    let mut options = Vec::new();
    for index in indexes {
        if ["http://", "https://", "file://"].iter().any(|scheme| index.starts_with(scheme)) {
            // A URL seldom tells an index from a page of links. An index's own page can be huge, so spare the usual one.
            if !index.ends_with(".html") {
                options.extend(["--extra-index-url".to_owned(), index.clone()]);
            }
            if !index.trim_end_matches('/').ends_with("simple") {
                options.extend(["--find-links".to_owned(), index.clone()]);
            }
        } else {
            ensure!(Path::new(index).is_dir(), "the index `{index}` is neither a folder nor a URL");
            options.extend(["--find-links".to_owned(), std::path::absolute(index)?.display().to_string()]);
        }
    }
    Ok(options)
}

fn last_error(stderr: &[u8]) -> String {
    let text = String::from_utf8_lossy(stderr);
    if let Some((_, crash)) = text.split_once("Traceback (most recent call last):") {
        return crash.trim().lines().last().unwrap_or_default().to_owned();
    }
    let error = text.lines().rev().find_map(|line| line.strip_prefix("ERROR: "));
    error.or(text.trim().lines().last()).unwrap_or("it failed without a message").trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uvs_indexes_count_unless_pip_has_its_own() {
        let set = BTreeMap::from([
            ("UV_INDEX", "own=https://a.test/ https://b.test/?key=1"),
            ("UV_INDEX_URL", "https://c.test/"),
            ("PIP_INDEX_URL", "https://d.test/"),
        ]);
        assert_eq!(
            indexes_of_uv(|name| set.get(name).map(|value| (*value).to_owned())),
            [("PIP_EXTRA_INDEX_URL", "https://a.test/ https://b.test/?key=1".to_owned())]
        );
    }

    #[test]
    fn a_url_is_tried_as_what_it_may_be() {
        let options = |index: &str| index_options(&[index.to_owned()]).map(|it| it.join(" ").replace(index, "_"));
        assert_eq!(options("https://x.test/simple/").unwrap(), "--extra-index-url _");
        assert_eq!(options("https://x.test/wheels.html").unwrap(), "--find-links _");
        assert_eq!(options("https://x.test/full/").unwrap(), "--extra-index-url _ --find-links _");
        assert!(options("--pre").is_err());
    }
}
