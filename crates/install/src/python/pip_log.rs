//! Reads the log in which pip names every file that it sees on an index, and every index that it cannot read.

use super::listing::File;
use super::marker::normalize;
use super::requirement::allows_our_python;

#[derive(Debug, PartialEq)]
pub(super) enum Event {
    File(File),
    /// An index answered, if only to say that it lacks the package.
    Answered,
    /// The page of `package` could not be read. A page of links has no package's name.
    Unreachable {
        package: String,
        cause: String,
    },
}

pub(super) fn parse_line(line: &str) -> Option<Event> {
    let (_time, message) = line.split_once(' ')?;
    let message = message.trim();
    if message.starts_with("Found link ") || message.starts_with("Skipping link: ") {
        return parse_link(message).map(Event::File);
    }
    if message.starts_with("Fetched page http") {
        return Some(Event::Answered);
    }
    let (url, reason) = message.strip_prefix("Could not fetch URL ")?.split_once(": ")?;
    if reason.starts_with("404 ") {
        return Some(Event::Answered);
    }
    let package = normalize(url.trim_end_matches('/').rsplit('/').next()?);
    Some(Event::Unreachable { package, cause: format!("{url}: {}", innermost_cause(reason)) })
}

/// pip skips the files that do not suit the host, so both kinds of line count.
fn parse_link(message: &str) -> Option<File> {
    let link = message.rsplit_once(" (from ").map_or(message, |(link, _page)| link);
    let url = link.split(' ').rfind(|word| word.contains("://"))?;
    let file_name = url.split(['#', '?']).next()?.rsplit('/').next()?.trim_end_matches(',');
    let mut file = File::parse(&file_name.replace("%2B", "+").replace("%2b", "+").replace("%21", "!"))?;
    file.is_yanked = message.starts_with("Skipping link: yanked");
    let requires_python = message.rsplit_once("(requires-python:").and_then(|(_, rest)| rest.split(')').next());
    file.allows_our_python = requires_python.is_none_or(allows_our_python);
    Some(file)
}

/// Connection errors come wrapped in the descriptions of several Python objects.
fn innermost_cause(reason: &str) -> &str {
    let reason = reason.trim_end_matches(" - skipping");
    match reason.split_once("(Caused by ") {
        Some((_, cause)) => {
            let cause = [">: ", ">, ", "): "].iter().find_map(|end| cause.rsplit_once(end)).map_or(cause, |it| it.1);
            cause.trim_matches(['\'', '"', ')'])
        }
        None => reason.split(" for url: ").next().unwrap_or(reason),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(message: &str) -> Option<Event> {
        parse_line(&format!("2026-01-01T00:00:00,000   {message}"))
    }

    fn file(message: &str) -> File {
        let Some(Event::File(file)) = parse(message) else { panic!("no file in {message}") };
        file
    }

    #[test]
    fn found_and_skipped_links_are_both_files() {
        let found = file("Found link file:///my%20wheels/a-1.0%2Bx-py3-none-any.whl, version: 1.0+x");
        assert_eq!(Some(found), File::parse("a-1.0+x-py3-none-any.whl"));
        let old = file(
            "Skipping link: none of the wheel's tags (py3-none-win32) are compatible: \
             https://x.test/a-2-py3-none-win32.whl#sha256=0 (from https://x.test/a/) (requires-python:>=3.7, <3.11)",
        );
        assert!(!old.allows_our_python && !old.is_yanked);
        let yanked =
            file("Skipping link: yanked for reason: see https://y.test/1: https://x.test/a-b-3.tar.gz (from x)");
        assert_eq!((&*yanked.name, yanked.is_yanked, yanked.tags), ("a-b", true, None));
    }

    #[test]
    fn only_a_404_means_that_a_package_is_unknown() {
        let failed = |reason: &str| parse(&format!("Could not fetch URL https://x.test/a/: {reason} - skipping"));
        let unreachable = |cause: &str| {
            Some(Event::Unreachable { package: "a".into(), cause: format!("https://x.test/a/: {cause}") })
        };
        assert_eq!(failed("404 Client Error: Not Found for url: https://x.test/a/"), Some(Event::Answered));
        assert_eq!(failed("401 Client Error: No for url: https://x.test/a/"), unreachable("401 Client Error: No"));
        assert_eq!(
            failed(
                "connection error: Pool(): Max retries (Caused by Error('<Connection at 0x1>: Connection refused'))"
            ),
            unreachable("Connection refused")
        );
    }
}
