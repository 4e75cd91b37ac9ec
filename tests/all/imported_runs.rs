//! `runs import`: the job of a Windmill server, as a stored run.

mod windmill;

use serde_json::{Value, json};

use self::windmill::{Jobs, NO_JOB, TOKEN, Windmill, error, not_reached, ok, status, turns};
use crate::resume_failed::{Shop, call, each, modes, with};
use crate::support::{Output, Server, lies_in_clear};

impl Shop {
    fn import(&self, jobs: &Jobs, flags: &[&str]) -> Output {
        self.write("jobs.json", &json!(jobs.0).to_string());
        self.command(&[&["runs", "import", "jobs.json", "--json"], flags].concat())
    }

    fn import_from(&self, args: &[&str], token: &str) -> Output {
        Output::of(Output::command(&self.root).args(["runs", "import"]).args(args).env("WM_TOKEN", token), b"")
    }

    fn step(&self, id: &str, flags: &[&str]) -> Output {
        self.command(&[&["step", "f/a/x", id, "--from", "last"], flags].concat())
    }

    /// With the grant that `send` needs, since an imported run has none.
    fn go_on(&self, flags: &[&str]) -> Output {
        self.resume(&[&["--allow-private", &self.server.authority], flags].concat())
    }
}

fn outcomes(record: &Value) -> Vec<String> {
    let line = |step: &Value| format!("{} {}", step["address"], step["status"]).replace('"', "");
    record["steps"].as_array().unwrap().iter().map(line).collect()
}

/// `a` succeeded with `result`, `b` failed, and `c` was not reached.
fn three_steps(result: impl Into<Value>) -> (Shop, Jobs) {
    let b = call("b", "fragile", "'bad ' + results.a");
    let shop = Shop::new(&json!([call("a", "send", "flow_input.name"), b, call("c", "send", "'last'")]));
    let mut jobs = Jobs::default();
    let (a, b) = (jobs.script("ann", result), jobs.script("bad", error("b", "broken")));
    jobs.flow("flow", json!({"name": "ann"}), &[status("a", &a), status("b", &b), not_reached("c")]);
    (shop, jobs)
}

#[test]
fn a_failed_job_is_shown_tried_saved_and_gone_on_from() {
    let (shop, mut jobs) = three_steps("remote");
    let record = shop.import(&jobs, &[]).json(0);
    assert_eq!((outcomes(&record), &record["warnings"]), (vec!["a ok".into(), "b failed".into()], &json!([])));
    assert_eq!((&record["error"]["step_id"], &record["steps"][0]["logs"]), (&json!("b"), &json!("a line\n")));
    assert_eq!(shop.command(&["runs", "show", "last", "--json"]).json(0), record);
    let listed = &shop.command(&["runs", "list", "--json"]).json(0)[0];
    assert_eq!([&listed["imported_from"], &listed["started_at"]], [&jobs.root()["id"], &json!("2026-03-01T10:00:00Z")]);
    shop.command(&["runs", "show", "last", "--html", "run.html"]).complains(0, "");
    shop.command(&["runs", "replay", "last"]).complains(2, "no recording of its calls");
    shop.command(&["runs", "resume", "last"]).complains(1, "--from-failed starts a new one");

    shop.step("b", &[]).complains(1, "broken");
    shop.command(&["runs", "save", "last", "b.test.yaml", "--step", "b"]).complains(0, "the case fails until");
    shop.command(&["runs", "save", "last", "all.test.yaml"]).complains(0, "the case fails until");
    shop.mend();
    assert_eq!(shop.step("b", &[]).json(0), "mended bad remote");
    shop.command(&["test", "b.test.yaml"]).complains(0, "");
    assert_eq!(modes(&shop.go_on(&["--json"]).json(0)), ["a taken_over", "b real", "c real"]);
    assert_eq!(shop.sent(), ["last"]);
}

