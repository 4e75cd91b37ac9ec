//! Mounts and /tmp.

use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;
use stepbox::{Access, ErrorKind, Language, Mount, RunOptions, Step};

use crate::support::{EXECUTOR, cache_dir, failure, folder, python, result, with_limits};

const ATTEMPT: &str = "import errno, os\ndef attempt(action, *args):\n  try: action(*args)\n  except OSError as error: return errno.errorcode[error.errno]\n  return 'ok'\n";

fn mounted(mut options: RunOptions, host: impl AsRef<Path>, access: Access) -> RunOptions {
    options.grants.mounts.push(Mount::new(host.as_ref(), "/data", access).unwrap());
    options
}

#[tokio::test]
async fn a_read_only_mount_can_be_read_and_nothing_else() {
    let data = folder(&[("a/b.txt", "é")]);
    let body = format!(
        "{ATTEMPT}return [open('/data/a/b.txt').read(), os.listdir('/data'), attempt(open, '/data/a/b.txt', 'a'), \
        attempt(os.remove, '/data/a/b.txt'), attempt(os.mkdir, '/data/c'), attempt(os.rename, '/data/a', '/data/c'), attempt(os.truncate, '/data/a/b.txt', 0)]"
    );
    let record = python(&body, &mounted(RunOptions::default(), &data, Access::ReadOnly)).await;
    assert_eq!(result(&record), json!(["é", ["a"], "EROFS", "EROFS", "EROFS", "EROFS", "EROFS"]));
}

#[tokio::test]
async fn a_run_that_leaves_a_database_open_does_not_leave_it_locked() {
    let data = folder(&[]);
    let options = mounted(RunOptions::default(), &data, Access::ReadWrite);
    let run = async |code: &str| {
        let connect = "import sqlite3\nglobal db, rows\ndb = sqlite3.connect('/data/shop.db', timeout=0)";
        python(&format!("{connect}\n{code}"), &options).await
    };
    result(&run("db.executescript('create table t(a); insert into t values (1), (2), (3)')").await);
    failure(&run("db.execute('delete from t')\n1 / 0").await, ErrorKind::Exception, "division");
    assert_eq!(result(&run("rows = db.execute('select a from t')\nreturn next(rows)").await), json!([1]));
    assert_eq!(result(&run("return db.execute('delete from t').rowcount").await), json!(3));
}

#[tokio::test]
async fn no_path_link_or_special_file_leads_out_of_a_mount() {
    let root = folder(&[("secret.txt", "x"), ("data/inside.txt", "y")]);
    let data = root.path().join("data");
    symlink("../secret.txt", data.join("relative")).unwrap();
    symlink(root.path(), data.join("absolute")).unwrap();
    symlink("inside.txt", data.join("harmless")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(data.join("fifo")).status().unwrap().success());
    let body = format!(
        "{ATTEMPT}return [attempt(open, f'/data/{{name}}') for name in ('harmless', '../secret.txt', 'relative', 'absolute/secret.txt', 'fifo')] \
        + [attempt(open, '/data/relative', 'w'), attempt(os.symlink, '..', '/data/up')]"
    );
    let record = python(&body, &mounted(RunOptions::default(), &data, Access::ReadWrite)).await;
    assert_eq!(result(&record), json!(["ok", "ENOENT", "EACCES", "EACCES", "ENOTSUP", "EACCES", "ENOTSUP"]));
    assert_eq!(std::fs::read_to_string(root.path().join("secret.txt")).unwrap(), "x");
}

#[tokio::test]
async fn writes_have_a_quota_that_counts_holes_and_files() {
    let data = folder(&[]);
    let options = mounted(with_limits(&[("max_writes", "64KiB"), ("max_tmp", "64KiB")]), &data, Access::ReadWrite);
    for (place, flag) in [("/data", "--max-writes"), ("/tmp", "--max-tmp")] {
        let body = format!(
            "{ATTEMPT}f = open('{place}/a', 'wb', buffering=0)\nreturn [attempt(f.write, b'x' * 1000), attempt(f.write, b'x' * 70000), \
            attempt(f.truncate, 10**12), attempt(os.pwrite, f.fileno(), b'x', 10**12), attempt(lambda: [os.mkdir(f'{place}/{{i}}') for i in range(99)])]"
        );
        let record = python(&body, &options).await;
        assert_eq!(result(&record), json!(["ok", "ENOSPC", "ENOSPC", "ENOSPC", "ENOSPC"]));
        assert!(record.warnings[0].message.ends_with(flag));
    }
    assert_eq!(std::fs::metadata(data.path().join("a")).unwrap().len(), 1000);
}

#[tokio::test]
async fn removing_a_file_frees_its_room_in_tmp() {
    let body = "import os\nfor _ in range(20):\n  with open('a', 'wb') as f: f.write(bytes(50000))\n  os.remove('a')\nreturn os.getcwd()";
    assert_eq!(result(&python(body, &with_limits(&[("max_tmp", "64KiB")])).await), "/tmp");
}

#[tokio::test]
async fn the_cache_cannot_be_mounted_for_writing() {
    let options = mounted(RunOptions::default(), cache_dir().parent().unwrap(), Access::ReadWrite);
    failure(&python("return 1", &options).await, ErrorKind::Denied, "which stepbox trusts");
}

#[tokio::test]
async fn a_component_meets_the_same_rules_and_its_error_names_the_quota() {
    let (root, step) = (folder(&[("data/kept", "")]), Step::new(Language::Component, crate::hostile::FILES));
    symlink("..", root.path().join("data/up")).unwrap();
    let write = async |path: &str, offset: u64, access| {
        let limits = with_limits(&[("max_writes", "64KiB"), ("max_tmp", "64KiB")]);
        let args = json!({"path": path, "offset": offset}).to_string();
        EXECUTOR.run(&step, &args, &mounted(limits, root.path().join("data"), access)).await
    };
    assert_eq!(result(&write("data/new", 9, Access::ReadWrite).await), 1);
    assert_eq!(std::fs::metadata(root.path().join("data/new")).unwrap().len(), 10);
    failure(&write("data/other", 0, Access::ReadOnly).await, ErrorKind::Exception, "read-only");
    failure(&write("data/../out", 0, Access::ReadWrite).await, ErrorKind::Exception, "read-only");
    failure(&write("data/up/out", 0, Access::ReadWrite).await, ErrorKind::Exception, "access");
    assert!(!root.path().join("out").exists());
    for (path, flag) in [("data/big", "--max-writes"), ("tmp/big", "--max-tmp")] {
        failure(&write(path, 70_000, Access::ReadWrite).await, ErrorKind::Denied, flag);
    }
}

#[tokio::test]
async fn a_mount_inside_a_writable_one_is_refused() {
    let root = folder(&[("inner/a", "")]);
    let mut options = mounted(RunOptions::default(), &root, Access::ReadWrite);
    options.grants.mounts.push(Mount::new(root.path().join("inner"), "/inner", Access::ReadOnly).unwrap());
    failure(&python("return 1", &options).await, ErrorKind::Denied, "inside the writable mount");
}

#[tokio::test]
async fn open_listings_share_a_bound_that_closing_them_frees() {
    let body = format!(
        "{ATTEMPT}for i in range(5000): os.mkdir(str(i))\nheld = []\ndef hold():\n  held.append(os.scandir()); next(held[-1])\n\
        outcomes = [attempt(hold) for _ in range(41)]\nheld[0].close()\nreturn [outcomes.count('ok'), outcomes[-1], attempt(hold)]"
    );
    assert_eq!(result(&python(&body, &RunOptions::default()).await), json!([40, "EMFILE", "ok"]));
}
