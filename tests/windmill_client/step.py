"""The Python side of tests/all/windmill_client.rs. step.js has the functions that are tried in both languages."""

import io
import os
import time

import wmill
from wmill import S3Object, s3_types
from wmill.client import Windmill


def main(name, x=None):
    return globals()[name](x)


def start(name, x=None):
    return wmill.run_script_by_path_async("f/a/step", {"name": name, "x": x})


def echo(x):
    print("echo", x)
    return x


def fail(x):
    raise ValueError(x)


def hang(x):
    time.sleep(3600)


def progress(x):
    seen = [wmill.get_progress()]
    for index in range(3000):
        wmill.set_progress(index // 1000 * 25)
    for value in (10, 500):
        wmill.set_progress(value)
        seen.append(wmill.get_progress())
    return seen


def ids(x):
    own = os.environ["WM_JOB_ID"]
    return {"own": own, "root": wmill.get_root_job_id(), "parent": wmill.get_job(own)["parent_job"]}


def family(x):
    child = start("ids")
    return {**ids(x), "started": child, "child": wmill.wait_job(child), "flow": os.environ.get("WM_FLOW_JOB_ID")}


def email(x):
    return wmill.username_to_email(x or Windmill().user["username"])


def remember(x):
    wmill.set_flow_user_state("key", x)


def remember_secret(x):
    remember(wmill.get_variable("f/a/token"))


def remember_much(x):
    for index in range(x["keys"]):
        wmill.set_flow_user_state(f"key{index}", "x" * x["bytes"])


def recall(x):
    return wmill.get_flow_user_state("key")


def meet(x):
    """Ends only if the other job runs at the same time."""
    wmill.set_resource(f"f/a/{x[0]}", True)
    wmill.set_progress(40)
    while wmill.get_resource(f"f/a/{x[1]}", none_if_undefined=True) is None:
        time.sleep(0.2)
    return x[0]


def overlap(x):
    jobs = [start("meet", ["left", "right"]), start("meet", ["right", "left"])]
    return [[wmill.wait_job(job), wmill.get_progress(job)] for job in jobs]


def many(x):
    return [wmill.wait_job(job) for job in [start("echo", index) for index in range(x)]]


def poll(x):
    job = start(x, "text")
    while wmill.get_job_status(job) != "COMPLETED":
        time.sleep(0.2)
    result = wmill.get_result(job)
    return [wmill.get_job(job)["success"], result["error"]["message"] if x == "fail" else result]


def leave(x):
    return start(x, "left behind")


def leave_and_fail(x):
    start("echo", "left behind")
    fail("own failure")


def wait(x):
    return wmill.wait_job(x)


def cancel(x):
    job = start("hang")
    status = wmill.get_job_status(job)
    wmill.cancel_job(job, "enough")
    return [status, wmill.get_job(job)["canceled"], wmill.get_result(job)["error"]["message"]]


def give_up(x):
    job = start("hang")
    try:
        wmill.wait_job(job, timeout=0.2)
    except TimeoutError:
        return wmill.get_job(job)["canceled"]


def linger(x):
    print("lingering")
    wmill.set_resource(f"f/a/{x}", True)
    hang(x)


def until_set(name):
    while wmill.get_resource(f"f/a/{name}", none_if_undefined=True) is None:
        time.sleep(0.2)


def start_and_linger(x):
    start("linger", "inner")
    until_set("inner")
    linger(x)


def cancel_when_set(x):
    job = wmill.run_flow_async(x) if "/" in x else start(x, "outer")
    until_set("outer")
    wmill.cancel_job(job)


def await_script(x):
    return wmill.run_script_by_path("f/a/step", x, assert_result_is_not_none=False)


def spend(x):
    """How many of `x` calls were allowed."""
    for made in range(x):
        try:
            wmill.get_progress()
        except Exception:
            return made
    return x


def spend_in_jobs(x):
    for _ in range(4):
        start(x["name"], x["x"])


def schedule(x):
    return wmill.run_script_async("f/a/step", {}, 60)


def run_flow(x):
    return wmill.run_flow(x["path"], x.get("args"))


def start_flow(x):
    return wmill.wait_job(wmill.run_flow_async(x["path"], x.get("args")))


def links(x):
    return wmill.get_resume_urls(x)


def objects(x):
    written = wmill.write_s3_file(S3Object(s3="a/b.bin"), bytes([0, 255, 10]))
    assert isinstance(written, s3_types.S3Object)
    with wmill.load_s3_file_reader("s3:///a/b.bin") as reader:
        copy = wmill.write_s3_file(None, reader)
    wmill.write_s3_file("s3:///text.txt", io.BytesIO("é".encode()), content_type="text/plain")
    wmill.delete_s3_object(written)
    return [written.s3, list(wmill.load_s3_file(copy)), wmill.parse_s3_object("s3://other/x/y")]


def load(x):
    return wmill.load_s3_file(x).decode()


def settings(x):
    return [wmill.boto3_connection_settings(x), wmill.duckdb_connection_settings(x).connection_settings_str]


def stubbed(x):
    wmill.set_variable("f/a/x", "not for the record")
    return [wmill.get_variable("f/a/absent"), wmill.get_id_token("audience"), load({"s3": "absent"})]


def lacking(x):
    return wmill.get_id_token("audience")


def on_the_class(x):
    Windmill.set_variable("f/a/x", x)
    return [Windmill.get_variable("f/a/x"), Windmill().get_variable("f/a/x")]


def raw_request(x):
    return Windmill().client.get("/version")


def tasks(x):
    return wmill.task(tag="other")(echo)(x)