#[test]
fn jobs_are_found_in_lists_objects_lines_folders_and_standard_input() {
    let (shop, jobs) = three_steps(json!({"n": [1]}));
    let [a, b, root] = &jobs.0[..] else { panic!() };
    std::fs::create_dir(shop.root.path().join("saved")).unwrap();
    jobs.0
        .iter()
        .enumerate()
        .for_each(|(number, job)| shop.write(&format!("saved/{number}.json"), &format!("{job:#}")));
    let import = |source, stdin: String| {
        Output::of(Output::command(&shop.root).args(["runs", "import", source, "--json"]), stdin.as_bytes())
    };
    let forms = [
        ("saved", String::new()),
        ("-", format!("\u{feff}{root}\r\n{a}\r\n{b}\r\n")),
        ("-", json!({"job": root, "children": {"a": a, "b": b}}).to_string()),
        ("-", with(root.clone(), "children", json!([a, b])).to_string()),
    ];
    for (source, stdin) in forms {
        let imported = import(source, stdin);
        assert_eq!((&imported.json(0)["warnings"], imported.stdout.lines().count()), (&json!([]), 1));
        assert_eq!(imported.json(0)["steps"][0]["result"], json!({"n": [1]}));
    }

    let other = with(root.clone(), "id", "other".into());
    let running = with(root.clone(), "success", Value::Null);
    for (stdin, words) in [
        ("{".to_owned(), "standard input is not JSON"),
        ("[1]".to_owned(), "holds no Windmill job"),
        (with(a.clone(), "parent_job", "p".into()).to_string(), "import its flow, the job p"),
        (json!([root, other]).to_string(), "name one with --job"),
        (running.to_string(), "has not ended"),
        (with(root.clone(), "args", json!({"reason": "WINDMILL_TOO_BIG"})).to_string(), "too big to be saved"),
        (with(root.clone(), "script_path", "f/a/y".into()).to_string(), "has no `raw_flow`"),
        (root.to_string().replace("Failure", "Exploded"), "unknown variant `Exploded`"),
        (format!("{}{root}{}", "[".repeat(70), "]".repeat(70)), "at most 64 levels"),
    ] {
        import("-", stdin).complains(2, words);
    }
}

#[test]
fn a_result_that_is_missing_is_never_taken_for_null() {
    type Loss = fn(&mut Jobs);
    let losses: [(Loss, &str); 5] = [
        (|jobs| drop(jobs.0.drain(..2)), "was not among those imported"),
        (|jobs| jobs.0[0]["result"] = "WINDMILL_TOO_BIG".into(), "too big"),
        (|jobs| drop(jobs.0[0].as_object_mut().unwrap().remove("result")), "without a result"),
        (|jobs| jobs.0[0]["deleted"] = true.into(), "has deleted"),
        (
            |jobs| jobs.0[2]["flow_status"]["cleanup_module"] = json!({"flow_jobs_to_clean": [jobs.0[0]["id"]]}),
            "has deleted",
        ),
    ];
    for (lose, why) in losses {
        let (shop, mut jobs) = three_steps(Value::Null);
        lose(&mut jobs);
        let record = shop.import(&jobs, &[]).json(0);
        assert!(record["steps"][0]["result"].as_str().unwrap().contains(why), "{record}");
        assert!(record["warnings"][0]["message"].as_str().unwrap().contains("lacks what these steps gave: a ("));
        assert_eq!(record["steps"][1]["error"]["message"], "broken");
        shop.mend();
        shop.step("b", &[]).complains(2, "the result of `a` (--result a=JSON)");
        assert_eq!(shop.step("b", &["--result", "a=5"]).json(0), "mended bad 5");
        shop.command(&["runs", "save", "last", "--step", "b"]).complains(2, "needs the result of `a`");
        shop.go_on(&[]).complains(2, why);
        assert_eq!(shop.go_on(&["--rerun", "a"]).json(0), "last");
    }
    let (shop, jobs) = three_steps(Value::Null);
    shop.import(&jobs, &[]).json(0);
    shop.mend();
    assert_eq!(shop.step("b", &[]).json(0), "mended bad null");
}

