//! A distribution's `.dist-info` folder, and the `RECORD` in it that lists its files.

use pep440_rs::Version;

use super::marker::normalize;

/// The package and version that a folder such as `six-1.17.0.dist-info` describes.
pub(super) fn owner(folder: &str) -> Option<(String, Version)> {
    let (name, version) = folder.strip_suffix(".dist-info")?.rsplit_once('-')?;
    let is_plain = name.starts_with(|it: char| it.is_ascii_alphanumeric())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
    Some((normalize(name), version.parse().ok().filter(|_| is_plain)?))
}

/// Whether a path stays below the folder that it is joined to.
pub(super) fn is_inside(path: &str) -> bool {
    !path.contains(|it: char| it == '\\' || it.is_control()) && path.split('/').all(|it| !["", ".", ".."].contains(&it))
}

/// The paths in a `RECORD`, without those that leave the folder, as pip's do for scripts.
pub(super) fn parse(text: &str) -> Vec<String> {
    let path = |line: &str| {
        let field = line.rsplitn(3, ',').last()?;
        let quoted = field.strip_prefix('"').and_then(|field| field.strip_suffix('"'));
        Some(quoted.map_or_else(|| field.to_owned(), |field| field.replace("\"\"", "\"")))
    };
    text.lines().filter_map(path).filter(|path| is_inside(path)).collect()
}

/// Hashes and sizes are optional, and left out.
pub(super) fn format(paths: &[String]) -> String {
    let line = |path: &String| {
        if path.contains([',', '"']) { format!("\"{}\",,\n", path.replace('"', "\"\"")) } else { format!("{path},,\n") }
    };
    paths.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_gives_only_paths_inside_the_folder() {
        let paths = ["a/b.py".to_owned(), "a/\"c\",d.txt".to_owned()];
        assert_eq!(parse(&(format(&paths) + "../../bin/a,sha256=x,1\n/etc/a,,\n\n")), paths);
    }
}
