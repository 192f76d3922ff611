//! The live handles: how a view leads back to its own, and what they say as the program ends.

use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, Once, PoisonError, RwLock, RwLockReadGuard, Weak};

use matx_core::engine::Home;

use super::capture::is_capturing;
use super::{Gpu, driver};
use crate::device::lock;

/// By home: the handle, its context and its stream.
type Handles = BTreeMap<usize, (Weak<Gpu>, usize, usize)>;

static HANDLES: RwLock<Handles> = RwLock::new(BTreeMap::new());
/// Whether the program is ending. A thread of ours holds it while it uses the driver.
static IS_EXITING: Mutex<bool> = Mutex::new(false);

fn handles() -> RwLockReadGuard<'static, Handles> {
    HANDLES.read().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn add(gpu: &Gpu) {
    static WATCHING: Once = Once::new();
    // SAFETY: the function may run at any time. Coming after the driver's, it runs before them.
    WATCHING.call_once(|| _ = unsafe { libc::atexit(on_exit) });
    let mut handles = HANDLES.write().unwrap_or_else(PoisonError::into_inner);
    handles.insert(gpu.home().0, (gpu.this.clone(), gpu.context, gpu.stream));
}

pub(super) fn remove(home: Home) {
    HANDLES.write().unwrap_or_else(PoisonError::into_inner).remove(&home.0);
}

/// The handle with this home.
pub(crate) fn at(home: Home) -> Option<Arc<Gpu>> {
    handles().get(&home.0)?.0.upgrade()
}

/// Whether the stream of some handle is being captured, in this context, which is current.
pub(super) fn is_any_captured(context: usize) -> bool {
    let handles = handles();
    let streams = handles.values().filter(|handle| handle.1 == context).map(|handle| handle.2);
    // SAFETY: a handle leaves the list before its stream goes. Asking of the legacy stream is an
    // error while any stream that it would wait for is being captured.
    streams.chain([0]).any(|stream| unsafe { is_capturing(stream) } != Ok(false))
}

/// Has a new thread tidy a handle and let go of it. The handle leaks if there can be no thread, or if
/// the program is ending, when the driver could be shut down under one.
pub(super) fn tidy_elsewhere(gpu: Arc<Gpu>) {
    let gpu = ManuallyDrop::new(gpu);
    _ = std::thread::Builder::new().spawn(move || {
        let is_exiting = lock(&IS_EXITING);
        if !*is_exiting {
            let gpu = ManuallyDrop::into_inner(gpu);
            driver::log_failure(gpu.enter().map(|current| gpu.tidy(&current, false)));
        }
    });
}

extern "C" fn on_exit() {
    if driver::check_process().is_ok() {
        *lock(&IS_EXITING) = true;
        let live: Vec<_> = handles().values().filter_map(|handle| handle.0.upgrade()).collect();
        // The program's logger may rely on thread-locals that are gone, and panic.
        _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            live.iter().for_each(|gpu| gpu.announce_failures());
        }));
    }
}