#[test]
fn an_iteration_has_its_item_whether_or_not_it_had_a_flow_around_it() {
    for is_collapsed in [false, true] {
        let inner = call("b", "fragile", "flow_input.iter.value");
        let shop = Shop::new(&json!([call("a", "send", "1"), each("results.a", &[inner])]));
        let mut jobs = Jobs::default();
        let a = jobs.script(1, json!(["x", "bad", "z"]));
        let iterations = [("x", json!("remote")), ("bad", error("b", "broken"))].into_iter().enumerate();
        let iteration = |(index, (item, result))| {
            let (b, args) = (jobs.script(item, result), json!({"iter": {"index": index, "value": item}}));
            if is_collapsed { b } else { jobs.flow("flownode", args, &[status("b", &b)]) }
        };
        let iterations: Vec<_> = iterations.map(iteration).collect();
        jobs.flow("flow", json!({}), &[status("a", &a), turns("each", &iterations)]);

        let record = shop.import(&jobs, &[]).json(0);
        assert_eq!(outcomes(&record), ["a ok", "each failed", "each[0]/b ok", "each[1]/b failed"]);
        shop.command(&["runs", "save", "last", "b.test.yaml", "--step", "b"]).complains(0, "the case fails until");
        shop.command(&["runs", "save", "last", "all.test.yaml"]).complains(0, "the case fails until");
        shop.mend();
        shop.command(&["test"]).complains(0, "");
        assert_eq!(shop.step("b", &[]).json(0), "mended bad");
        assert_eq!(shop.step("each[0]/b", &[]).json(0), "mended x");
        assert_eq!(shop.go_on(&[]).json(0), json!(["remote", "mended bad", "mended z"]));

        jobs.remove(&iterations[0]);
        shop.import(&jobs, &[]).json(0);
        shop.go_on(&[]).complains(2, "lacks what these steps gave, and they may have had their effects: each[0]");
    }
}

#[test]
fn branches_nested_flows_retries_and_the_failure_module_get_their_addresses() {
    let branches = json!([{"expr": "false", "modules": [call("no", "send", "0")]}]);
    let default = [call("yes", "send", "1")];
    let one = json!({"id": "one", "value": {"type": "branchone", "branches": branches, "default": default}});
    let branches = json!([{"modules": [call("p", "send", "2")]}, {"modules": [call("q", "send", "3")]}]);
    let all = json!({"id": "all", "value": {"type": "branchall", "branches": branches}});
    let inputs = json!({"n": {"type": "javascript", "expr": "[results.yes, results.all, results.each, results.skip]"}});
    let sub = json!({"id": "sub", "value": {"type": "flow", "path": "f/a/inner", "input_transforms": inputs}});
    let skip = with(call("skip", "send", "4"), "skip_if", json!({"expr": "true"}));
    let modules = json!([one, all, each("[]", &[call("never", "send", "0")]), skip, sub]);
    let shop = Shop::new(&json!({"modules": modules, "failure_module": call("failure", "fragile", "error.message")}));
    let retried = with(call("r", "send", "5"), "retry", json!({"constant": {"attempts": 1}}));
    let inner = json!([retried, call("b", "fragile", "`bad ${JSON.stringify(flow_input.n)} ${results.r}`")]);
    shop.write("f/a/inner.flow.json", &json!({"value": {"modules": inner}}).to_string());

    let mut jobs = Jobs::default();
    let [yes, p, q] = [("yes", 1), ("p", 2), ("q", 3)].map(|(id, x)| {
        let job = jobs.script(x, id);
        jobs.flow("flownode", json!({}), &[status(id, &job)])
    });
    let skipped = jobs.script(Value::Null, json!([]));
    jobs.edit(&skipped)["job_kind"] = "identity".into();
    let (first, r, b) =
        (jobs.script(5, error("r", "flaky")), jobs.script(5, "r"), jobs.script("bad", error("b", "broken")));
    let r = with(status("r", &r), "failed_retries", json!([first["id"]]));
    let sub = jobs.flow("flow", json!({"n": ["yes", ["p", "q"], [], []]}), &[r, status("b", &b)]);
    jobs.edit(&sub)["script_path"] = "f/a/inner".into();
    let handler = jobs.script("broken", "told");
    let modules = [
        with(status("one", &yes), "branch_chosen", json!({"type": "default"})),
        turns("all", &[p, q]),
        json!({"type": "Success", "id": "each", "job": NO_JOB, "flow_jobs": []}),
        with(status("skip", &skipped), "skipped", true.into()),
        status("sub", &sub),
    ];
    jobs.flow("flow", json!({}), &modules);
    jobs.root()["flow_status"]["failure_module"] = with(status("failure", &handler), "parent_module", "sub".into());
    jobs.root()["result"] = "told".into();

    let record = shop.import(&jobs, &[]).json(0);
    let expected = "one ok,one/yes ok,all ok,all[0]/p ok,all[1]/q ok,each ok,skip skipped,\
                    sub failed,sub/r ok,sub/b failed,failure ok";
    assert_eq!(outcomes(&record).join(","), expected);
    assert_eq!([&record["steps"][0]["branch"], &record["steps"][8]["attempts"]], [1, 2]);
    assert_eq!([&record["error"]["message"], &record["result"]], ["broken", "told"]);
    assert_eq!(shop.command(&["runs", "show", "last", "--step", "r"]).json(0)[0]["error"]["message"], "flaky");
    shop.mend();
    let mended = r#"mended bad ["yes",["p","q"],[],[]] r"#;
    assert_eq!(shop.step("sub/b", &[]).json(0), mended);
    assert_eq!(shop.step("failure", &[]).json(0), "mended broken");
    assert_eq!((shop.go_on(&[]).json(0), shop.sent().len()), (json!(mended), 0));
}

