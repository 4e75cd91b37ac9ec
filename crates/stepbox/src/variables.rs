//! Variables and resources that the embedder or `stepbox.toml` supplies.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stepbox_policy::HostPattern;

use crate::InvalidSetting;

/// Variables and resources by path, such as `f/crm/token`. It is cheap to clone.
#[derive(Clone, Default)]
pub struct Variables(pub(crate) Option<Arc<Values>>);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Values {
    pub(crate) variables: BTreeMap<String, Variable>,
    pub(crate) resources: BTreeMap<String, Value>,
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
}

impl Variables {
    /// Sets a variable that is not secret.
    pub fn set(&mut self, path: &str, value: impl Into<String>) {
        self.values()
            .variables
            .insert(path.to_owned(), Variable { value: value.into(), secret: false, hosts: Vec::new() });
    }

    /// Sets a secret, which is masked in logs, errors and records.
    ///
    /// With `hosts` (`HOST[:PORT]` or `*.example.com`), a step holds only a placeholder, and the
    /// value is put into requests to those hosts alone. Such a secret cannot be used for signing.
    pub fn set_secret(&mut self, path: &str, value: impl Into<String>, hosts: &[&str]) -> Result<(), InvalidSetting> {
        let hosts = hosts.iter().map(|host| host.parse()).collect::<Result<_, _>>()?;
        self.values().variables.insert(path.to_owned(), Variable { value: value.into(), secret: true, hosts });
        Ok(())
    }

    /// Sets a resource. `$var:` and `$res:` references inside it are resolved when it is read.
    pub fn set_resource(&mut self, path: &str, value: Value) {
        self.values().resources.insert(path.to_owned(), value);
    }

    pub(crate) fn withhold(&mut self, path: &str) {
        self.values().withheld.push(path.to_owned());
    }

    fn values(&mut self) -> &mut Values {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    pub(crate) fn secrets(&self) -> impl Iterator<Item = (&String, &Variable)> {
        self.0.iter().flat_map(|values| &values.variables).filter(|(_, variable)| variable.secret)
    }
}
