//! Which installed packages a step sees, and what steps with the same ones share.

use std::path::Path;

use serde_json::{Value, json};
use stepbox::{ErrorKind, Language, Record, RunOptions, Workspace};
use tempfile::TempDir;

use crate::support::{EXECUTOR, Output, failure, folder, result, run_script, stepbox};

const SITE: &str = ".stepbox/packages/python";

/// As an installer leaves a distribution.
fn install(root: &Path, name: &str, requires: &[&str], files: &[(&str, &str)]) {
    let metadata: String = requires.iter().map(|requirement| format!("Requires-Dist: {requirement}\n")).collect();
    let record: String = files.iter().map(|(path, _)| format!("{path},,\n")).collect();
    let about = [("METADATA", format!("Name: {name}\nVersion: 1.0\n{metadata}")), ("RECORD", record)];
    let about = about.map(|(file, text)| (format!("{name}-1.0.dist-info/{file}"), text));
    for (path, text) in files.iter().map(|(path, text)| ((*path).to_owned(), (*text).to_owned())).chain(about) {
        let path = root.join(SITE).join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
}

fn workspace(files: &[(&str, &str)]) -> TempDir {
    folder(&[&[("wmill.yaml", "")], files].concat())
}

async fn snippet(root: &TempDir, source: &str, args: Value) -> Record {
    let step = Workspace::open(root).unwrap().outside_step(Language::Python, "step.py", source).unwrap().or_snippet();
    EXECUTOR.run(&step, &args.to_string(), &RunOptions::default()).await
}

fn cached(cache: &Path, label: &str) -> usize {
    let names = std::fs::read_dir(cache.join("compiled")).unwrap().map(|entry| entry.unwrap().path());
    names
        .filter(|path| path.extension().is_none() && path.file_name().unwrap().to_str().unwrap().starts_with(label))
        .count()
}

#[tokio::test]
async fn an_installed_package_changes_nothing_for_a_step_that_does_not_use_it() {
    let root = workspace(&[("step.py", "import sheets\ndef main(): return sheets.has_plots")]);
    let compat = "try:\n    import plots\n    has_plots = True\nexcept ImportError:\n    has_plots = False";
    install(root.path(), "sheets", &[], &[("sheets/__init__.py", compat)]);
    let run = async || {
        let step = Workspace::open(&root).unwrap().script("step").unwrap();
        let record = EXECUTOR.run(&step, "{}", &RunOptions::default()).await;
        (result(&record), record.usage.fuel, serde_json::to_string(&step).unwrap())
    };
    let before = run().await;
    install(root.path(), "plots", &[], &[("plots/__init__.py", ""), ("plots/fonts.bin", "")]);
    std::fs::File::create(root.path().join(SITE).join("plots/fonts.bin")).unwrap().set_len(600 << 20).unwrap();
    assert_eq!(run().await, before);

    let refused = Workspace::open(&root).unwrap().outside_step(Language::Python, "step.py", "import plots");
    assert!(refused.unwrap_err().to_string().contains("more than 512MiB"));
}

#[tokio::test]
async fn packages_are_found_by_a_name_in_a_call_by_a_computed_one_and_by_a_comment() {
    let root = workspace(&[]);
    install(root.path(), "sheets", &[], &[("sheets.py", "value = 1")]);
    install(root.path(), "loader", &[], &[("loader.py", "def load(): return __import__('she' + 'ets').value")]);
    for (source, expected) in [
        ("import importlib.util\nimportlib.util.find_spec('sheets') is not None", json!(true)),
        ("import importlib.util\nimportlib.util.find_spec('absent') is not None", json!(false)),
        ("import importlib\nimportlib.import_module(name).value", json!(1)),
        ("# extra_requirements:\n# sheets==1.0\nimport loader\nloader.load()", json!(1)),
    ] {
        assert_eq!(result(&snippet(&root, source, json!({"name": "sheets"})).await), expected, "{source}");
    }
}

#[tokio::test]
async fn a_package_gets_what_it_requires_and_its_installed_extras() {
    let root = workspace(&[]);
    let requires = ["base>=1", "sheets; extra == \"excel\"", "runner; extra == \"test\""];
    let finder =
        "from importlib.util import find_spec\nfound = [n for n in 'base sheets runner'.split() if find_spec(n)]";
    install(root.path(), "tables", &requires, &[("tables.py", finder)]);
    for name in ["base", "sheets", "runner"] {
        install(root.path(), name, &[], &[(&format!("{name}.py"), "")]);
    }
    assert_eq!(result(&snippet(&root, "import tables\ntables.found", json!({})).await), json!(["base", "sheets"]));
}

#[tokio::test]
async fn packages_may_import_missing_parts_of_the_standard_library_but_not_use_them() {
    let root = workspace(&[]);
    install(root.path(), "graphs", &[], &[("graphs.py", "import bz2\ndef read(): return bz2.BZ2File('x')")]);
    let optional = "try:\n    import ctypes\nexcept ImportError:\n    ctypes = None";
    install(root.path(), "arrays", &[], &[("arrays.py", optional)]);
    install(
        root.path(),
        "sympy",
        &[],
        &[("sympy.py", "import arrays\nfrom ctypes import c_long, sizeof\nsize = sizeof(c_long)")],
    );

    let source = "import sympy, arrays, graphs\n[sympy.size, arrays.ctypes]";
    assert_eq!(result(&snippet(&root, source, json!({})).await), json!([4, null]));
    failure(&snippet(&root, "import graphs\ngraphs.read()", json!({})).await, ErrorKind::Unsupported, "bz2.BZ2File");
    failure(&snippet(&root, "import graphs, bz2", json!({})).await, ErrorKind::Unsupported, "_bz2");
}

#[tokio::test]
async fn any_package_may_ask_ctypes_for_the_size_of_a_simple_type() {
    let root = workspace(&[]);
    let limits = "import ctypes\nbits = 8 * ctypes.sizeof(ctypes.c_long)\ndef other(): ctypes.sizeof(ctypes.Structure)";
    install(root.path(), "limits", &[], &[("limits.py", limits)]);

    assert_eq!(result(&snippet(&root, "import limits\nlimits.bits", json!({})).await), json!(32));
    failure(&snippet(&root, "import limits\nlimits.other()", json!({})).await, ErrorKind::Unsupported, "ctypes.sizeof");
}

#[tokio::test]
async fn a_private_name_of_a_foreign_module_is_a_placeholder_or_names_the_module() {
    let root = workspace(&[]);
    let files = [("trees/__init__.py", ""), ("trees/parser.cpython-314-x86_64-linux-gnu.so", "ELF")];
    install(root.path(), "trees", &[], &files);
    install(root.path(), "typed", &["trees"], &[("typed.py", "from trees.parser import _Element\nanswer = 1")]);
    install(root.path(), "nosy", &["trees"], &[("nosy.py", "from trees.parser import _table")]);

    assert_eq!(result(&snippet(&root, "import typed\ntyped.answer", json!({})).await), json!(1));
    let record = snippet(&root, "import nosy", json!({})).await;
    failure(&record, ErrorKind::Unsupported, "'trees.parser': it is native code for another platform");
}

#[test]
fn steps_with_the_same_libraries_share_one_image_and_the_cache_keeps_its_size() {
    let root = workspace(&[("node_modules/table/index.js", "exports.size = 3;"), ("node_modules/other/index.js", "")]);
    let cache = root.path().join("cache");
    let run = |source: &str, size: &str| {
        std::fs::write(root.path().join("step.js"), source).unwrap();
        let mut command = Output::command(&root);
        command.env("STEPBOX_CACHE_DIR", &cache).env("STEPBOX_CACHE_SIZE", size);
        Output::of(command.args(["run", "step.js", "--packages", "node_modules"]), b"")
    };
    for number in 0..3 {
        let source = format!("import {{ size }} from 'table'; export const main = () => size + {number};");
        assert_eq!(run(&source, "1GiB").json(0), 3 + number);
    }
    assert_eq!((cached(&cache, "image"), cached(&cache, "code")), (1, 1));

    let cramped = run("import 'other'; export const main = () => 1;", "1MiB");
    assert!(cramped.json(0) == 1 && cramped.stderr.contains("STEPBOX_CACHE_SIZE"), "{cramped:?}");
    assert_eq!((cached(&cache, "image"), cached(&cache, "code")), (1, 1));
    run("export const main = () => 1;", "plenty").complains(2, "STEPBOX_CACHE_SIZE");
}

#[tokio::test]
async fn a_new_snippet_starts_from_the_image_of_its_libraries_and_leaves_nothing_in_it() {
    let root = workspace(&[]);
    install(root.path(), "heavy", &[], &[("heavy.py", "total = sum(range(10**6))\nseen = []")]);
    let plain = snippet(&root, "import json\n[0]", json!({})).await;
    for number in 0..3 {
        let record = snippet(&root, &format!("import heavy\nheavy.seen.append({number})\nheavy.seen"), json!({})).await;
        assert_eq!(result(&record), json!([number]));
        assert!(record.usage.fuel < 2 * plain.usage.fuel, "{:?} against {:?}", record.usage, plain.usage);
    }
}

#[tokio::test]
async fn an_import_that_ends_the_sandbox_costs_the_others_nothing() {
    let root = workspace(&[]);
    install(root.path(), "heavy", &[], &[("heavy.py", "total = sum(range(10**6))")]);
    install(root.path(), "fatal", &[], &[("fatal.py", "import os\nos._exit(3)")]);
    let plain = snippet(&root, "import json\n[0]", json!({})).await;
    let record = snippet(&root, "import heavy\nif ends:\n    import fatal\n1", json!({"ends": false})).await;
    assert!(result(&record) == 1 && record.usage.fuel < 2 * plain.usage.fuel, "{:?}", record.usage);
}

#[tokio::test]
async fn a_script_hides_a_standard_module_that_a_package_imports_too() {
    let step = "import tool, colorsys\ndef main(): return colorsys.is_own";
    let root = workspace(&[("colorsys.py", "is_own = True"), ("step.py", step)]);
    install(root.path(), "tool", &[], &[("tool.py", "import colorsys")]);
    let step = Workspace::open(&root).unwrap().script("step").unwrap();
    assert_eq!(result(&EXECUTOR.run(&step, "{}", &RunOptions::default()).await), true);
}

#[test]
fn validate_tells_the_truth_about_each_import() {
    let steps = [
        ("absent", "import sklearn", Some("not installed (scikit-learn)")),
        ("foreign", "from PIL import Image", Some("(unsupported): No module named 'PIL._imaging': it is native code")),
        ("system", "import fcntl", Some("fcntl, a part of the standard library")),
        ("script", "from f.a.gone import helper", Some("f.a.gone, and there is no such script")),
        ("optional", "try:\n    import ujson\nexcept ImportError:\n    pass", None),
        ("typing", "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import pandas", None),
        ("fallback", "import markup\nfrom f.a.typing import main as other", None),
    ];
    let files = steps.map(|(name, imports, _)| (format!("f/a/{name}.py"), format!("{imports}\ndef main(): pass")));
    let root = workspace(&files.each_ref().map(|(path, text)| (&**path, &**text)));
    let linux = |stem: &str| format!("{stem}.cpython-314-x86_64-linux-gnu.so");
    let pillow =
        [("PIL/__init__.py", ""), ("PIL/Image.py", "from . import _imaging"), (&linux("PIL/_imaging"), "\x7fELF")];
    install(root.path(), "pillow", &[], &pillow);
    let fallback = "try:\n    from . import _speedups\nexcept ImportError:\n    pass";
    install(root.path(), "markup", &[], &[("markup/__init__.py", fallback), (&linux("markup/_speedups"), "\x7fELF")]);

    let problems = stepbox(&root, &["validate", "--json"]).json(0)["problems"].take();
    for (name, _, expected) in steps {
        let about = problems.as_array().unwrap().iter().filter(|problem| problem["file"] == format!("f/a/{name}.py"));
        let messages: Vec<_> = about.map(|problem| problem["message"].as_str().unwrap()).collect();
        assert_eq!(messages.len(), usize::from(expected.is_some()), "{name}: {messages:?}");
        assert!(messages.iter().all(|message| message.contains(expected.unwrap())), "{name}: {messages:?}");
        assert_eq!(stepbox(&root, &["run", &format!("f/a/{name}")]).code, i32::from(expected.is_some()), "{name}");
    }
    stepbox(&root, &["run", "f/a/foreign"]).complains(1, "(unsupported)");
}

/// `fast` is all native code for Linux, `signer` needs it only to sign, and `careful` can do without it.
/// `code` is a module whose `main` the step calls.
fn with_foreign_packages(code: &str) -> TempDir {
    let step = "import f.a.code\ndef main(): return f.a.code.main()";
    let helper = "import fast\nMADE = fast.make()";
    let root = workspace(&[("step.py", step), ("f/a/code.py", code), ("f/a/helper.py", helper)]);
    let native = ("fast/_core.cpython-314-x86_64-linux-gnu.so", "\x7fELF");
    install(root.path(), "fast", &[], &[("fast/__init__.py", "from ._core import *"), ("fast/keys.py", ""), native]);
    let signer = "import fast.keys\nPADDING = fast.keys.Padding(1)\nclass Key(fast.keys.Key): pass\n\
        def greet(): return 'hello'\ndef sign(): return PADDING.apply(b'')";
    install(root.path(), "signer", &["fast"], &[("signer.py", signer)]);
    let careful = "try:\n    import fast\nexcept ImportError:\n    fast = None";
    install(root.path(), "careful", &["fast"], &[("careful.py", careful)]);
    root
}

async fn with_foreign_code(code: &str) -> Record {
    run_script(&with_foreign_packages(code), "step", |_| {}).await
}

#[tokio::test]
async fn a_step_that_itself_imports_what_cannot_be_loaded_fails_before_it_starts() {
    let root = with_foreign_packages("import signer, fast.keys\ndef main(): pass");
    let record = run_script(&root, "f/a/code", |_| {}).await;
    failure(&record, ErrorKind::Unsupported, "No module named 'fast._core'");
}

#[tokio::test]
async fn a_package_that_passes_over_its_missing_native_code_fails_as_unsupported() {
    let root = workspace(&[]);
    let code = "try:\n    from ._core import Frame\nexcept ImportError:\n    pass\ndef make(): return Frame()";
    let native = ("frames/_core.cpython-314-x86_64-linux-gnu.so", "\x7fELF");
    install(root.path(), "frames", &[], &[("frames/__init__.py", code), native]);
    let record = snippet(&root, "import frames\nframes.make()", json!({})).await;
    failure(&record, ErrorKind::Unsupported, "a part of frames is missing: it is native code");
    failure(&snippet(&root, "import frames\nmisspelt", json!({})).await, ErrorKind::Exception, "misspelt");
}

#[tokio::test]
async fn code_that_cannot_be_loaded_stops_only_the_steps_that_use_it() {
    let step = "
import fcntl, signer, careful
from fast.keys import Key, KeyError as Bad
def main(key: Key | None = None):
    try:
        raise ValueError
    except Bad:
        return 'caught by the wrong clause'
    except ValueError:
        return [signer.greet(), careful.fast, isinstance(key, Key)]";
    let record = with_foreign_code(step).await;
    assert_eq!(result(&record), json!(["hello", null, false]));
    assert!(record.warnings.is_empty());
    let said = stepbox(with_foreign_packages(step), &["validate", "step.py"]).stdout;
    assert!(said.contains("No module named 'fast._core'") && said.contains("fcntl"), "{said}");
}

#[tokio::test]
async fn no_use_of_code_that_cannot_be_loaded_gives_a_value() {
    let uses = "signer.sign(); signer.Key(); fast.keys.Key(); bool(fast.READY); fast.SIZE + 1; 1 == fast.CODE; \
        fast.CODE != 1; list(fast.ALL); f'{fast.NAME}'; fast.__version__; range(fast.SIZE); fcntl.flock(1, 2)";
    let step = format!(
        "import fast, fcntl, signer
def main():
    for use in {uses:?}.split(';'):
        try:
            yield [use, repr(eval(use))]
        except Exception as error:
            assert 'is not available in stepbox' in str(error), use
    yield ['done']"
    );
    let record = with_foreign_code(&step).await;
    assert_eq!(result(&record), json!([["done"]]));
    assert!(record.warnings[0].message.contains("fast.keys.Padding.apply"), "{:?}", record.warnings);

    for step in [
        "import fast\ndef main(): return fast.VALUE",
        "from fast import *\ndef main(): pass",
        "import f.a.helper\ndef main(): pass",
    ] {
        failure(&with_foreign_code(step).await, ErrorKind::Unsupported, "No module named 'fast._core'");
    }
}

#[tokio::test]
async fn an_import_in_a_try_fails_as_it_would_without_the_module() {
    for module in ["fast", "signer", "fcntl"] {
        let step =
            format!("try:\n    import {module}\nexcept ImportError:\n    {module} = None\ndef main(): return {module}");
        assert_eq!(result(&with_foreign_code(&step).await), Value::Null, "{module}");
    }
    let wrong_name = with_foreign_code("from json import nothing\ndef main(): pass").await;
    failure(&wrong_name, ErrorKind::Exception, "cannot import name 'nothing'");
}

#[tokio::test]
async fn a_module_of_node_or_bun_that_we_lack_stops_only_the_steps_that_use_it() {
    let step = "import { S3Client } from 'bun'; import * as vm from 'node:vm'; import cluster from 'cluster';
        class Client extends S3Client {}
        const uses = [() => new Client(), () => vm.runInThisContext('1'), () => `${cluster.settings.exec}`];
        export const main = async () => [
            ...uses.map((use) => { try { return use(); } catch (error) { return error.message; } }),
            await import('node:v8').then(() => 'found', () => 'not found'),
        ];";
    let root = workspace(&[
        ("step.ts", "export { main } from './code.ts'"),
        ("code.ts", step),
        ("uses.ts", "export { main } from './shell.ts'"),
        ("shell.ts", "import { $ } from 'bun'; export const main = () => $`ls`"),
    ]);
    let lacking = |what| format!("{what} is not available in stepbox");
    let expected = ["bun.S3Client", "node:vm.runInThisContext", "cluster.settings.exec"].map(lacking);
    assert_eq!(
        result(&run_script(&root, "step", |_| {}).await),
        json!([expected[0], expected[1], expected[2], "not found"])
    );
    failure(&run_script(&root, "uses", |_| {}).await, ErrorKind::Unsupported, "bun.$");
    assert!(stepbox(&root, &["validate", "uses.ts"]).stdout.contains("it imports bun, which stepbox does not have"));
}

#[test]
fn install_takes_a_whole_workspace_and_asks_for_the_right_names() {
    let root = workspace(&[
        ("f/a/images.py", "import PIL, sklearn, distutils\ndef main(): pass"),
        ("f/a/locked.py", "import six, idna\ndef main(): pass"),
        ("f/a/locked.script.lock", "six==1.17.0\nwmill==1.500.0\n"),
        ("f/a/shell.sh", "echo 1"),
        ("tools/report.py", "import pandas as pd\ndef main(): return pd.read_excel('a.xlsx')"),
        ("tools/setup.py", "import not_a_step"),
    ]);
    for (place, arguments) in [("", &["."][..]), ("", &[]), ("f/a", &[])] {
        let output = stepbox(root.path().join(place), &[&["install", "--dry-run"], arguments].concat());
        let lists: Vec<_> = output.stdout.lines().map(|line| line.split(" into ").next().unwrap()).collect();
        assert_eq!(lists[..2], ["Pillow scikit-learn setuptools openpyxl pandas", "six==1.17.0 idna"], "{output:?}");
        assert!(lists.len() == 3 && lists[2].starts_with("just-bash@"), "{output:?}");
    }
}

#[test]
fn install_fills_the_folders_that_runs_read_and_goes_on_after_one_fails() {
    let root = folder(&[
        ("a.ts", "import 'zod'; export function main() {}"),
        ("scripts/page.py", "import jinja2\ndef main(): pass"),
    ]);
    let output = Output::of(Output::command(&root).env("PATH", "").arg("install"), b"");
    output.complains(1, "needs npm");
    assert!(output.stdout.contains("scripts/.stepbox/packages/python") && output.stderr.contains("pip"), "{output:?}");
    stepbox(&root, &["install", "scripts/page.py", "--package", "npm:zod"]).complains(2, "not for Python");
}

#[test]
fn install_guesses_no_name_for_what_a_refused_requirement_may_give() {
    let source = "# requirements:\n# git+https://git.test/a/inhouse\nimport inhouse\ndef main(): pass";
    let root = workspace(&[("f/a/own.py", source)]);
    let output = Output::of(Output::command(&root).env("PATH", "").args(["install", "f/a/own"]), b"");
    output.complains(1, "nothing is installed for the imports inhouse, which git+https://git.test/a/inhouse may give");
    assert_eq!(output.stdout.matches(" into ").count(), 1, "{output:?}");
}

#[test]
fn a_comment_names_a_package_before_a_guess_does_and_its_pin_is_checked() {
    let root = workspace(&[
        ("f/a/jobs.py", "# requirements:\n# python-crontab==2 # newer\nimport crontab\ndef main(): pass"),
        ("f/a/typed.py", "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import f.b.rows\ndef main(): pass"),
        ("f/b/rows.py", "import pandas"),
    ]);
    install(root.path(), "python_crontab", &[], &[("crontab.py", "")]);
    assert!(stepbox(&root, &["install", "f/a", "--dry-run"]).stdout.starts_with("python-crontab==2 into"));
    let problems = stepbox(&root, &["validate", "f/a", "--json"]).json(0)["problems"].take();
    assert_eq!(problems.as_array().unwrap().len(), 1, "{problems}");
    assert!(problems.to_string().contains("asks for python-crontab==2, and gets 1.0"), "{problems}");
}

#[tokio::test]
async fn validate_warns_of_exactly_the_standard_modules_that_cannot_be_imported() {
    let source = "import sys\n\
        def fails(name):\n    try: __import__(name)\n    except ImportError: return True\n\
        names = sorted(sys.stdlib_module_names - {'this', 'antigravity'})\n\
        {name: fails(name) for name in names if name[0] != '_'}";
    let root = workspace(&[]);
    let fails = result(&snippet(&root, source, json!({})).await);
    let imports: String = fails.as_object().unwrap().keys().map(|name| format!("import {name}\n")).collect();
    std::fs::write(root.path().join("all.py"), imports + "def main(): pass").unwrap();
    let problems = stepbox(&root, &["validate", "all.py", "--json"]).json(0)["problems"].to_string();
    let warned: Vec<_> = problems.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
    let wrong =
        fails.as_object().unwrap().iter().filter(|(name, fails)| warned.contains(&&***name) != (*fails == true));
    assert_eq!(wrong.collect::<Vec<_>>(), [], "{problems}");
}