#[test]
fn a_nested_flow_whose_steps_are_missing_is_taken_over_as_a_whole() {
    let sub = json!({"id": "sub", "value": {"type": "flow", "path": "f/a/inner"}});
    let shop = Shop::new(&json!([sub, call("b", "fragile", "'bad ' + results.sub")]));
    shop.write("f/a/inner.flow.json", &json!({"value": {"modules": [call("a", "send", "1")]}}).to_string());
    let mut jobs = Jobs::default();
    let (a, b) = (jobs.script(1, "remote"), jobs.script("bad", error("b", "broken")));
    let sub = jobs.flow("flow", json!({}), &[status("a", &a)]);
    jobs.flow("flow", json!({}), &[status("sub", &sub), status("b", &b)]);
    jobs.remove(&a);
    assert_eq!(shop.import(&jobs, &[]).json(0)["warnings"], json!([]));
    shop.mend();
    assert_eq!((shop.go_on(&[]).json(0), shop.sent().len()), (json!("mended bad remote"), 0));
    shop.command(&["runs", "replay", "last"]).complains(0, "the same as the recording");
}

#[test]
fn a_loop_or_branch_whose_steps_are_missing_is_taken_over_as_a_whole_unless_one_of_them_is_needed() {
    let branches = json!([{"expr": "true", "modules": [call("r", "send", "3")]}]);
    let one = json!({"id": "one", "value": {"type": "branchone", "branches": branches, "default": []}});
    let looped = each("[1]", &[call("p", "send", "1"), call("q", "send", "2")]);
    let flow = |expression| json!([looped, one, call("b", "fragile", expression)]);
    let (shop, mut jobs) = (Shop::new(&flow("`bad ${results.each} ${results.one}`")), Jobs::default());
    let [p, q, r] = ["p", "q", "r"].map(|id| jobs.script(0, id));
    let iteration = jobs.flow("flownode", json!({}), &[status("p", &p), status("q", &q)]);
    let branch = jobs.flow("flownode", json!({}), &[status("r", &r)]);
    let b = jobs.script("bad", error("b", "broken"));
    let chosen = with(status("one", &branch), "branch_chosen", json!({"type": "branch", "branch": 0}));
    jobs.flow("flow", json!({}), &[turns("each", &[iteration]), chosen, status("b", &b)]);
    jobs.0.drain(..3);
    let id = shop.import(&jobs, &[]).json(0)["run_id"].as_str().unwrap().to_owned();
    shop.mend();
    shop.command(&["runs", "save", "last"]).complains(0, "does not reproduce the run's failure");
    shop.go_on(&["--rerun", "p"]).complains(2, "and not that of `p` in it");
    let resumed = shop.go_on(&[]);
    resumed.complains(0, "step each: the import lacks steps in it");
    assert_eq!((resumed.json(0), shop.sent().len()), (json!("mended bad q r"), 0));
    shop.set_flow(&flow("results.r"));
    shop.command(&["runs", "resume", &id, "--from-failed"]).complains(2, "and not that of `r` in it");
}

