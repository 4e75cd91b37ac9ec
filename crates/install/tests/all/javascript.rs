use std::fs;
use std::process::Command;

use stepbox_install::install_javascript;

use crate::fixture::{serve, with_variables};

#[test]
#[ignore = "needs npm"]
fn one_bad_name_does_not_stop_the_others_and_no_script_runs() {
    let source = tempfile::tempdir().unwrap();
    fs::create_dir(source.path().join("package")).unwrap();
    let manifest = r#"{"name": "good", "version": "1.0.0", "scripts": {"install": "touch ran"}}"#;
    fs::write(source.path().join("package/package.json"), manifest).unwrap();
    let tarball = Command::new("tar").args(["czf", "-", "package"]).current_dir(&source).output().unwrap().stdout;
    let files = serve(move |_| (200, tarball.clone()));
    let release = format!(
        r#"{{"name": "good", "version": "1.0.0", "hasInstallScript": true, "dist": {{"tarball": "{files}/good.tgz"}}}}"#
    );
    let page = format!(r#"{{"name": "good", "dist-tags": {{"latest": "1.0.0"}}, "versions": {{"1.0.0": {release}}}}}"#);
    let registry = serve(move |path| if path == "/good" { (200, page.clone().into()) } else { (404, b"{}".into()) });

    with_variables(&[("npm_config_registry", &registry), ("npm_config_update_notifier", "false")], |it| {
        let folder = it.root.join(".stepbox/packages/node");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(".npmrc"), "dry-run=true\n").unwrap();
        let failures = install_javascript(&folder, &["unknown", "good", "../path"].map(str::to_owned)).unwrap();
        assert_eq!(failures.iter().map(|it| &*it.requirement).collect::<Vec<_>>(), ["../path", "unknown"]);
        assert!(failures[1].message.contains("404"), "{failures:?}");
        assert!(
            folder.join("node_modules/good/package.json").exists() && !folder.join("node_modules/good/ran").exists()
        );
    });
}
