//! Sharing work among rayon's threads.

use std::ops::Range;
use std::sync::atomic::{AtomicPtr, Ordering};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::panic::catch;
use super::scope::Scope;
use crate::device::fork;
use crate::error::{Error, Result};

/// The fewest elements worth handing to another thread. Less if each may be costly.
pub(crate) const fn grain(computed: bool) -> usize {
    if computed { 1 << 13 } else { 1 << 16 }
}

/// Calls `work` on parts that together make up `0..len`, each at least `grain` long if `len` is.
/// Short work stays on this thread.
pub(crate) fn split(len: usize, grain: usize, work: &(dyn Fn(Range<usize>) + Sync)) -> Result<()> {
    try_split(len, grain, &|part| {
        work(part);
        Ok(())
    })
}

/// [`split`], for work that can fail.
pub(crate) fn try_split(
    len: usize,
    grain: usize,
    work: &(dyn Fn(Range<usize>) -> Result<()> + Sync),
) -> Result<()> {
    fork::watch();
    let scope = Scope::current();
    if len < 2 * grain {
        return catch(scope, || work(0..len))?;
    }
    on_pool(|| {
        // Several parts a thread even out the load. A multiple of the grain keeps packets whole.
        let part = len.div_ceil(8 * rayon::current_num_threads()).next_multiple_of(grain);
        let starts = (0..len.div_ceil(part)).into_par_iter().map(|k| k * part);
        starts.try_for_each(|start| catch(scope, || work(start..len.min(start + part)))?)
    })
}

/// Calls `work`, which uses rayon, where rayon has threads. A forked child has none of its parent's,
/// so it makes a pool of its own.
pub(crate) fn on_pool<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    /// With no lock, since one that another thread held at the fork would never be released.
    static POOL: AtomicPtr<(usize, ThreadPool)> = AtomicPtr::new(std::ptr::null_mut());

    let generation = fork::generation();
    if rayon::current_thread_index().is_some() {
        return work();
    } else if generation == 0 {
        // Rayon panics if it cannot start its threads.
        return catch(Scope::current(), work)?;
    }
    loop {
        let last = POOL.load(Ordering::Acquire);
        // SAFETY: a pool that has been stored is never freed.
        if let Some((_, pool)) = unsafe { last.as_ref() }.filter(|pool| pool.0 == generation) {
            return pool.install(work);
        }
        let unavailable =
            |why| Error::Unavailable(format!("cannot start threads in a forked process: {why}"));
        let new = Box::into_raw(Box::new((
            generation,
            ThreadPoolBuilder::new().build().map_err(unavailable)?,
        )));
        if POOL.compare_exchange(last, new, Ordering::AcqRel, Ordering::Acquire).is_err() {
            // SAFETY: no other thread has seen it.
            drop(unsafe { Box::from_raw(new) });
        }
    }
}

/// How many threads [`split`] would use.
pub(crate) fn count() -> Result<usize> {
    fork::watch();
    on_pool(|| Ok(rayon::current_num_threads()))
}

/// Cuts a range into pieces of this length, and what is left.
pub(crate) fn pieces(range: Range<usize>, len: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(len).map(move |first| first..range.end.min(first + len))
}