#[test]
fn a_job_needs_none_of_the_fields_that_openapi_leaves_optional() {
    let choice = |id, modules| {
        let branches = json!([{"expr": "false", "modules": [call("no", "send", "0")]}]);
        json!({"id": id, "value": {"type": "branchone", "branches": branches, "default": modules}})
    };
    let branches = json!([{"modules": [call("p", "send", "2")]}, {"modules": [call("q", "send", "3")]}]);
    let all = json!({"id": "all", "value": {"type": "branchall", "branches": branches}});
    let skip = with(call("skip", "send", "4"), "skip_if", json!({"expr": "true"}));
    let b = call("b", "fragile", "`bad ${results.one} ${results.q} ${previous_result}`");
    let shop =
        Shop::new(&json!([choice("one", json!([call("yes", "send", "1")])), all, choice("none", json!([])), skip, b]));

    let mut jobs = Jobs::default();
    let [yes, p, q] = ["yes", "p", "q"].map(|result| {
        let job = jobs.script(0, result);
        let body = jobs.flow("flownode", json!({}), &[json!({"type": "Success", "job": job["id"]})]);
        jobs.edit(&body).as_object_mut().unwrap().remove("result");
        body["id"].clone()
    });
    let b = jobs.script(0, json!({"error": "in words"}));
    let modules = [
        json!({"type": "Success", "job": yes, "branch_chosen": {"type": "default"}}),
        json!({"type": "Success", "flow_jobs": [p, q]}),
        json!({"type": "Success", "branch_chosen": {"type": "default"}}),
        json!({"type": "Success", "skipped": true}),
        json!({"type": "Failure", "job": b["id"]}),
    ];
    jobs.flow("flow", json!({}), &modules);
    for job in &mut jobs.0 {
        job.as_object_mut().unwrap().remove("args");
    }
    let imported = shop.import(&jobs, &[]).json(0);
    let expected = "one ok,one/yes ok,all ok,all[0]/p ok,all[1]/q ok,none ok,skip skipped,b failed";
    assert_eq!(outcomes(&imported).join(","), expected);
    assert!(imported["error"]["message"].as_str().unwrap().contains("in words"));
    let [warning] = &imported["warnings"].as_array().unwrap()[..] else { panic!("{imported}") };
    assert!(warning["message"].as_str().unwrap().contains("has no `args`"));
    shop.mend();
    shop.command(&["runs", "save", "last", "--step", "b"]).complains(0, "does not reproduce the run's failure");
    assert_eq!([shop.step("b", &[]).json(0), shop.go_on(&[]).json(0)], ["mended bad yes q p,q"; 2]);
    assert_eq!(shop.sent().len(), 0);
}

#[test]
fn an_answer_is_known_only_where_the_next_steps_arguments_show_it() {
    for (expression, is_known) in [("resume.word", true), ("'' + resume.word", false), ("'bad'", true)] {
        let asker = with(call("a", "send", "1"), "suspend", json!({"required_events": 1}));
        let shop = Shop::new(&json!([asker, call("b", "fragile", expression)]));
        let mut jobs = Jobs::default();
        let (a, b) = (jobs.script(1, 1), jobs.script("bad", error("b", "broken")));
        let approved = with(status("a", &a), "approvers", json!([{"resume_id": 0, "approver": "ann"}]));
        jobs.flow("flow", json!({}), &[approved, status("b", &b)]);
        assert_eq!(shop.import(&jobs, &[]).json(0)["warnings"].to_string().contains("approvers of a"), !is_known);
        shop.mend();
        if is_known {
            assert_eq!([shop.step("b", &[]).json(0), shop.go_on(&[]).json(0)], ["mended bad", "mended bad"]);
        } else {
            shop.step("b", &[]).complains(2, "--resume JSON");
            shop.command(&["runs", "save", "last", "--step", "b"]).complains(2, "needs the answer");
            shop.go_on(&[]).complains(3, "a needs an approval");
        }
        assert_eq!(shop.sent().len(), 0);
    }
}

#[test]
fn a_preprocessor_runs_again_only_if_it_failed() {
    let source = "export const preprocessor = (event) => ({name: `bad ${event}`});";
    let preprocessor = json!({"value": {"type": "rawscript", "language": "bun", "content": source}});
    let modules = [call("b", "fragile", "flow_input.name")];
    let shop = Shop::new(&json!({"modules": modules, "preprocessor_module": preprocessor}));
    shop.mend();
    let mut jobs = Jobs::default();
    let (first, b) = (jobs.script(0, json!({"name": "bad"})), jobs.script("bad", error("b", "broken")));
    jobs.edit(&first)["args"] = json!({"reason": "PREPROCESSOR_ARGS_ARE_DISCARDED"});
    jobs.flow("flow", json!({"name": "bad"}), &[status("b", &b)]);
    jobs.root()["flow_status"]["preprocessor_module"] = status("preprocessor", &first);
    assert_eq!(outcomes(&shop.import(&jobs, &[]).json(0)), ["preprocessor ok", "b failed"]);
    shop.step("preprocessor", &[]).complains(2, "did not show the input");
    assert_eq!(shop.go_on(&[]).json(0), "mended bad");

    let first = jobs.edit(&first);
    (first["success"], first["result"]) = (false.into(), error("preprocessor", "broken"));
    let failed = status("preprocessor", first);
    jobs.root()["flow_status"] = json!({"step": -1, "modules": [not_reached("b")], "preprocessor_module": failed});
    jobs.root()["args"] = json!({"event": "raw"});
    jobs.remove(&b);
    shop.import(&jobs, &[]).json(0);
    assert_eq!(shop.step("preprocessor", &[]).json(0), json!({"name": "bad raw"}));
    assert_eq!(shop.go_on(&[]).json(0), "mended bad raw");
}

