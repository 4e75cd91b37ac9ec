//! A step's environment variables: Windmill's, and those that were granted.

use std::collections::BTreeMap;

use super::StepHost;

/// Nothing answers there: the Windmill clients go through the door, and `.invalid` never resolves.
pub(super) const BASE_URL: &str = "http://stepbox.invalid";

/// An id in the form of a UUID, which repeats when the seed does.
pub(crate) fn job_id(seed: &[u8; 32]) -> String {
    let hex = blake3::keyed_hash(seed, b"job id").to_hex();
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..32])
}

impl StepHost {
    pub(super) fn variables(&self) -> Vec<(String, String)> {
        let id = job_id(&self.job.seed);
        let windmill = [
            ("WM_BASE_URL", BASE_URL),
            ("WM_EMAIL", "stepbox@stepbox.invalid"),
            ("WM_JOB_ID", &id),
            ("WM_JOB_PATH", self.path.as_deref().unwrap_or_default()),
            ("WM_TOKEN", "no-token"),
            ("WM_USERNAME", "stepbox"),
            ("WM_WORKSPACE", "stepbox"),
        ];
        let in_flow = self.job.in_flow.iter().flat_map(|place| {
            [
                ("WM_FLOW_JOB_ID", &*place.run),
                ("WM_ROOT_FLOW_JOB_ID", &place.run),
                ("WM_FLOW_PATH", &place.flow),
                ("WM_FLOW_STEP_ID", &place.id),
            ]
        });
        let mut variables: BTreeMap<_, _> =
            windmill.into_iter().chain(in_flow).map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        variables.extend(self.session.options.grants.env.clone());
        variables.into_iter().collect()
    }
}
