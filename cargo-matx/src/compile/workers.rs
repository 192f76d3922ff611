//! Compiling outlined kernels in parallel, through a cache.
//!
//! Workers are processes, because LLVM aborts when it fails. A cached record is named by the hash
//! of its bitcode and of this compiler.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::{env, fs, thread};

use anyhow::{Context, Result};
use twox_hash::XxHash3_128;

use crate::llvm::{self, Module, Target};

/// The first argument that makes this program a worker.
pub const COMMAND: &str = "--compile-kernels";

/// For each kernel, its record, or a warning that says how compiling it failed.
pub fn compile_all(
    kernels: Vec<Vec<u8>>,
    llvm: &Path,
    cache: &Path,
) -> Result<Vec<Result<Vec<u8>, String>>> {
    fs::create_dir_all(cache).with_context(|| format!("cannot create {}", cache.display()))?;
    let compiler = fs::metadata(env::current_exe()?)?;
    let compiler = format!("{:?} {} {}", compiler.modified()?, compiler.len(), llvm.display());
    let seed = XxHash3_128::oneshot(compiler.as_bytes()) as u64;
    let name = |bitcode: &Vec<u8>| {
        cache.join(format!("{:032x}.kernel", XxHash3_128::oneshot_with_seed(seed, bitcode)))
    };
    let records: Vec<PathBuf> = kernels.iter().map(name).collect();

    let missing: BTreeMap<_, _> =
        records.iter().zip(&kernels).filter(|(record, _)| !record.exists()).collect();
    let workers = thread::available_parallelism().map_or(1, usize::from).min(missing.len());
    let (queue, failures) = (Mutex::new(missing.into_iter()), Mutex::new(HashMap::new()));
    let next = || queue.lock().expect("no thread panics").next();
    let work = || -> Result<()> {
        let mut idle = None;
        while let Some((record, bitcode)) = next() {
            let mut worker = idle.take().map_or_else(|| Worker::start(llvm), Ok)?;
            match worker.compile(bitcode, record) {
                Ok(()) => idle = Some(worker),
                Err(_) => {
                    _ = failures
                        .lock()
                        .expect("no thread panics")
                        .insert(record, worker.last_words()?)
                }
            }
        }
        Ok(())
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..workers).map(|_| scope.spawn(work)).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("no thread panics"))
    })?;

    let failures = failures.into_inner().expect("no thread panics");
    let result = |(record, bitcode): (&PathBuf, &Vec<u8>)| match failures.get(record) {
        Some(words) => report_crash(words, bitcode, &record.with_extension("ll")).map(Err),
        None => Ok(Ok(fs::read(record)?)),
    };
    records.iter().zip(&kernels).map(result).collect()
}

fn report_crash(words: &str, bitcode: &[u8], saved: &Path) -> Result<String> {
    fs::write(saved, Module::parse(bitcode)?.to_text())?;
    Ok(format!(
        "the device compiler failed on a kernel. This is a bug in matx, not in your code: please report it \
         with the IR, which is saved in {}\n  {words}\n  The expression still runs on the CPU.",
        saved.display()
    ))
}

/// A process that reads `LENGTH\n` and that much bitcode, and answers in the same way with a record.
struct Worker {
    process: Child,
    errors: fs::File,
}

fn send(to: &mut impl Write, bytes: &[u8]) -> Result<()> {
    writeln!(to, "{}", bytes.len())?;
    to.write_all(bytes)?;
    Ok(to.flush()?)
}

fn receive(from: &mut impl BufRead) -> Result<Vec<u8>> {
    let mut len = String::new();
    from.read_line(&mut len)?;
    let mut bytes = vec![0; len.trim().parse()?];
    from.read_exact(&mut bytes)?;
    Ok(bytes)
}

impl Worker {
    fn start(llvm: &Path) -> Result<Worker> {
        let errors = tempfile::tempfile()?;
        let mut command = Command::new(env::current_exe()?);
        command
            .arg(COMMAND)
            .arg(llvm)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(errors.try_clone()?);
        Ok(Worker { process: command.env("RUST_BACKTRACE", "0").spawn()?, errors })
    }

    fn compile(&mut self, bitcode: &[u8], record: &Path) -> Result<()> {
        send(self.process.stdin.as_mut().expect("it is piped"), bitcode)?;
        let compiled =
            receive(&mut BufReader::new(self.process.stdout.as_mut().expect("it is piped")))?;
        // Other links share the cache, and must never see half a record.
        let mut file =
            tempfile::NamedTempFile::new_in(record.parent().expect("it is in the cache"))?;
        file.write_all(&compiled)?;
        file.persist(record)?;
        Ok(())
    }

    fn last_words(&mut self) -> Result<String> {
        let (status, mut text) = (self.process.wait()?, Vec::new());
        self.errors.rewind()?;
        self.errors.read_to_end(&mut text)?;
        Ok(format!(
            "{} ({status})",
            String::from_utf8_lossy(&text).lines().next().unwrap_or("no message")
        ))
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.process.wait();
    }
}

/// The worker's side.
pub fn serve(llvm: &Path) -> Result<()> {
    llvm::load(llvm)?;
    let target = Target::new()?;
    while let Ok(bitcode) = receive(&mut std::io::stdin().lock()) {
        send(
            &mut std::io::stdout().lock(),
            &super::compile_kernel(Module::parse(&bitcode)?, &target)?,
        )?;
    }
    Ok(())
}