#[test]
fn the_jobs_own_flow_tells_what_has_changed_and_none_of_its_code_runs() {
    let inline =
        |content: &str| json!({"id": "a", "value": {"type": "rawscript", "language": "bun", "content": content}});
    let b = call("b", "fragile", "'bad ' + results.a");
    let (shop, mut jobs) = three_steps("remote");
    shop.set_flow(&json!([inline("export const main = () => 2"), b]));
    jobs.root()["raw_flow"] = json!({"modules": [inline("export const main = () => 1"), b]});
    jobs.root()["script_path"] = "f/a/elsewhere".into();
    assert!(shop.import(&jobs, &[]).json(0)["warnings"].to_string().contains("has no flow f/a/elsewhere"));
    shop.go_on(&[]).complains(2, "has no flow f/a/elsewhere");
    shop.import(&jobs, &["--flow", "f/a/x"]).json(0);
    shop.mend();
    shop.go_on(&[]).complains(0, "step a: its code has changed");
}

#[test]
fn references_stay_text_and_known_secrets_are_sealed() {
    let (shop, mut jobs) = three_steps(json!(["$var:f/a/other", "hunter2-value", 7300000000000000123_u64]));
    shop.set_flow(&json!([
        call("a", "send", "'ann'"),
        call("b", "fragile", "[flow_input.key, results.a[0], results.a[1]]")
    ]));
    shop.write("f/a/token.variable.yaml", "{value: hunter2-value, is_secret: true}");
    shop.write("f/a/fragile.js", "export const main = (x) => x.map((text) => text.length);");
    shop.write("f/a/other.variable.yaml", "{value: other}");
    jobs.root()["args"]["key"] = "$var:f/a/token".into();
    let record = shop.import(&jobs, &[]).json(0);
    assert_eq!(record["steps"][0]["result"], json!(["$var:f/a/other", "***", 7300000000000000123_u64]));
    assert!(record["warnings"].to_string().contains("--trust-args"));
    assert_eq!(shop.step("b", &["--allow-var", "f/other/*"]).json(0), json!([14, 14, 3]));
    assert_eq!([shop.step("b", &[]).json(0), shop.go_on(&[]).json(0)], [json!([14, 14, 13]), json!([14, 14, 13])]);
    shop.import(&jobs, &["--trust-args"]).json(0);
    assert_eq!([shop.step("b", &[]).json(0), shop.go_on(&[]).json(0)], [json!([13, 14, 13]), json!([13, 14, 13])]);
    assert!(!lies_in_clear(&shop.root.path().join(".state"), "hunter2-value"));
}

#[test]
fn a_step_that_stopped_the_flow_with_an_error_has_finished_and_a_status_needs_no_ids() {
    let (shop, mut jobs) = three_steps("remote");
    let a = jobs.0[0]["id"].clone();
    jobs.root()["flow_status"]["modules"] = json!([{"type": "Failure", "job": a}, {"type": "WaitingForPriorSteps"}]);
    jobs.root()["result"] = json!({"error": {"name": "EarlyStopError", "message": "stop"}});
    let record = shop.import(&jobs, &[]).json(0);
    assert_eq!((outcomes(&record), &record["error"]["name"]), (vec!["a ok".into()], &json!("EarlyStopError")));
    shop.mend();
    assert_eq!((shop.go_on(&[]).json(0), shop.sent()), (json!("last"), vec!["last".into()]));
}

#[test]
fn the_user_state_of_a_job_reaches_the_run_that_goes_on_from_it() {
    let (shop, mut jobs) = three_steps(1);
    jobs.root()["flow_status"]["user_states"] = json!({"cursor": [7]});
    shop.import(&jobs, &[]).json(0);
    shop.write(
        "f/a/fragile.js",
        "import * as w from 'windmill-client'; export const main = () => w.getFlowUserState('cursor');",
    );
    assert_eq!(shop.go_on(&["--json"]).json(0)["steps"][1]["result"], json!([7]));
}

