//! The `stepbox` command.

fn main() -> std::process::ExitCode {
    stepbox_cli::run(std::env::args_os().collect())
}
