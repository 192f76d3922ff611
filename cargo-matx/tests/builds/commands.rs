//! `init`, `doctor` and `ptx`.

use std::fs;

use toml_edit::DocumentMut;

use crate::project::{Run, TOOL, assert_has, command, project};

#[test]
fn after_init_plain_cargo_has_kernels() {
    let project = project();
    assert_has(
        &project.matx("doctor").succeeds().out,
        &["ok       LLVM", "only `cargo matx`", "driver"],
    );
    project.matx("init").succeeds();
    assert_has(&project.cargo("run").succeeds().out, &["own kernel: true"]);
    assert_eq!(project.cargo("test --doc").succeeds().out.matches("... ok").count(), 2);
    assert_has(&project.matx("run").succeeds().out, &["own kernel: true"]);
    assert_has(
        &project.matx("doctor").succeeds().out,
        &["plain `cargo` commands include GPU code"],
    );
}

/// What the configuration holds after `init`, and what that printed.
fn initialised(config: &[u8], succeeds: bool) -> (Vec<u8>, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(".cargo/config.toml");
    command(env!("CARGO"), folder.path(), "init --name hello --vcs none").succeeds();
    fs::create_dir(path.parent().unwrap()).unwrap();
    fs::write(&path, config).unwrap();
    let printed = command(TOOL, folder.path(), "matx init").expecting(succeeds);
    let once = fs::read(&path).unwrap();
    command(TOOL, folder.path(), "matx init").expecting(succeeds);
    assert_eq!(fs::read(&path).unwrap(), once, "a second run changes nothing");
    (once, printed.err)
}

const CONFIG: &str = "# Notre équipe\n[build]\nrustc-wrapper = \"sccache\" # shared cache\n\
                      rustdocflags = \"--cfg docs\"\n\n[alias]\nb = \"build\"\n";

#[test]
fn init_keeps_what_the_file_holds() {
    let text = String::from_utf8(initialised(CONFIG.as_bytes(), true).0).unwrap();
    assert_has(
        &text,
        &["# Notre équipe", "# shared cache", "b = \"build\"", "\"--cfg\", \"docs\""],
    );
    let config: DocumentMut = text.parse().unwrap();
    assert_eq!(config["env"]["MATX_RUSTC_WRAPPER"].as_str(), Some("sccache"));
    assert!(config["build"]["rustc-wrapper"].as_str().unwrap().ends_with("cargo-matx"));
    assert!(config["alias"].get("matx").is_none());

    let windows = format!("\u{feff}{}", CONFIG.trim_end().replace('\n', "\r\n"));
    let saved = String::from_utf8(initialised(windows.as_bytes(), true).0).unwrap();
    assert_eq!(saved.trim_start_matches('\u{feff}'), text.replace('\n', "\r\n"));
}

#[test]
fn init_leaves_a_file_that_it_cannot_read() {
    for config in [&b"[build\njobs = 2\n"[..], b"# \xe9quipe\n"] {
        let (after, error) = initialised(config, false);
        assert_eq!(after, config);
        assert_has(&error, &["config.toml"]);
    }
}

#[test]
fn ptx_prints_a_programs_kernels() {
    let project = project();
    let printed = project.matx("ptx --bin app").succeeds();
    assert_has(&printed.out, &[".entry matx_kernel", "app::main", "123451"]);
    let printed = project.matx("ptx --bin refusals").succeeds();
    assert_has(&printed.out, &["// this expression cannot run on a GPU", "which is recursive"]);
}
