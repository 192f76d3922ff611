//! Sharing work among rayon's threads.

use std::ops::Range;

use rayon::prelude::*;

use super::panic::catch;
use crate::Result;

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
    if len < 2 * grain {
        return catch(|| work(0..len))?;
    }
    // Several parts a thread even out the load. A multiple of the grain keeps packets whole.
    let part = len.div_ceil(8 * rayon::current_num_threads()).next_multiple_of(grain);
    let starts = (0..len.div_ceil(part)).into_par_iter().map(|k| k * part);
    starts.try_for_each(|start| catch(|| work(start..len.min(start + part)))?)
}
