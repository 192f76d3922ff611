//! Giving a test a process of its own.

use std::process::Command;

use crate::support::Result;

const CHILD: &str = "MATX_TEST_ALONE";

/// Has a new process with this environment run the calling test, where it calls `body` and exits
/// with no destructor run. Returns what that wrote to stderr.
pub fn alone(environment: &[(&str, &str)], body: impl FnOnce() -> Result) -> Result<String> {
    const DONE: &str = "the body returned";
    if std::env::var_os(CHILD).is_some() {
        body()?;
        println!("{DONE}");
        std::process::exit(0);
    }
    let (mut command, thread) = (Command::new(std::env::current_exe()?), std::thread::current());
    command.args([thread.name().unwrap(), "--exact", "--include-ignored", "--nocapture"]);
    let output = command.env(CHILD, "1").envs(environment.iter().copied()).output()?;
    let [out, err] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    anyhow::ensure!(
        output.status.success() && out.contains(DONE),
        "{}\n{out}\n{err}",
        output.status
    );
    Ok(err)
}
