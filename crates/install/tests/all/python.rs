use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use stepbox_install::{PythonInstaller, install_python};

use crate::fixture::{LINUX, OLD_LINUX, PURE, WASM, offline, serve, with_variables};

#[test]
#[ignore = "needs pip"]
fn pure_beats_wasm_and_wasm_beats_linux() {
    offline(|it| {
        it.wheel("index/a-1", LINUX, &[], &["a.py"]);
        it.wheel("index/a-1", WASM, &["b", "c", "wmill", "gone; python_version < '3.14'"], &["a.py"]);
        it.wheel("index/b-1", PURE, &[], &["b.py"]);
        it.wheel("index/b-1", WASM, &[], &["b.py"]);
        it.wheel("index/c-1", LINUX, &[], &["c/__init__.py", "c/_fast.abi3.so"]);
        let outcome = it.install(&["a", "gone==1 ; sys_platform == 'win32'"]);
        assert_eq!(outcome.failures, []);
        let files = ["a.py", "b.py", "c/__init__.py", "c/_fast.abi3.so"].map(|path| it.read(path).unwrap());
        assert_eq!(files, [WASM, PURE, LINUX, ""]);
        assert!(outcome.notes.contains("without their native code") && outcome.notes.ends_with(": c"));
    });
}

#[test]
#[ignore = "needs pip"]
fn a_pin_that_cannot_run_moves_and_is_then_settled() {
    offline(|it| {
        it.wheel("index/a-1", OLD_LINUX, &[], &["a.py"]);
        it.wheel("index/a-2", LINUX, &[], &["a.py"]);
        it.wheel("index/a-3", PURE, &[], &["a.py"]);
        assert!(it.install(&["a==1"]).notes.contains("using a 2 instead of a==1"));
        let modified = || it.folder().metadata().unwrap().modified().unwrap();
        let before = modified();
        fs::remove_dir_all(it.root.join("index")).unwrap();
        let again = it.install(&["a==1"]);
        assert_eq!((again.failures, &*again.notes, modified(), &*it.installed()), (vec![], "", before, "a-2"));
    });
}

#[test]
#[ignore = "needs pip"]
fn replacing_a_version_leaves_nothing_of_it_and_nothing_else_changes() {
    offline(|it| {
        it.wheel("index/a-1", PURE, &[], &["space/__init__.py", "space/old/a.py"]);
        it.wheel("index/b-1", PURE, &[], &["space/__init__.py", "space/b.py"]);
        it.install(&["a", "b"]);
        it.wheel("index/a-2", PURE, &[], &["space/a.py"]);
        it.wheel("index/b-2", PURE, &[], &["b.py"]);
        it.install(&["a==2"]);
        assert_eq!((&*it.installed(), it.read("requested.txt").as_deref()), ("a-2 b-1", Some("a==2\nb\n")));
        assert!(it.read("space/__init__.py").is_some() && !it.folder().join("space/old").exists());
    });
}

#[test]
#[ignore = "needs pip"]
fn a_folder_from_another_installer_is_kept_and_mended() {
    offline(|it| {
        fs::write(it.root.join("outside"), "").unwrap();
        for (release, file) in [("a-1", "a1.py"), ("a-2", "a2.py"), ("kept-1", "kept.py")] {
            let info = it.folder().join(format!("{release}.dist-info"));
            fs::create_dir_all(&info).unwrap();
            fs::write(info.join("METADATA"), "").unwrap();
            fs::write(info.join("RECORD"), format!("{file},,\n../../../outside,,\n")).unwrap();
            fs::write(it.folder().join(file), "").unwrap();
        }
        for release in ["a-2", "a-3", "b-1"] {
            it.wheel(&format!("index/{release}"), PURE, &[], &[]);
        }
        assert_eq!(it.install(&["b"]).failures, []);
        assert_eq!((&*it.installed(), it.read("a1.py")), ("a-2 b-1 kept-1", None));
        assert!(it.root.join("outside").exists());
    });
}

