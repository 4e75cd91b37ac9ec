//! Tells a model where its code runs.

use std::time::Duration;

use stepbox_policy::{format_duration, format_size};

use super::advice::{Installed, some_of};
use crate::{Access, Limits, RunOptions, Tool, Tools};

/// What the host tools may take of the description.
const TOOL_BYTES: usize = 5000;

const INTRODUCTION: &str = "Runs Python 3.14, JavaScript or TypeScript in a sandbox, as `python3` or `node` would, with \
    top-level `await`. The result is the last expression (in JavaScript, put an object in parentheses); what the code \
    prints comes back too. Outside a session, a `main` that the code defines and does not call is called with `args`.";
const FILES: &str = "Files: `files` are placed in the working folder, /tmp, and whatever the code writes there is \
    returned.";
const NUMPY: &str =
    " numpy's default integer has 32 bits and overflows silently: pass dtype=np.int64 for large values.";
const CALLING: &str = "Tools: call them with named arguments, as `await tools.NAME(a=1)` in Python and \
    `await tools.NAME({ a: 1 })` in JavaScript.";
const FINDING: &str = "`print(tools._find(\"words\"))`, or `console.log` of that, shows the signature and description of \
    those that fit the words.";

fn or_none(names: &[String]) -> String {
    if names.is_empty() { "none".to_owned() } else { some_of(names) }
}

fn limits(Limits { timeout, memory, max_tmp, max_result, max_calls, .. }: &Limits) -> String {
    let [memory, files, result] = [memory, max_tmp, max_result].map(|bytes| format_size(*bytes));
    let timeout = format_duration(*timeout);
    format!(
        "Limits for each call: {timeout}, {memory} of memory, {files} of files, a result of {result}, {max_calls} calls."
    )
}

/// As much of each tool as there is room for.
fn tools(tools: &Tools) -> Option<String> {
    let count = Some(tools.iter().count()).filter(|count| *count > 0)?;
    let listing = |show: fn(&Tool) -> String| {
        let lines = tools.iter().map(|tool| format!("\n{}", show(tool)));
        lines.into_iter().try_fold(String::new(), |all, line| Some(all + &line).filter(|all| all.len() <= TOOL_BYTES))
    };
    if let Some(manuals) = listing(Tool::manual) {
        return Some(format!("{CALLING}{manuals}"));
    }
    if let Some(summaries) = listing(Tool::summary) {
        return Some(format!("{CALLING} {FINDING}{summaries}"));
    }
    let mut room = TOOL_BYTES;
    let fits = |name: &&str| room.checked_sub(name.len() + 2).map(|left| room = left).is_some();
    let names: Vec<_> = tools.names().into_iter().take_while(fits).collect();
    let more = if names.len() < count { ", and more" } else { "" };
    Some(format!("{CALLING} There are {count}, so look one up first: {FINDING}\n{}{more}", names.join(", ")))
}

pub(super) fn of(options: &RunOptions, installed: &Installed, idle_timeout: Duration) -> String {
    let grants = &options.grants;
    let sessions = format!(
        "Sessions: without `session`, nothing is kept between calls. Calls with the same `session` share variables, \
         imports and files, until {} pass without one. A call that meets a limit is undone.",
        format_duration(idle_timeout)
    );
    let packages = format!(
        "Packages beyond the standard libraries, and no more can be installed. Python: {}. JavaScript: {}.{}",
        or_none(&installed.python),
        or_none(&installed.javascript),
        if installed.python.iter().any(|name| name == "numpy") { NUMPY } else { "" }
    );
    let network = match (&grants.network.patterns()[..], &grants.network.tcp_patterns()[..]) {
        ([], []) => "There is no network, and there are no subprocesses or threads.".to_owned(),
        (hosts, []) => format!("HTTP reaches only: {}. There are no sockets, subprocesses or threads.", some_of(hosts)),
        (hosts, sockets) => format!(
            "HTTP reaches only: {}. Sockets reach only: {}. Close each in the call that opens it. There are no \
             subprocesses or threads.",
            or_none(hosts),
            some_of(sockets)
        ),
    };
    let folders = grants.mounts.iter().map(|mount| {
        format!("{} ({})", mount.guest, if mount.access == Access::ReadWrite { "writable" } else { "read-only" })
    });
    let listing = |label: &str, names: &[String]| (!names.is_empty()).then(|| format!("{label}: {}.", some_of(names)));
    let optional = [
        listing("Folders", &folders.collect::<Vec<_>>()),
        listing("Environment variables", &grants.env.keys().cloned().collect::<Vec<_>>()),
        listing("Variables and resources of the Windmill client", grants.variable_patterns()),
        grants.s3.as_ref().map(|_| "The S3 calls of the Windmill client have a store.".to_owned()),
        tools(&options.tools),
    ];
    let fixed = [INTRODUCTION.to_owned(), sessions, FILES.to_owned(), packages, network, limits(&options.limits)];
    fixed.into_iter().chain(optional.into_iter().flatten()).collect::<Vec<_>>().join("\n")
}
