//! Searches and compaction on the CPU.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use matx_core::engine::Source;
use matx_core::{Op, Rank};

use crate::device::buffer::vec_with_room;
use crate::device::cpu::reader::Reader;
use crate::device::cpu::threads;
use crate::device::lock;
use crate::error::Result;

/// The values that are read at once.
const CHUNK: usize = 1 << 13;

type Bits = [u64; CHUNK / 64];

/// An expression of `bool`, read a chunk at a time.
struct Chunked<'a, R> {
    reader: &'a dyn Reader<bool, R>,
    shape: R,
    len: usize,
    /// The fewest chunks worth another thread.
    grain: usize,
}

impl<'a, R: Rank> Chunked<'a, R> {
    /// # Safety
    /// The views are on the host.
    unsafe fn new<O: Op<Item = bool>>(source: &'a Source<O, R>) -> Self {
        let (shape, grain) = (source.shape, threads::grain(O::HINTS.computed) / CHUNK);
        Chunked { reader: source, shape, len: shape.as_ref().iter().product(), grain }
    }

    fn bits(&self, chunk: usize, buffer: &mut Vec<bool>) -> Bits {
        let positions = chunk * CHUNK..self.len.min((chunk + 1) * CHUNK);
        // SAFETY: the positions lie within the whole shape.
        unsafe { self.reader.read(R::ZERO, self.shape, positions, buffer) };
        buffer.resize(buffer.len().next_multiple_of(64), false);
        let mut bits = [0; _];
        for (word, flags) in bits.iter_mut().zip(buffer.as_chunks::<64>().0) {
            // The product gathers the low bit of each byte into the top byte.
            let byte = |flags: [bool; 8]| {
                (u64::from_le_bytes(flags.map(u8::from)).wrapping_mul(0x0102_0408_1020_4080) >> 56)
                    as u8
            };
            *word = u64::from_le_bytes(std::array::from_fn(|k| byte(flags.as_chunks().0[k])));
        }
        bits
    }

    fn first(&self) -> Result<Option<usize>> {
        let (next, best, chunks) =
            (AtomicUsize::new(0), AtomicUsize::new(usize::MAX), self.len.div_ceil(CHUNK));
        // Threads take batches in order, whatever part they were given, so none reads far ahead.
        threads::split(chunks, self.grain, &|_| {
            let mut buffer = Vec::new();
            loop {
                let start = next.fetch_add(self.grain, Ordering::Relaxed);
                for chunk in start..start + self.grain {
                    if chunk >= chunks || chunk * CHUNK > best.load(Ordering::Relaxed) {
                        return;
                    }
                    let bits = self.bits(chunk, &mut buffer);
                    if let Some(k) = bits.iter().position(|&word| word != 0) {
                        let position = chunk * CHUNK + k * 64 + bits[k].trailing_zeros() as usize;
                        best.fetch_min(position, Ordering::Relaxed);
                    }
                }
            }
        })?;
        Ok(Some(best.into_inner()).filter(|&position| position != usize::MAX))
    }

    fn marks(&self) -> Result<HostMarks> {
        let chunks = self.len.div_ceil(CHUNK);
        let mut bits = vec_with_room::<Bits>(chunks)?;
        let (parts, first) = (Mutex::new(Vec::new()), bits.as_mut_ptr().expose_provenance());
        threads::split(chunks, self.grain, &|chunks| {
            let (mut buffer, mut count) = (Vec::new(), 0);
            for chunk in chunks.clone() {
                let own = self.bits(chunk, &mut buffer);
                count += own.iter().map(|word| word.count_ones() as usize).sum::<usize>();
                // SAFETY: the vector has room for each chunk, and this is the one thread that has it.
                unsafe {
                    std::ptr::with_exposed_provenance_mut::<Bits>(first).add(chunk).write(own)
                };
            }
            lock(&parts).push(Share { chunks, offset: count });
        })?;
        // SAFETY: the parts cover the chunks.
        unsafe { bits.set_len(chunks) };
        let (mut parts, mut count) = (std::mem::take(&mut *lock(&parts)), 0);
        parts.sort_by_key(|part| part.chunks.start);
        for part in &mut parts {
            count += std::mem::replace(&mut part.offset, count);
        }
        Ok(HostMarks { bits, parts, count })
    }
}

/// The first position at which `source` is true.
///
/// # Safety
/// Its views are on the host.
pub(crate) unsafe fn first<O: Op<Item = bool>, R: Rank>(
    source: &Source<O, R>,
) -> Result<Option<usize>> {
    // SAFETY: promised by the caller.
    unsafe { Chunked::new(source) }.first()
}

struct Share {
    chunks: Range<usize>,
    /// The true values before it.
    offset: usize,
}

/// Which values of an expression are true, in a bit for each.
pub(crate) struct HostMarks {
    bits: Vec<Bits>,
    parts: Vec<Share>,
    pub count: usize,
}

impl HostMarks {
    /// # Safety
    /// The views are on the host.
    pub unsafe fn new<O: Op<Item = bool>, R: Rank>(source: &Source<O, R>) -> Result<HostMarks> {
        // SAFETY: promised by the caller.
        unsafe { Chunked::new(source) }.marks()
    }

    /// Calls `write(k, position)` for the `k`th true value, for each `k` below `capacity`.
    pub fn emit(&self, capacity: usize, write: impl Fn(usize, usize) + Sync) -> Result<()> {
        threads::split(self.parts.len(), 1, &|parts| {
            for part in &self.parts[parts] {
                let mut k = part.offset;
                for (start, mut word) in (part.chunks.start * CHUNK..)
                    .step_by(64)
                    .zip(self.bits[part.chunks.clone()].as_flattened().iter().copied())
                {
                    while word != 0 && k < capacity {
                        write(k, start + word.trailing_zeros() as usize);
                        (k, word) = (k + 1, word & (word - 1));
                    }
                }
            }
        })
    }
}