#[test]
#[ignore = "needs pip"]
fn each_failure_has_its_cause_and_the_rest_is_installed() {
    offline(|it| {
        it.wheel("index/good-1", PURE, &["source"], &["good.py"]);
        it.wheel("index/old-1", OLD_LINUX, &[], &[]);
        it.wheel("index/climber-1", PURE, &[], &["../up.py"]);
        fs::write(it.root.join("index/source-1.tar.gz"), "").unwrap();
        fs::write(it.root.join(format!("index/torn-1-{PURE}.whl")), "").unwrap();
        let outcome = it.install(&["unknown", "old", "climber", "torn", "./path", "good"]);
        for (requirement, cause) in [
            ("unknown", "no package of this name"),
            ("old", "none of its wheels runs"),
            ("climber", "leaves the folder"),
            ("torn", "pip cannot download it"),
            ("./path", "is not a package name"),
            ("source", "only as source"),
        ] {
            assert!(outcome.cause(requirement).contains(cause), "{:?}", outcome.failures);
        }
        assert_eq!((&*it.installed(), it.read("requested.txt").as_deref()), ("good-1", Some("good\n")));
    });
}

#[test]
#[ignore = "needs pip"]
fn a_wasm_wheel_from_an_outside_index_replaces_a_half() {
    offline(|mut it| {
        it.wheel("index/a-2", LINUX, &[], &["a.py"]);
        it.wheel("mine/a-1", WASM, &[], &["a.py"]);
        it.install(&["a"]);
        assert_eq!(it.installed(), "a-2");
        it.options.indexes.push(it.root.join("mine").display().to_string());
        it.install(&["a"]);
        assert_eq!((&*it.installed(), it.read("a.py").as_deref()), ("a-1", Some(WASM)));
    });
}

#[test]
#[ignore = "needs pip"]
fn a_url_can_be_a_page_of_links() {
    offline(|mut it| {
        it.wheel("mine/a-1", WASM, &[], &["a.py"]);
        let wheel = fs::read(it.root.join(format!("mine/a-1-{WASM}.whl"))).unwrap();
        let page = format!("<!DOCTYPE html><a href='a-1-{WASM}.whl'>a</a>").into_bytes();
        it.options.indexes.push(serve(move |path| (200, if path.ends_with(".whl") { &wheel } else { &page }.clone())));
        assert_eq!((it.install(&["a"]).failures, &*it.installed()), (vec![], "a-1"));
    });
}

#[test]
#[ignore = "needs pip"]
fn an_index_that_is_down_is_named_and_no_pin_moves() {
    let url = serve(|_| (503, Vec::new()));
    with_variables(&[("PIP_INDEX_URL", &url), ("PIP_NO_INDEX", "0"), ("PIP_RETRIES", "0")], |it| {
        it.wheel("index/local-1", PURE, &[], &[]);
        it.wheel("index/pinned-2", PURE, &[], &[]);
        let outcome = it.install(&["a", "b", "local", "pinned==1"]);
        for requirement in ["a", "b", "pinned==1"] {
            assert!(outcome.cause(requirement).starts_with("the index cannot be reached: http://127.0.0.1"));
        }
        assert_eq!(it.installed(), "local-1");
    });
}

#[test]
#[ignore = "needs pip"]
fn packages_with_a_recipe_point_to_the_build() {
    offline(|it| {
        it.wheel("index/pandas-3", LINUX, &["numpy>=1.26"], &["pandas/__init__.py"]);
        it.wheel("index/numpy-2.5", LINUX, &[], &[]);
        it.wheel("index/numpy-2.6rc1", WASM, &[], &[]);
        it.wheel("index/pillow-12", LINUX, &[], &["PIL/__init__.py"]);
        it.wheel("index/report-1", PURE, &["pandas", "pillow"], &[]);
        let outcome = it.install(&["report", "pillow==12"]);
        assert_eq!((outcome.failures.len(), &*it.installed()), (1, "numpy-2.6rc1 pillow-12 report-1"));
        for part in ["stepbox install --build", "minutes", "own code", "--index", "needed by report"] {
            assert!(outcome.cause("pandas").contains(part), "{part}");
        }
        assert!(outcome.notes.contains("builds pillow") && outcome.notes.contains("np.int64"));
        assert!(it.install(&["pillow"]).notes.is_empty());
    });
}

