//! What the examples share: reporting, and writing files.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use matx::Device;

/// Ends the program with its error, if any, on one line.
pub fn finish(result: Result<()>) -> ExitCode {
    result.inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::from(2), |()| ExitCode::SUCCESS)
}

/// Runs `work` twice, since the first run loads the kernel, and prints the device and the second time.
pub fn timed<T>(what: &str, mut work: impl FnMut() -> matx::Result<T>) -> Result<T> {
    let device = Device::global()?;
    work()?;
    let start = device.event()?;
    let result = work()?;
    println!("{what} on {device} in {:.3} ms", device.event()?.elapsed_since(&start)?.as_secs_f64() * 1e3);
    Ok(result)
}

/// Writes a whole file. If that fails, there is no new file, and any old one is untouched.
pub fn write_file(path: &Path, write: impl FnOnce(&mut std::io::BufWriter<&std::fs::File>) -> Result<()>) -> Result<()> {
    let attempt = || -> Result<()> {
        let folder = std::path::absolute(path)?.with_file_name("");
        let file = tempfile::Builder::new().make_in(folder, |name| std::fs::File::create_new(name))?;
        let mut writer = std::io::BufWriter::new(file.as_file());
        write(&mut writer)?;
        writer.flush()?;
        drop(writer);
        file.persist(path)?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))?;
    println!("wrote {}", path.display());
    Ok(())
}
