//! What backs the Windmill client's S3 calls, and boto3 against a real server.

use serde_json::{Value, json};
use stepbox::{ErrorKind, Fix, ObjectStorage, RunOptions, Workspace};

use crate::alone::command;
use crate::support::{Output, PASSWORD, S3Server, failure, folder, python, result, run_script};

const ROUND_TRIP: &str = r#"
import wmill

def main(key: str = "reports/März 1%.bin"):
    wmill.write_s3_file(wmill.S3Object(s3=key), bytes(range(256)), None, "application/x-test")
    wmill.write_s3_file(wmill.S3Object(s3="gone"), b"x")
    wmill.delete_s3_object(wmill.S3Object(s3="gone"))
    try:
        wmill.load_s3_file(wmill.S3Object(s3="gone"))
    except Exception as error:
        return [sum(wmill.load_s3_file(wmill.S3Object(s3=key))), "no S3 object gone" in str(error)]
"#;

fn write(key: &str, size: usize) -> String {
    format!("import wmill\nwmill.write_s3_file(wmill.S3Object(s3={key:?}), b'x' * {size})")
}

fn read(key: &str) -> String {
    format!("import wmill\nreturn wmill.load_s3_file(wmill.S3Object(s3={key:?})).decode()")
}

#[test]
fn a_workspaces_own_steps_get_its_folder_unless_another_is_named() {
    let root = folder(&[("stepbox.toml", ""), ("f/a/trip.py", ROUND_TRIP)]);
    for (flag, place) in [("", ".stepbox/s3"), ("--s3 objects/new", "objects/new")] {
        assert_eq!(command(&root, &format!("run f/a/trip {flag}")).json(0), json!([32640, true]));
        let stored = std::fs::read(root.path().join(place).join("reports/März 1%.bin")).unwrap();
        assert_eq!(stored, Vec::from_iter(0..=255));
    }
    command(&root, "run f/a/trip --s3 gs://bucket").complains(2, "--s3: ");
}

#[tokio::test]
async fn code_from_outside_gets_no_storage_unasked() {
    let root = folder(&[(".stepbox/s3/kept", "private")]);
    let options = Workspace::open(&root).unwrap().run_options(None).unwrap();
    let record = python(&read("kept"), &options).await;
    assert_eq!(failure(&record, ErrorKind::Denied, "--s3").fix.as_deref(), Some(&Fix::SupplyS3));
}

#[cfg(unix)]
#[tokio::test]
async fn no_key_or_link_leads_out_of_the_folder() {
    let root =
        folder(&[("outside", "private"), ("s3/inside", "public"), ("f/a/trip.py", ROUND_TRIP), (".stepbox/x", "")]);
    std::os::unix::fs::symlink("..", root.path().join("s3/up")).unwrap();
    let mut options = RunOptions::default();
    options.grants.s3 = Some(ObjectStorage::Folder(root.path().join("s3")));
    assert_eq!(result(&python(&read("/inside"), &options).await), "public");
    for key in ["../outside", "a/../../outside", "up/outside", "a//b", "a\nb"] {
        for code in [read(key), write(key, 1)] {
            assert_eq!(
                python(&code, &options).await.error.map(|error| error.kind),
                Some(ErrorKind::Exception),
                "{key}"
            );
        }
    }
    assert_eq!(std::fs::read_to_string(root.path().join("outside")).unwrap(), "private");

    std::os::unix::fs::symlink("..", root.path().join(".stepbox/s3")).unwrap();
    failure(&run_script(&root, "f/a/trip", |_| {}).await, ErrorKind::Exception, "is a link");
}

#[tokio::test]
async fn objects_count_against_the_limits() {
    let root = folder(&[("large", &"x".repeat(20_000))]);
    let mut options = RunOptions::default();
    options.grants.s3 = Some(ObjectStorage::Folder(root.path().into()));
    (options.limits.max_body, options.limits.max_writes) = (10_000, 100_000);
    for code in [read("large"), write("new", 10_001)] {
        failure(&python(&code, &options).await, ErrorKind::Denied, "--max-body");
    }
    let many = "import wmill\nfor n in range(100): wmill.write_s3_file(wmill.S3Object(s3=f'{n}'), b'')";
    failure(&python(many, &options).await, ErrorKind::Denied, "--max-writes");
    assert_eq!(std::fs::read_dir(&root).unwrap().count(), 1 + 100_000 / 4096);
}

