//! Which tensors on the CPU have failed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};

use matx_core::Rank;
use matx_core::engine::{Home, Strided};

use super::{Failure, Ledger, Parts};
use crate::device::lock;
use crate::error::{Error, Result};

static LEDGER: Mutex<Ledger> = Mutex::new(Ledger::new());
/// Spares everybody the lock while nothing has failed.
static IS_EMPTY: AtomicBool = AtomicBool::new(true);

pub(crate) fn ledger() -> MutexGuard<'static, Ledger> {
    lock(&LEDGER)
}

fn change(change: impl FnOnce(&mut Ledger)) {
    let mut ledger = ledger();
    change(&mut ledger);
    // All have been heard, so none says anything as it goes.
    ledger.take_discarded();
    IS_EMPTY.store(ledger.is_empty(), Ordering::Relaxed);
}

/// The error of the tensor with this key, if it has failed.
pub(crate) fn check(key: usize) -> Result<()> {
    if key == 0 || IS_EMPTY.load(Ordering::Relaxed) {
        return Ok(());
    }
    ledger().failure(key).map_or(Ok(()), |failure| Err(failure.hear()))
}

/// The home for a view that reads the tensor with this key.
#[inline]
pub(crate) fn home(key: usize) -> Home {
    if IS_EMPTY.load(Ordering::Relaxed) || check(key).is_ok() { Home::HOST } else { Home(key) }
}

/// Memory on any device, as a view that reads it describes it.
#[inline]
pub(crate) fn readable<T, R: Rank>(mut raw: Strided<T, R>) -> Strided<T, R> {
    if raw.home == Home::HOST {
        raw.home = home(raw.key);
    }
    raw
}

/// The error of a view that has this key for its home.
pub(crate) fn error(key: usize) -> Error {
    // Another part of the tensor may have been mended since the view was taken.
    let message = "a view was read that was taken while its tensor had failed";
    check(key).err().unwrap_or_else(|| Error::Panic { message: message.into(), location: None })
}

/// Takes note that these parts have been overwritten, by a run that failed if there is an error.
#[inline]
pub(crate) fn record(parts: &dyn Fn() -> Parts, error: Option<&Error>) {
    if error.is_some() || !IS_EMPTY.load(Ordering::Relaxed) {
        let failure = error.map(Failure::heard);
        change(|ledger| parts().iter().for_each(|part| ledger.write(part, failure.as_ref())));
    }
}

pub(crate) fn forget(key: usize) {
    if !IS_EMPTY.load(Ordering::Relaxed) {
        change(|ledger| ledger.forget(key));
    }
}