#[test]
#[ignore = "needs pip"]
fn links_in_a_strangers_workspace_are_not_written_through() {
    offline(|it| {
        it.wheel("index/a-1", PURE, &[], &["a/b.py"]);
        let outside = it.root.join("outside");
        fs::create_dir(&outside).unwrap();
        for link in [it.root.join(".stepbox"), it.folder(), it.folder().join("a")] {
            fs::create_dir_all(link.parent().unwrap()).unwrap();
            symlink(&outside, &link).unwrap();
            let error = install_python(&it.folder(), &["a".to_owned()], &it.options, &|_| {}).unwrap_err();
            assert!(error.to_string().starts_with("remove the link"), "{error}");
            fs::remove_file(link).unwrap();
        }
        assert_eq!(fs::read_dir(outside).unwrap().count(), 0);
    });
}

/// Stands in for `python3 build.py`, and leaves every other use to the real Python.
const FAKE_PYTHON: &str = r#"#!/bin/sh
[ "$1" = build.py ] || PATH=${PATH#*:} exec python3 "$@"
[ -f build.py ] || exit 1
while [ "$1" != -- ]; do
    case $1 in --wheels) wheels=$2 ;; --out) out=$2 ;; esac
    shift
done
ls "$wheels"/numpy-*wasm32.whl && mv "$PIP_FIND_LINKS"/../made/*.whl "$out"
"#;

#[test]
#[ignore = "needs pip"]
fn a_build_is_announced_and_its_wheel_serves_later_installs() {
    let programs = tempfile::tempdir().unwrap();
    let zig = format!("#!/bin/sh\n[ $1 = env ] && echo '.lib_dir = \"lib\",' || echo {}\n", stepbox_toolchain::VERSION);
    for (name, script) in [("python3", FAKE_PYTHON), ("zig", &zig)] {
        fs::write(programs.path().join(name), script).unwrap();
        fs::set_permissions(programs.path().join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let path = format!("{}:{}", programs.path().display(), std::env::var("PATH").unwrap());
    with_variables(&[("PIP_NO_INDEX", "1"), ("PATH", &path), ("STEPBOX_ZIG", "zig")], |mut it| {
        it.wheel("index/pandas-2", LINUX, &["numpy"], &[]);
        it.wheel("index/numpy-2", WASM, &[], &[]);
        it.options.may_build = true;
        assert!(it.install(&["pandas==2"]).cause("pandas==2").starts_with("the build failed"));

        it.wheel("made/pandas-3", WASM, &["numpy"], &[]);
        let outcome = it.install(&["pandas==2"]);
        assert_eq!((outcome.failures, &*it.installed()), (vec![], "numpy-2 pandas-3"));
        assert!(outcome.notes.starts_with("building pandas") && outcome.notes.contains("own code on this machine"));

        fs::remove_dir_all(it.folder()).unwrap();
        it.options.may_build = false;
        assert_eq!((it.install(&["pandas"]).failures, &*it.installed()), (vec![], "numpy-2 pandas-3"));
    });
}

#[test]
#[ignore = "needs pip"]
fn one_installer_fetches_a_package_once_for_all_folders() {
    offline(|it| {
        it.wheel("index/a-1", PURE, &[], &[]);
        let mut installer = PythonInstaller::new(&it.options).unwrap();
        installer.install(&it.folder().with_file_name("python-other"), &["a".to_owned()], &|_| {}).unwrap();
        fs::remove_dir_all(it.root.join("index")).unwrap();
        installer.install(&it.folder(), &["a==1".to_owned()], &|_| {}).unwrap();
        assert_eq!(it.installed(), "a-1");
    });
}
