//! What an import specifier refers to.

use stepbox_guests::{JAVASCRIPT, Pack};

const NODE_MODULES: &str = "assert async_hooks buffer child_process cluster console constants crypto dgram \
    diagnostics_channel dns domain events fs http http2 https inspector module net os path perf_hooks process \
    querystring readline repl stream string_decoder timers tls tty url util v8 vm worker_threads zlib";

pub(super) enum Specifier<'a> {
    Path,
    /// A module of our runtime, by its name there.
    Provided(String),
    Package {
        name: &'a str,
        version: Option<&'a str>,
        subpath: &'a str,
    },
    /// Something that no installation would supply.
    Unavailable,
}

pub(super) fn classify(specifier: &str) -> Specifier<'_> {
    if specifier.starts_with(['.', '/']) {
        return Specifier::Path;
    }
    if specifier.starts_with("https://deno.land/x/windmill") {
        return provided("windmill/client");
    }
    if let Some(name) = specifier.strip_prefix("node:") {
        return provided(&format!("node/{name}"));
    }
    let bare =
        ["npm:", "https://esm.sh/"].iter().find_map(|prefix| specifier.strip_prefix(prefix)).unwrap_or(specifier);
    let name_segments = if bare.starts_with('@') { 2 } else { 1 };
    let (package, subpath) =
        bare.split_at(bare.match_indices('/').nth(name_segments - 1).map_or(bare.len(), |(at, _)| at));
    let (name, version) = match package.rsplit_once('@') {
        Some((name, version)) if !name.is_empty() => (name, Some(version)),
        _ => (package, None),
    };
    match name {
        "windmill-client" => provided("windmill/client"),
        _ if name.contains(':') || name == "bun" => Specifier::Unavailable,
        _ if NODE_MODULES.split(' ').any(|known| known == name) && subpath != "/" => {
            provided(&format!("node/{name}{subpath}"))
        }
        _ => Specifier::Package { name, version, subpath },
    }
}

/// Whether a package's `browser` field may put something else, or nothing, in the place of this module of ours.
/// Its build for browsers expects that, and takes a module that it finds for a sign of Node.
pub(super) fn is_replaceable(specifier: &str) -> bool {
    ["dns", "http", "https", "net", "readline", "stream", "string_decoder", "tls", "zlib"].contains(&specifier)
}

fn provided(name: &str) -> Specifier<'static> {
    let file = format!("{name}.js");
    if Pack::new(JAVASCRIPT.runtime).get(&file).is_some() {
        Specifier::Provided(format!("stepbox:{file}"))
    } else {
        Specifier::Unavailable
    }
}
