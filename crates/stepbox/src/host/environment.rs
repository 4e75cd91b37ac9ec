//! A step's environment variables: Windmill's, and those that were granted.

use std::collections::BTreeMap;

use super::StepHost;

/// Nothing answers there: the Windmill clients make host calls, and `.invalid` never resolves.
pub(super) const BASE_URL: &str = "http://stepbox.invalid";
pub(super) const USERNAME: &str = "stepbox";
pub(super) const WORKSPACE: &str = "stepbox";

impl StepHost {
    /// Only the workspace's own scripts have a path.
    pub(super) fn job_path(&self) -> &str {
        self.caller.path.as_deref().filter(|_| self.caller.author == crate::Author::Workspace).unwrap_or_default()
    }

    pub(super) fn variables(&self) -> Vec<(String, String)> {
        let (id, root) = (self.job.id(), self.job.root_id());
        let windmill = [
            ("WM_BASE_URL", BASE_URL),
            ("WM_EMAIL", "stepbox@stepbox.invalid"),
            ("WM_JOB_ID", &id),
            ("WM_JOB_PATH", self.job_path()),
            ("WM_TOKEN", "no-token"),
            ("WM_USERNAME", USERNAME),
            ("WM_WORKSPACE", WORKSPACE),
        ];
        let in_flow = self.job.in_flow.iter().flat_map(|place| {
            [
                ("WM_FLOW_JOB_ID", &*place.run),
                ("WM_ROOT_FLOW_JOB_ID", &root),
                ("WM_FLOW_PATH", &place.flow),
                ("WM_FLOW_STEP_ID", &place.id),
            ]
        });
        let mut variables: BTreeMap<_, _> =
            windmill.into_iter().chain(in_flow).map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        variables.extend(self.context.options.grants.env.clone());
        variables.into_iter().collect()
    }
}
