//! The README's first program, with the tool and the library both taken from outside the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

use toml_edit::Value;

use crate::project::{Run, assert_has, checkout, command};

fn cargo(folder: &Path, words: &str) -> Command {
    let mut cargo = command(env!("CARGO"), folder, words);
    cargo.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("installed"));
    cargo
}

/// Installs the tool from `source`, and with it runs the program against `dependency`.
fn check(folder: &Path, source: [&str; 2], dependency: &str, name: &str) {
    cargo(folder, "install cargo-matx --debug --root .").args(source).succeeds();
    let (app, readme) =
        (folder.join("first"), fs::read_to_string(checkout().join("README.md")).unwrap());
    cargo(folder, "new first --vcs none").succeeds();
    let manifest = fs::read_to_string(app.join("Cargo.toml")).unwrap();
    fs::write(app.join("Cargo.toml"), format!("{manifest}matx-rs = {dependency}\n")).unwrap();
    fs::write(
        app.join("src/main.rs"),
        readme.split("```rust\n").nth(1).unwrap().split("```").next().unwrap(),
    )
    .unwrap();

    let path = format!("{}:{}", folder.join("bin").display(), std::env::var("PATH").unwrap());
    assert_has(&cargo(&app, "matx run").env("PATH", &path).succeeds().out, &["[[1.0 3.0 5.0]"]);
    assert_has(
        &cargo(&app, "matx ptx").env("PATH", &path).succeeds().out,
        &["first::main", ".entry"],
    );
    let built = Path::new(env!("CARGO_TARGET_TMPDIR"));
    fs::create_dir_all(built.join("programs")).unwrap();
    fs::copy(built.join("installed/debug/first"), built.join("programs").join(name)).unwrap();
}

#[test]
#[ignore = "takes minutes, and tests the last commit"]
fn from_a_git_url() {
    let (folder, url) = (tempfile::tempdir().unwrap(), format!("file://{}", checkout().display()));
    check(
        folder.path(),
        ["--git", &url],
        &format!("{{ git = {} }}", Value::from(&url)),
        "from-git",
    );
}

#[test]
#[ignore = "takes minutes"]
fn from_packages() {
    let (folder, version) = (tempfile::tempdir().unwrap(), env!("CARGO_PKG_VERSION"));
    cargo(checkout(), "package --no-verify --allow-dirty").succeeds();
    let mut patches = String::from("[patch.crates-io]\n");
    for name in
        ["cargo-matx", "matx-abi", "matx-core", "matx-gpu-kernels", "matx-macros", "matx-rs"]
    {
        let package = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join(format!("installed/package/{name}-{version}.crate"));
        command("tar", folder.path(), "-xf").arg(package).succeeds();
        patches += &format!("{name}.path = \"{name}-{version}\"\n");
    }
    fs::create_dir(folder.path().join(".cargo")).unwrap();
    fs::write(folder.path().join(".cargo/config.toml"), patches).unwrap();
    check(
        folder.path(),
        ["--path", &format!("cargo-matx-{version}")],
        &format!("\"{version}\""),
        "from-packages",
    );
}
