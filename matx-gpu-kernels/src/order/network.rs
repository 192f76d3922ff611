//! Sorting short lines, each within one block, by a bitonic network.
//!
//! Each thread holds a run of neighbouring words. Most steps compare words of one thread, some those of a warp, and a
//! few go through shared memory. The time does not depend on the data.

use core::fmt;
use core::ops::Range;

use matx_core::engine::Lines;
use matx_core::{Element, repeat};

use crate::grid::Grid;
use crate::intrinsics::{Thread, WARP_THREADS};
use crate::tailored::{share, small};
use crate::{BLOCK_THREADS, Kernel, warp};

/// The words that a thread holds.
const fn run<W>() -> usize {
    match size_of::<W>() {
        ..=4 => 32,
        5..=8 => 16,
        9..=16 => 8,
        _ => 4,
    }
}

/// The most words of a line.
pub const fn longest<W>() -> usize {
    run::<W>() * BLOCK_THREADS
}

/// Some words of a block, in shared memory. A gap after each run keeps the threads in different banks.
#[derive(Clone, Copy)]
pub struct Sorted<W> {
    words: *mut W,
    first: u32,
}

impl<W> Sorted<W> {
    #[inline(always)]
    fn slot(self, k: u32) -> *mut W {
        let k = self.first.wrapping_add(k);
        self.words.wrapping_add(k.wrapping_add(k / run::<W>() as u32) as usize)
    }

    /// Word `k` of the line.
    ///
    /// # Safety
    /// The line has so many.
    #[inline(always)]
    pub unsafe fn get(self, k: usize) -> W {
        // SAFETY: promised by the caller.
        unsafe { self.slot(k as u32).read() }
    }
}

/// A thread's words.
struct Run<W>([W; 32]);

impl<W: Element + PartialOrd> Run<W> {
    /// Puts in order each two words whose numbers differ in these bits.
    #[inline(never)]
    fn within(&mut self, bits: usize) {
        repeat!(run::<W>(), |k| {
            let other = (k ^ bits) % run::<W>();
            if k < other {
                let (a, b) = (self.0[k], self.0[other]);
                (self.0[k], self.0[other]) = if b < a { (b, a) } else { (a, b) };
            }
        });
    }

    /// The same for all bits from `first` down, in turn.
    #[inline(always)]
    fn finish(&mut self, first: usize) {
        repeat!(run::<W>().ilog2() as usize, |step| if first >> step > 0 {
            self.within(first >> step);
        });
    }

    /// The same between the threads whose numbers differ in these bits. If `TURNED`, the other's words count from the end.
    ///
    /// # Safety
    /// The whole block calls this, and nothing else uses `all`.
    #[inline(never)]
    unsafe fn between<const TURNED: bool>(
        &mut self,
        thread: impl Thread,
        all: Sorted<W>,
        bits: usize,
    ) {
        let (id, last) = (thread.thread_idx_x(), run::<W>() - 1);
        let (partner, is_low) = (id ^ bits, id < id ^ bits);
        let kept = |own: W, other: W| if (own < other) == is_low { own } else { other };
        // SAFETY: no thread has exited, and barriers part the writes from the reads.
        unsafe {
            if bits < WARP_THREADS {
                let theirs = |word: W| {
                    warp::shuffle_words(thread, word, partner % WARP_THREADS).assume_init()
                };
                repeat!(run::<W>() / 2, |k| {
                    let (a, b) = (self.0[k], self.0[last ^ k]);
                    let (c, d) =
                        if TURNED { (theirs(b), theirs(a)) } else { (theirs(a), theirs(b)) };
                    (self.0[k], self.0[last ^ k]) = (kept(a, c), kept(b, d));
                });
            } else {
                self.write(Self::of(all, id));
                thread.sync_threads();
                let theirs = Self::of(all, partner);
                repeat!(run::<W>(), |k| self.0[k] =
                    kept(self.0[k], theirs.wrapping_add(if TURNED { last ^ k } else { k }).read()));
                thread.sync_threads();
            }
        }
    }

    /// Where a thread's words are.
    #[inline(always)]
    fn of(all: Sorted<W>, id: usize) -> *mut W {
        all.slot(id.wrapping_mul(run::<W>()) as u32)
    }

    /// # Safety
    /// There is room for them, and nothing else uses that.
    #[inline(always)]
    unsafe fn write(&self, to: *mut W) {
        // SAFETY: promised by the caller.
        repeat!(run::<W>(), |k| unsafe { to.wrapping_add(k).write(self.0[k]) });
    }
}

