//! Living on in a forked child, which has only the thread that forked.

use std::sync::atomic::{AtomicUsize, Ordering};

static FORKS: AtomicUsize = AtomicUsize::new(0);

/// The forks that lie between this process and the first to call [`watch`].
#[inline]
pub(crate) fn generation() -> usize {
    FORKS.load(Ordering::Relaxed)
}

/// Starts to count forks. It comes before anything that a child would find broken.
#[cfg(unix)]
#[inline]
pub(crate) fn watch() {
    use std::cell::Cell;
    use std::sync::{MutexGuard, Once};

    use crate::device::failure::{Ledger, host};

    thread_local! {
        /// Held across a fork, since no thread of the child would release another's hold on it.
        static LEDGER: Cell<Option<MutexGuard<'static, Ledger>>> = const { Cell::new(None) };
    }

    extern "C" fn before() {
        _ = LEDGER.try_with(|held| held.set(Some(host::ledger())));
    }

    extern "C" fn in_parent() {
        _ = LEDGER.try_with(Cell::take);
    }

    extern "C" fn in_child() {
        FORKS.fetch_add(1, Ordering::Relaxed);
        in_parent();
    }

    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        // SAFETY: the child's handler only stores to an atomic and releases a lock.
        _ = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) }
    });
}

#[cfg(not(unix))]
pub(crate) fn watch() {}
