//! Which run a thread works for, and so whose temporaries it may read.

use std::sync::atomic::{AtomicUsize, Ordering};

use matx_core::stages::SCOPE;

/// A run that has temporaries on the CPU, or 0.
#[derive(Clone, Copy)]
pub(crate) struct Scope(pub usize);

/// Puts this thread back in the scope that it was in.
pub(crate) struct Entered(Scope);

impl Scope {
    /// One that no other run has had.
    pub fn unique() -> Scope {
        static COUNT: AtomicUsize = AtomicUsize::new(1);
        Scope(COUNT.fetch_add(1, Ordering::Relaxed))
    }

    /// That of this thread, to hand to those that it waits for.
    pub fn current() -> Scope {
        Scope(SCOPE.get())
    }

    pub fn enter(self) -> Entered {
        Entered(Scope(SCOPE.replace(self.0)))
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        SCOPE.set(self.0.0);
    }
}
