//! An error belongs to the data that it spoilt.
//!
//! Each tensor has a key, which its views carry. A [`Ledger`] says which keys have failed, where and
//! why. The CPU keeps its own as it goes, and a GPU handle brings its own up to date from a journal.

pub(crate) mod host;
mod ledger;
mod part;

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

pub(crate) use ledger::Ledger;
pub(crate) use part::{Part, Parts};

use crate::error::Error;

/// A key that nothing else has. Keys of memory that we own are odd, and those of borrowed memory even.
pub(crate) fn new_key() -> usize {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    // No address has the top bit, and a GPU's tensors are known by theirs.
    1 << (usize::BITS - 1) | COUNT.fetch_add(2, Ordering::Relaxed) | 1
}

/// Tells the user something that has no call to be returned from.
pub(crate) fn announce(level: log::Level, words: impl std::fmt::Display) {
    match log::max_level() {
        log::LevelFilter::Off => _ = writeln!(std::io::stderr(), "matx: {words}"),
        _ => log::log!(level, "{words}"),
    }
}

/// An error, and who knows of it.
pub(crate) struct Report {
    pub error: Error,
    known: AtomicU8,
}

/// The ways in which an error can become known.
#[derive(Clone, Copy)]
pub(crate) enum Known {
    /// It was returned by a read of what it spoilt, or by a wait on the thread that caused it.
    Heard = 1,
    /// It was returned by a wait on another thread.
    Overheard = 2,
    Announced = 4,
}

impl Report {
    pub fn is(&self, way: Known) -> bool {
        self.known.load(Ordering::Relaxed) & way as u8 != 0
    }

    pub fn set(&self, way: Known) {
        self.known.fetch_or(way as u8, Ordering::Relaxed);
    }

    /// Takes note that one more run has failed by it, of which nobody has heard.
    pub fn renew(&self) {
        self.known.fetch_and(Known::Announced as u8, Ordering::Relaxed);
    }

    pub fn announce_if_unknown(&self) {
        if self.known.fetch_or(Known::Announced as u8, Ordering::Relaxed) == 0 {
            announce(log::Level::Error, format_args!("nothing waited to hear that {}", self.error));
        }
    }
}

/// Why some data is spoilt. When the last such data goes, it is announced, unless it is known.
#[derive(Clone)]
pub(crate) struct Failure(Arc<Announcer>);

struct Announcer(Arc<Report>);

impl Drop for Announcer {
    fn drop(&mut self) {
        self.0.announce_if_unknown();
    }
}

impl Failure {
    pub fn new(error: Error) -> Failure {
        Failure(Arc::new(Announcer(Arc::new(Report { error, known: AtomicU8::new(0) }))))
    }

    /// For an error that is being returned.
    pub fn heard(error: &Error) -> Failure {
        let failure = Failure::new(error.clone());
        failure.report().set(Known::Heard);
        failure
    }

    pub fn report(&self) -> &Arc<Report> {
        &self.0.0
    }

    /// The error, to return.
    pub fn hear(&self) -> Error {
        self.report().set(Known::Heard);
        self.report().error.clone()
    }
}
