//! Turning a panic in an expression into the error that a GPU would give.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use matx_core::engine::fault::FAILED_READ;

use super::scope::Scope;
use crate::device::failure::host;
use crate::error::{Error, Result};

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs `work` in a scope. If it panics, nothing is printed, and the error holds the message and the place.
pub(crate) fn catch<T>(scope: Scope, work: impl FnOnce() -> T) -> Result<T> {
    let _entered = scope.enter();
    install_hook();
    FAILED_READ.set(None);
    let outer = CATCHING.replace(true);
    // Elements are plain values, so a half-written destination breaks no invariant.
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(outer);
    result.map_err(|payload| {
        if let Some(key) = FAILED_READ.take() {
            return host::error(key);
        }
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let message = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("explicit panic");
        Error::Panic { message: message.into(), location: LOCATION.take() }
    })
}

/// Only a panic hook learns where a panic was raised. Ours passes on every panic but those in `catch`.
fn install_hook() {
    static INSTALLED: Once = Once::new();
    // With `panic = "abort"` nothing is caught, so the usual message must be printed.
    if cfg!(panic = "unwind") && !INSTALLED.is_completed() && !std::thread::panicking() {
        INSTALLED.call_once(|| {
            let previous = panic::take_hook();
            panic::set_hook(Box::new(move |info| match CATCHING.get() {
                true => LOCATION.set(info.location().map(ToString::to_string)),
                false => previous(info),
            }));
        });
    }
}