/// Sorts each `2^len_log2` of a block's words.
///
/// # Safety
/// The whole block calls this, with all words written before a barrier.
#[inline(never)]
unsafe fn sort_block<W: Element + PartialOrd>(thread: impl Thread, all: Sorted<W>, len_log2: u32) {
    let (own, len) = (Run::of(all, thread.thread_idx_x()), 1usize.wrapping_shl(len_log2));
    // SAFETY: promised by the caller.
    unsafe {
        let mut words = Run([own.read(); 32]);
        repeat!(run::<W>(), |k| words.0[k] = own.wrapping_add(k).read());
        repeat!(run::<W>().ilog2() as usize, |step| if 2 << step <= len {
            words.within((2usize << step).wrapping_sub(1));
            words.finish(1 << step >> 1);
        });
        let mut threads = 2usize;
        while threads <= len / run::<W>() {
            words.between::<true>(thread, all, threads.wrapping_sub(1));
            let mut bit = threads / 4;
            while bit > 0 {
                words.between::<false>(thread, all, bit);
                bit /= 2;
            }
            words.finish(run::<W>() / 2);
            threads <<= 1;
        }
        words.write(own);
    }
    thread.sync_threads();
}

struct Network<W, L, S> {
    lines: Lines,
    kept: usize,
    /// Of those two lengths, rounded up.
    log2: [usize; 2],
    last: W,
    load: L,
    store: S,
}

impl<W: Element + PartialOrd, L, S> Kernel for Network<W, L, S>
where
    L: Fn(usize, usize) -> W + Sync,
    S: Fn(usize, usize, Sorted<W>) + Sync,
{
    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sorting network, over {} lines of {}", self.lines.count, self.lines.len)
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let all = Sorted { words: thread.shared::<W>(longest::<W>() + BLOCK_THREADS), first: 0 };
        let (len_log2, kept_log2) = (small(self.log2[0]), small(self.log2[1]));
        let lines_log2 = longest::<W>().ilog2().wrapping_sub(len_log2);
        let first = thread.block_idx_x().wrapping_shl(lines_log2);
        let (lines, len) = (
            self.lines.count.wrapping_sub(first).min(longest::<W>()) as u32,
            self.lines.len as u32,
        );
        // Neighbouring threads take neighbours in memory.
        let low = |number: u32, log2: u32| number & !u32::MAX.wrapping_shl(log2);
        let place = |number: u32, log2: u32| match self.lines.are_rows() {
            true => (number.wrapping_shr(log2), low(number, log2)),
            false => (low(number, lines_log2), number.wrapping_shr(lines_log2)),
        };
        let line_of = |line: u32| Sorted { first: line.wrapping_shl(len_log2), ..all };
        // SAFETY: each word has one writer, and the block stops unless all have been written.
        unsafe {
            share(thread, (longest::<W>() / 4) as u32, |number| {
                let own = |turn: u32| {
                    place(
                        number.wrapping_add(turn.wrapping_mul(longest::<W>() as u32 / 4)),
                        len_log2,
                    )
                };
                let load = |(line, k): (u32, u32)| {
                    let near = (line.min(lines.wrapping_sub(1)), k.min(len.wrapping_sub(1)));
                    let word = (self.load)(first.wrapping_add(near.0 as usize), near.1 as usize);
                    if near == (line, k) { word } else { self.last }
                };
                let words = [load(own(0)), load(own(1)), load(own(2)), load(own(3))];
                repeat!(4, |turn| {
                    let (line, k) = own(turn as u32);
                    line_of(line).slot(k).write(words[turn]);
                });
            });
            if thread.sync_threads_count() < BLOCK_THREADS {
                return;
            }
            sort_block(thread, all, len_log2);
        }
        share(thread, 1u32.wrapping_shl(lines_log2.wrapping_add(kept_log2)), |number| {
            let (line, k) = place(number, kept_log2);
            if (line < lines) & (k < self.kept as u32) {
                (self.store)(first.wrapping_add(line as usize), k as usize, line_of(line));
            }
        });
    }
}

/// Queues a sort of each line's words `load(line, k)`, and then `store(line, k, words)` for each `k` below `kept`.
/// No word comes after `last`.
///
/// # Safety
/// Both are sound at the grid's home, and `fills` is as for [`Grid::launch`]. There are lines, and `kept` is from
/// 1 to their length, which is at most [`longest`].
///
/// # Errors
/// If the grid fails.
pub unsafe fn sort<G: Grid, W: Element + PartialOrd>(
    grid: &G,
    (lines, kept): (Lines, usize),
    (load, last): (impl Fn(usize, usize) -> W + Sync, W),
    store: impl Fn(usize, usize, Sorted<W>) + Sync,
    fills: Range<usize>,
) -> Result<(), G::Error> {
    let log2 = [lines.len, kept].map(|len| len.next_power_of_two().ilog2() as usize);
    let blocks = lines.count.div_ceil(longest::<W>() >> log2[0]);
    // SAFETY: promised by the caller.
    unsafe { grid.launch(&Network { lines, kept, log2, last, load, store }, blocks, fills) }
}
