//! The operations on a run in the store.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use stepbox::{Answer, ResumeRequest, RunOptions, Service};

use crate::request::{Output, Request};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Payload {
    run_id: String,
    interaction: String,
    answer: Answer,
    from_failed: bool,
}

pub(crate) fn require_store(options: &RunOptions) -> Result<()> {
    ensure!(options.store.is_some(), "this needs a Sandbox with the option `store`");
    Ok(())
}

pub(crate) async fn perform(service: Service<'_>, options: &RunOptions, request: &Request<'_>) -> Result<Output> {
    let given: Payload = serde_json::from_str(request.payload)?;
    require_store(options)?;
    let run = service.find_run(&given.run_id)?;
    match request.operation {
        "record" => Output::of_record(&run.record()?),
        "interactions" => Output::of(&run.interactions()?),
        "cancel" => Output::of_record(&run.cancel()?),
        "answer" => Output::of_record(&service.answer(&run, &given.interaction, &given.answer).await?),
        "resume" if given.from_failed => {
            Output::of_record(&service.resume_failed(&run, ResumeRequest::default()).await?)
        }
        "resume" => Output::of_record(&service.resume(&run).await?),
        other => bail!("a stored run has no operation `{other}`"),
    }
}