#[test]
fn a_replay_and_a_saved_case_touch_no_storage() {
    let root = folder(&[("stepbox.toml", ""), ("f/a/trip.py", ROUND_TRIP)]);
    command(&root, "run f/a/trip --record --s3 objects").json(0);
    std::fs::remove_dir_all(root.path().join("objects")).unwrap();
    assert_eq!(command(&root, "runs replay last --json").json(0)["result"], json!([32640, true]));
    command(&root, "runs save last trip.test.yaml").complains(0, "the case passes");
    assert!(std::fs::read_to_string(root.path().join("trip.test.yaml")).unwrap().contains("32640"));
    assert!(!root.path().join("objects").exists() && !root.path().join(".stepbox/s3").exists());
}

#[test]
fn a_case_that_lists_its_calls_must_list_those_of_s3() {
    let all = "{name: 'write s3:///reports/*'}, {name: 'write s3:///gone'}, {name: 'delete s3:///gone'}, \
               {name: 'read s3:///gone'}, {name: 'read *'}";
    for (calls, code) in [("", 1), (all, 0)] {
        let case = format!("{{script: f/a/trip, expect: {{calls: [{calls}]}}}}");
        let root = folder(&[("stepbox.toml", ""), ("f/a/trip.py", ROUND_TRIP), ("trip.test.yaml", &case)]);
        command(&root, "test trip.test.yaml --json").json(code);
    }
}

const WITH_BOTO3: &str = r#"
import gzip, io

import boto3

def main(endpoint: str, secret: str):
    s3 = boto3.client(
        "s3", endpoint_url=endpoint, aws_access_key_id="stepbox", aws_secret_access_key=secret, region_name="us-east-1"
    )
    get = lambda key: s3.get_object(Bucket="stepbox", Key=key)
    theirs = get("in/here/reports/März 1%.bin")
    s3.put_object(Bucket="stepbox", Key="it's (1).txt", Body=b"put")
    squeezed = gzip.compress(b"squeezed")
    s3.put_object(Bucket="stepbox", Key="a.gz", Body=squeezed, ContentEncoding="gzip")
    s3.upload_fileobj(io.BytesIO(b"x" * (9 << 20)), "stepbox", "in-parts")
    s3.download_file("stepbox", "in-parts", "copy")
    return {
        "theirs": [theirs["ContentType"], sum(theirs["Body"].read())],
        "put": get("it's (1).txt")["Body"].read().decode(),
        "as_stored": get("a.gz")["Body"].read() == squeezed,
        "in_parts": len(open("copy", "rb").read()),
    }
"#;

#[test]
#[ignore = "needs SeaweedFS and boto3"]
fn the_client_and_boto3_meet_in_a_real_bucket() {
    let server = S3Server::start();
    let root = folder(&[("stepbox.toml", ""), ("f/a/trip.py", ROUND_TRIP), ("f/a/boto.py", WITH_BOTO3)]);
    let endpoint = format!("http://{}", server.authority);
    let trip = |secret: &str| {
        let mut stepbox = Output::command(&root);
        stepbox.envs([
            ("AWS_ENDPOINT_URL", &*endpoint),
            ("AWS_ACCESS_KEY_ID", "stepbox"),
            ("AWS_SECRET_ACCESS_KEY", secret),
        ]);
        Output::of(stepbox.args(["run", "f/a/trip", "--s3", "s3://stepbox/in/here/"]), b"")
    };
    assert_eq!(trip(PASSWORD).json(0), json!([32640, true]));
    trip("wrong").complains(1, "SignatureDoesNotMatch");

    let packages = std::env::var("STEPBOX_TEST_PACKAGES").unwrap();
    let flags = format!("--packages {packages}/python --allow-private {} --timeout 5m", server.authority);
    let found: Value =
        command(&root, &format!("run f/a/boto -a endpoint={endpoint} -a secret={PASSWORD} {flags}")).json(0);
    assert_eq!(
        found,
        json!({"theirs": ["application/x-test", 32640], "put": "put", "as_stored": true, "in_parts": 9 << 20})
    );
}
