//! Variables and resources that the embedder or `stepbox.toml` supplies.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stepbox_policy::HostPattern;

use crate::InvalidSetting;
use crate::json::{Json, to_json};
use crate::secrets::{Mask, Secrets};

/// Variables and resources by path, such as `f/crm/token`. It is cheap to clone.
#[derive(Clone, Default)]
pub struct Variables(pub(crate) Option<Arc<Values>>);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Values {
    pub(crate) variables: BTreeMap<String, Variable>,
    pub(crate) resources: BTreeMap<String, Json>,
    /// Variables that come from the host, and so exist only in a named environment.
    #[serde(skip)]
    pub(crate) withheld: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Variable {
    pub(crate) value: String,
    pub(crate) secret: bool,
    /// If there are any, steps get a placeholder and only these hosts get the value.
    #[serde(default)]
    pub(crate) hosts: Vec<HostPattern>,
    /// It is not from the workspace, and no step has set it.
    #[serde(skip)]
    pub(crate) from_embedder: bool,
}

impl Variable {
    pub(crate) fn new(value: String, secret: bool) -> Self {
        Self { value, secret, hosts: Vec::new(), from_embedder: false }
    }
}

impl Mask for Values {
    fn mask(&mut self, secrets: &Secrets) {
        for variable in self.variables.values_mut() {
            variable.value.mask(secrets);
        }
        for resource in self.resources.values_mut() {
            resource.mask(secrets);
        }
    }
}

impl Variables {
    /// Sets a variable that is not secret.
    pub fn set(&mut self, path: &str, value: impl Into<String>) {
        self.values().variables.insert(path.to_owned(), Variable::new(value.into(), false));
    }

    /// Sets a secret, which is masked in logs, errors and records.
    ///
    /// With `hosts` (`HOST[:PORT]` or `*.example.com`), a step holds only a placeholder, and the
    /// value is put into requests to those hosts alone. Such a secret cannot be used for signing.
    pub fn set_secret(&mut self, path: &str, value: impl Into<String>, hosts: &[&str]) -> Result<(), InvalidSetting> {
        let hosts = hosts.iter().map(|host| host.parse()).collect::<Result<_, _>>()?;
        self.values()
            .variables
            .insert(path.to_owned(), Variable { hosts, from_embedder: true, ..Variable::new(value.into(), true) });
        Ok(())
    }

    /// Sets a resource. `$var:` and `$res:` references inside it are resolved when it is read.
    pub fn set_resource(&mut self, path: &str, value: Value) {
        self.values().resources.insert(path.to_owned(), to_json(&value));
    }

    /// Marks those so far as the workspace's own.
    pub(crate) fn belong_to_workspace(&mut self) {
        for variable in self.0.iter_mut().flat_map(|values| Arc::make_mut(values).variables.values_mut()) {
            variable.from_embedder = false;
        }
    }

    pub(crate) fn withhold(&mut self, path: &str) {
        self.values().withheld.push(path.to_owned());
    }

    fn values(&mut self) -> &mut Values {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    /// The secrets that are bound to hosts.
    pub(crate) fn bound(&self) -> impl Iterator<Item = (&String, &Variable)> {
        self.secrets().filter(|(_, variable)| !variable.hosts.is_empty())
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = (&String, &Variable)> {
        self.0.iter().flat_map(|values| &values.variables).filter(|(_, variable)| variable.secret)
    }
}
