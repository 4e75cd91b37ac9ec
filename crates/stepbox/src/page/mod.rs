//! A stored run as one self-contained web page.

use serde_json::{Value, json};
use stepbox_flow::{Action, Definition, Module};

use crate::{Flow, StoreError, StoredRun, Target};

/// Flows may call each other many times over, so the outline of nested flows stops somewhere.
const MAX_NODES: usize = 5000;

struct Outliner<'a> {
    flow: &'a Flow,
    open_flows: Vec<&'a str>,
    nodes: usize,
}

impl<'a> Outliner<'a> {
    fn flow(&mut self, flow: &'a Definition) -> Vec<Value> {
        self.open_flows.push(&flow.path);
        let nodes = flow
            .preprocessor
            .iter()
            .chain(&flow.modules)
            .chain(&flow.failure)
            .map(|module| self.node(module))
            .collect();
        self.open_flows.pop();
        nodes
    }

    fn node(&mut self, module: &'a Module) -> Value {
        self.nodes += 1;
        let title = |index: usize| match &module.action {
            Action::One { branches } | Action::All { branches, .. } => branches[index].summary.as_str(),
            _ => "",
        };
        let body = |(index, modules): (usize, &'a [Module])| json!({"title": title(index), "modules": modules.iter().map(|inner| self.node(inner)).collect::<Vec<_>>()});
        let mut bodies: Vec<_> = module.bodies().into_iter().enumerate().map(body).collect();
        let path = module.referenced_path();
        let nested = path
            .filter(|path| module.type_name() == "flow" && !self.open_flows.contains(path) && self.nodes < MAX_NODES);
        if let Some(inner) = nested.and_then(|path| self.flow.definition(path).ok()) {
            bodies.push(json!({"title": "", "modules": self.flow(inner)}));
        }
        json!({"id": module.id, "label": module.label, "type": module.type_name(), "summary": module.summary, "path": path, "bodies": bodies})
    }
}

impl StoredRun {
    /// The run as one HTML page that loads nothing: the flow's structure, a waterfall, and each step's details.
    pub fn to_html(&self) -> Result<String, StoreError> {
        let outline = match &self.recorded_target()? {
            Target::Flow(flow) => Outliner { flow, open_flows: Vec::new(), nodes: 0 }.flow(flow.main()),
            Target::Step(_) => Vec::new(),
        };
        let (run, record, interactions) = (
            crate::json::to_json(self),
            crate::json::to_json(&self.record()?),
            crate::json::to_json(&self.interactions()?),
        );
        let data = format!(
            r#"{{"run":{run},"record":{record},"interactions":{interactions},"outline":{}}}"#,
            Value::from(outline)
        );
        // The data goes in last, so that no text in it is taken for a marker.
        let page = include_str!("page.html").replacen("/*STYLE*/", include_str!("page.css"), 1).replacen(
            "/*SCRIPT*/",
            include_str!("page.js"),
            1,
        );
        Ok(page.replacen("/*DATA*/", &data.replace('<', "\\u003c"), 1))
    }
}