#[test]
fn jobs_that_name_each_other_or_are_too_many_or_too_deep_end_the_walk() {
    let (shop, mut jobs) = three_steps(1);
    let root = jobs.root().clone();
    jobs.0[0]["flow_status"] = root["flow_status"].clone();
    assert_eq!(outcomes(&shop.import(&jobs, &[]).json(0)).len(), 4);
    for _ in 0..30 {
        let inner = jobs.root().clone();
        jobs.flow("flow", json!({}), &[status("sub", &inner)]);
    }
    shop.import(&jobs, &[]).complains(2, "may nest 24 deep");
    jobs.0 = vec![root];
    jobs.root()["flow_status"]["modules"][0]["flow_jobs"] = vec!["x"; 200_000].into();
    shop.import(&jobs, &[]).complains(2, "too many steps");
}

#[test]
fn the_server_is_asked_for_every_step_and_for_what_was_too_big() {
    let (shop, mut jobs) = three_steps("r".repeat(100_000));
    jobs.root()["args"]["padding"] = "p".repeat(100_000).into();
    jobs.0[1]["logs"] = format!("called with {TOKEN}").into();
    let (server, root) = (Windmill::with(&jobs), jobs.root().clone());
    let imported = shop.import_from(&[&server.page(&root)], TOKEN);
    imported.complains(0, "imported from the Windmill job");
    assert_eq!(server.requests.lock().unwrap().len(), 5);
    shop.set_flow(&json!([
        call("a", "send", "1"),
        call("b", "fragile", "results.a.length + flow_input.padding.length")
    ]));
    assert_eq!(shop.command(&["step", "f/a/x", "b", "--from", imported.stdout.trim()]).json(0), 200_000);

    shop.write("token", &format!("{TOKEN}\r\n"));
    let id = root["id"].as_str().unwrap();
    let flags = [id, "--url", &server.base, "--remote-workspace", "acme", "--token-file", "token", "--json"];
    assert_eq!(shop.import_from(&flags, "wrong").json(0)["steps"][1]["logs"], "called with ***");
    assert!(!lies_in_clear(&shop.root.path().join(".state"), TOKEN));
    assert!(!shop.import_from(&["--help"], TOKEN).stdout.contains(TOKEN));
}

#[test]
fn the_token_goes_to_the_named_server_alone_and_its_faults_are_named() {
    let (shop, mut jobs) = three_steps(1);
    let (root, elsewhere) = (jobs.root().clone(), Server::start());
    let (server, location) = (Windmill::with(&jobs), format!("302 Found\r\nlocation: {}/", elsewhere.base));
    shop.import_from(&[&server.page(&root)], "wrong").complains(2, "401 Unauthorized; check the token");
    shop.import_from(&[&server.page(&json!({"id": "1f"}))], TOKEN).complains(2, "has no job 1f");
    shop.import_from(&[&server.page(&root), "--url", &elsewhere.base], TOKEN).complains(2, "on another server");
    shop.command(&["runs", "import", &server.page(&root)]).complains(2, "set WM_TOKEN");
    shop.import_from(&[&server.page(&root), "--workspace", "acme"], TOKEN).complains(2, "--remote-workspace");

    let mut hostile = root.clone();
    hostile["flow_status"]["modules"] = json!([{"type": "Success", "id": "a", "job": "../../users/whoami"}]);
    let mut wide = root.clone();
    wide["flow_status"]["modules"][0]["flow_jobs"] = (0..20_001).map(|number| number.to_string()).collect();
    for (answer, words) in [
        ((location, String::new()), "redirect"),
        (ok("<html>"), "did not answer with JSON"),
        (ok(&jobs.0[0]), "gave another"),
        (ok(hostile), "only letters"),
        (ok(wide), "at most 20000 jobs"),
        (("502 Bad Gateway".to_owned(), TOKEN.to_owned()), "502"),
    ] {
        let server = Windmill::answering(move |_| answer.clone());
        let refused = shop.import_from(&[&format!("{}&token={TOKEN}", server.page(&root))], TOKEN);
        refused.complains(2, words);
        assert!(!refused.stderr.contains(TOKEN) && server.requests.lock().unwrap().len() == 1);
    }
    assert_eq!((elsewhere.connections(), shop.command(&["runs", "list", "--json"]).json(0)), (0, json!([])));
}
