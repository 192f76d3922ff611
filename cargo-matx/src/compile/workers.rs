//! Compiling outlined kernels in parallel, through a cache.
//!
//! Workers are processes, because LLVM aborts when it fails.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{LazyLock, Mutex, mpsc};
use std::{env, fs, thread};

use anyhow::Result;
use jobserver::Client;

use super::Cache;
use crate::llvm::{self, Module, Target};

/// The first argument that makes this program a worker.
pub const COMMAND: &str = "--compile-kernels";

/// Cargo's limit on the processes of a whole build. `main` asks for it first of all.
// SAFETY: no file has been opened by then, so the descriptors that are named are the inherited ones.
pub static CARGOS_JOBS: LazyLock<Option<Client>> =
    LazyLock::new(|| unsafe { Client::from_env_ext(true) }.client.ok());

/// For each kernel, its record, or a warning that says how compiling it failed.
pub fn compile_all(
    kernels: Vec<Vec<u8>>,
    llvm: &Path,
    cache: &Cache,
) -> Result<Vec<Result<Vec<u8>, String>>> {
    let records: Vec<PathBuf> =
        kernels.iter().map(|bitcode| cache.file(bitcode, "kernel")).collect();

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
    in_parallel(workers, work)?;

    let failures = failures.into_inner().expect("no thread panics");
    let result = |(record, bitcode): (&PathBuf, &Vec<u8>)| match failures.get(record) {
        Some(words) => report_crash(words, bitcode, &record.with_extension("ll")).map(Err),
        None => Ok(Ok(fs::read(record)?)),
    };
    records.iter().zip(&kernels).map(result).collect()
}

/// Calls `work` on one thread, and on up to `most` as Cargo has jobs to spare.
fn in_parallel(most: usize, work: impl Fn() -> Result<()> + Sync) -> Result<()> {
    let jobs = CARGOS_JOBS.clone().map_or_else(|| Client::new(most), Ok)?;
    let (sender, tokens) = mpsc::channel();
    let helper = jobs.into_helper_thread(move |token| _ = sender.send(token))?;
    (1..most).for_each(|_| helper.request_token());
    thread::scope(|scope| {
        // Once that thread has found the queue empty, no more jobs are wanted.
        let first = scope.spawn(|| (work(), drop(helper)).0);
        let work = &work;
        let others = tokens.into_iter().map(|token| scope.spawn(move || (work(), drop(token)).0));
        let threads: Vec<_> = others.chain([first]).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("no thread panics"))
    })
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
        Ok(last_words(&text, status))
    }
}

/// Why a child that ran LLVM failed, in one line.
pub fn last_words(errors: &[u8], status: ExitStatus) -> String {
    let errors = String::from_utf8_lossy(errors);
    let first = errors.lines().find(|line| !line.is_empty() && !line.starts_with("thread '"));
    format!("{} ({status})", first.unwrap_or("no message").trim_start_matches("error: "))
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
