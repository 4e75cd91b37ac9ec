//! Jobs as Windmill's OpenAPI file describes them, and a loopback server that has them.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub(super) const TOKEN: &str = "wm-token-0123456789";
pub(super) const NO_JOB: &str = "00000000-0000-0000-0000-000000000000";

#[derive(Default)]
pub(super) struct Jobs(pub(super) Vec<Value>);

pub(super) fn error(step: &str, message: &str) -> Value {
    json!({"error": {"name": "Error", "message": message, "stack": "at main", "step_id": step}})
}

/// The status of the step `id`, whose job is `job`.
pub(super) fn status(id: &str, job: &Value) -> Value {
    json!({"type": if job["success"] == true { "Success" } else { "Failure" }, "id": id, "job": job["id"]})
}

/// That of a loop or a `branchall`.
pub(super) fn turns(id: &str, jobs: &[Value]) -> Value {
    let mut status = status(id, jobs.last().unwrap());
    status["flow_jobs"] = jobs.iter().map(|job| job["id"].clone()).collect();
    status
}

pub(super) fn not_reached(id: &str) -> Value {
    json!({"type": "WaitingForPriorSteps", "id": id})
}

impl Jobs {
    fn add(&mut self, kind: &str, args: Value, result: Value, success: bool) -> &mut Value {
        self.0.push(json!({
            "type": "CompletedJob", "id": format!("0190a000-0000-7000-8000-{:012x}", self.0.len() + 1),
            "workspace_id": "acme", "created_by": "ann", "created_at": "2026-03-01T10:00:00.1Z",
            "started_at": "2026-03-01T10:00:00.123456Z", "duration_ms": 20, "success": success, "canceled": false,
            "job_kind": kind, "permissioned_as": "u/ann", "is_flow_step": true, "is_skipped": false, "deleted": false,
            "email": "ann@example.com", "visible_to_owner": true, "tag": "bun", "args": args, "result": result,
        }));
        self.0.last_mut().unwrap()
    }

    /// A script that was given `x`. It failed if `result` is an error.
    pub(super) fn script(&mut self, x: impl Into<Value>, result: impl Into<Value>) -> Value {
        let result = result.into();
        let job = self.add("script", json!({"x": x.into()}), result.clone(), result.get("error").is_none());
        job["logs"] = "a line\n".into();
        job.clone()
    }

    /// A flow, or with the kind `flownode` an iteration or a branch. It ended as the last step that it reached did.
    pub(super) fn flow(&mut self, kind: &str, args: Value, modules: &[Value]) -> Value {
        let last = modules.iter().rfind(|module| module["job"].is_string()).unwrap();
        let result = self.0.iter().find(|job| job["id"] == last["job"]).map(|job| job["result"].clone());
        let job = self.add(kind, args, result.unwrap_or_default(), last["type"] == "Success");
        job["script_path"] = "f/a/x".into();
        job["flow_status"] = json!({"step": 0, "modules": modules, "failure_module": not_reached("failure")});
        job.clone()
    }

    pub(super) fn edit(&mut self, job: &Value) -> &mut Value {
        self.0.iter_mut().find(|other| other["id"] == job["id"]).unwrap()
    }

    pub(super) fn remove(&mut self, job: &Value) {
        self.0.retain(|other| other["id"] != job["id"]);
    }

    pub(super) fn root(&mut self) -> &mut Value {
        self.0.last_mut().unwrap()
    }
}

pub(super) struct Windmill {
    pub(super) base: String,
    /// The path of each request.
    pub(super) requests: Arc<Mutex<Vec<String>>>,
}

impl Windmill {
    /// As a real one, it gives a marker for arguments or a result of 90 kB, unless it is asked for those alone.
    pub(super) fn with(jobs: &Jobs) -> Self {
        let mut routes = HashMap::new();
        for job in &jobs.0 {
            let (id, mut cut) = (job["id"].as_str().unwrap(), job.clone());
            for (field, route, marker) in [
                ("args", "get_args", json!({"reason": "WINDMILL_TOO_BIG"})),
                ("result", "completed/get_result", json!("WINDMILL_TOO_BIG")),
            ] {
                routes.insert(format!("/api/w/acme/jobs_u/{route}/{id}"), job[field].to_string());
                if job[field].to_string().len() >= 90_000 {
                    cut[field] = marker;
                }
            }
            routes.insert(format!("/api/w/acme/jobs_u/get/{id}"), cut.to_string());
        }
        Self::answering(move |path| routes.get(path).map_or(("404 Not Found".to_owned(), String::new()), ok))
    }

    /// `answer` gives the rest of the status line, with any headers, and the body.
    pub(super) fn answering(answer: impl Fn(&str) -> (String, String) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { base: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
                requests.lock().unwrap().push(path.to_owned());
                let is_known = head.contains(&format!("authorization: Bearer {TOKEN}"));
                let (status, body) =
                    if is_known { answer(path) } else { ("401 Unauthorized".to_owned(), String::new()) };
                let _ = write!(
                    stream,
                    "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                    body.len()
                );
            }
        });
        server
    }

    /// The page of the run `job`.
    pub(super) fn page(&self, job: &Value) -> String {
        format!("{}/run/{}?workspace=acme", self.base, job["id"].as_str().unwrap())
    }
}

pub(super) fn ok(body: impl ToString) -> (String, String) {
    ("200 OK".to_owned(), body.to_string())
}
