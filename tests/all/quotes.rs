//! The enquiry-to-quote example.

use crate::support::{Output, Server, folder, repository, stepbox};

fn enquire(root: &str, crm: &Server, flags: &[&str]) -> Output {
    let url = format!("f/sales/crm_url={}/deals", crm.base);
    let run = ["run", "f/sales/enquiry_to_quote", "--workspace", root, "--test", "--skip-waits", "--json"];
    stepbox(folder(&[]), &[&run[..], &["--var", &url, "--answer", r#"review={"approved":true}"#], flags].concat())
}

#[test]
fn a_loopback_crm_is_refused_with_the_fix_and_then_gets_the_approved_total() {
    let (root, crm) = (repository("guest-examples/quotes"), Server::start());
    let refused = enquire(root.to_str().unwrap(), &crm, &[]).json(1);
    assert!(refused["error"]["message"].as_str().unwrap().contains(&format!("--allow-private {}", crm.authority)));
    assert_eq!(crm.connections(), 0);
    let record = enquire(root.to_str().unwrap(), &crm, &["--allow-private", &crm.authority]).json(0);
    assert_eq!(record["result"]["total"], 3072);
    assert!(crm.requests()[0]["body"].as_str().unwrap().contains(r#""total":3072"#));
}

#[test]
fn a_wrong_path_to_the_answer_is_named() {
    let (copy, crm) = (folder(&[]), Server::start());
    let original = repository("guest-examples/quotes/f");
    assert!(std::process::Command::new("cp").arg("-R").arg(original).arg(copy.path()).status().unwrap().success());
    let file = copy.path().join("f/sales/enquiry_to_quote.flow/flow.yaml");
    let wrong = std::fs::read_to_string(&file).unwrap().replace("resume?.approved", "results.review.approved");
    std::fs::write(file, wrong).unwrap();
    let record = enquire(copy.path().to_str().unwrap(), &crm, &["--allow-private", &crm.authority]).json(0);
    assert_eq!(record["result"]["total"], 3264);
    assert_eq!(record["warnings"][0]["expression"], "results.review.approved");
}
