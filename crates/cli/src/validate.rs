//! `stepbox validate`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::json;
use stepbox::Severity;
use stepbox_views as views;

use crate::machine::{SCRIPT_SLOTS, executor};
use crate::output;
use crate::target::TargetFlags;

#[derive(Args)]
#[command(mut_arg("target", |target| target.required(false).default_value(".").help("A flow, a script, or a folder of them")))]
pub(crate) struct Validate {
    #[command(flatten)]
    target: TargetFlags,
    /// Print the problems as JSON
    #[arg(long)]
    json: bool,
}

impl Validate {
    pub(crate) async fn execute(self) -> Result<ExitCode> {
        let located = self.target.locate()?;
        let mut problems = executor(SCRIPT_SLOTS)?.validate(&located.home, &located.path).await?;
        for problem in &mut problems {
            problem.file = located.shown(&problem.file);
        }
        let errors = problems.iter().filter(|problem| problem.severity == Severity::Error).count();
        let warnings = problems.len() - errors;
        if self.json {
            output::print_json(
                &json!({"valid": errors == 0, "errors": errors, "warnings": warnings, "problems": problems}),
            )?;
        } else {
            for problem in &problems {
                let severity = if problem.severity == Severity::Error { "error" } else { "warning" };
                let step = problem.step_id.as_ref().map(|id| format!("step {id}: ")).unwrap_or_default();
                output::show(&format!("{}:{}: {severity}: {step}{}", problem.file, problem.line, problem.message))?;
            }
            output::inform(&format!("{}, {}", views::count(errors, "error"), views::count(warnings, "warning")));
        }
        Ok(ExitCode::from(u8::from(errors > 0)))
    }
}
