//! The comments at the top of a script that make Windmill run it somewhere else.

use stepbox_policy::{ErrorKind, StepError};

/// Refuses a script that is meant for a container or another machine. A bare `# sandbox` asks for what it gets.
pub(super) fn check(path: &str, source: &str) -> Result<(), StepError> {
    let lines = source.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
    for (comment, number) in lines.map_while(|(line, number)| Some((line.strip_prefix('#')?, number))) {
        let words: Vec<_> = comment.split_whitespace().take(3).collect();
        let (annotation, place) = match words[..] {
            ["docker"] => ("docker", "with a Docker daemon"),
            ["sandbox", _image] => ("sandbox IMAGE", "in a container"),
            ["ssh", target] if target.starts_with('$') || target.contains('/') => ("ssh", "on another machine"),
            _ => continue,
        };
        let message = format!(
            "{path}:{number}: the annotation `# {annotation}` runs a script {place}, which stepbox cannot do; \
             stub or mock the step"
        );
        return Err(StepError::new(ErrorKind::Unsupported, message));
    }
    Ok(())
}
