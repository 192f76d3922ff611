//! The kernel that resizes by area. Each thread sums a packet of columns down the rows that a result covers, into
//! shared memory. Then a thread for each result sums along those.

use core::fmt;
use core::marker::PhantomData;
use core::ops::Range;

use matx_core::engine::{Cursor, Divisor, Lanes, NARROW, Source};
use matx_core::imaging::{Averaging, Channel, Pixel, stored};
use matx_core::math::fma;
use matx_core::windows::Planes;
use matx_core::{Op, repeat};

use crate::grid::Grid;
use crate::intrinsics::Thread;
use crate::tailored::{Block, Lengths, share, shared};
use crate::{BLOCK_THREADS, Kernel};

/// The most pixels that a result covers along an axis. Beyond that, too few threads would have work.
pub const LARGEST_FACTOR: usize = 64;
/// The most packets of a row that a block takes.
const WIDEST: usize = 128;

/// From the image `O` to pixels of type `P`.
struct AreaKernel<O, P> {
    source: Source<O, [usize; 2]>,
    pass: Averaging,
    /// The blocks along a row, and the packets, the results across and the rows of results of each.
    across: Divisor,
    packets: Divisor,
    columns: Divisor,
    rows: usize,
    results: PhantomData<fn(P)>,
}

/// What a thread loads at once, or with `ONE` a packet of that.
struct Loads<O, const ONE: bool>(PhantomData<O>);

impl<O: Op, const ONE: bool> Lengths for Loads<O, ONE> {
    const PACKET: usize = match size_of::<O::Item>() {
        bytes @ (1 | 2) if !O::HINTS.computed => 16 / bytes,
        _ => 4,
    };
    const GROUPS: usize = match Self::PACKET * O::HINTS.loaded_bytes {
        _ if ONE || O::HINTS.computed => 1,
        ..=12 if Self::PACKET == 4 => 6,
        ..=16 if Self::PACKET <= 8 => 4,
        ..=48 => 2,
        _ => 1,
    };
}

impl<O: Op<Item: Pixel>, P> AreaKernel<O, P> {
    const PACKET: usize = Loads::<O, false>::PACKET;

    const HAS_INTEGERS: bool = <O::Item as Pixel>::Channel::MAX.is_some();
    /// What the weights and then the sums of [`raw`](Self::raw) channels are multiplied by. As powers of two,
    /// they change no digit.
    const SCALES: [f32; 2] =
        if Self::HAS_INTEGERS { [1.0 / f32::MIN_POSITIVE, 8_388_608.0] } else { [1.0; 2] };

    /// A channel. An integer's bits are taken as a subnormal float, which costs a GPU nothing.
    #[inline(always)]
    fn raw(pixel: O::Item, k: usize) -> f32 {
        let channel = stored(pixel, k);
        if Self::HAS_INTEGERS {
            f32::from_bits(channel.biased().to_bits() & 0xffff)
        } else {
            channel.to_f32()
        }
    }

    /// The bytes from one channel of the sums to the next, and from one row to the next.
    #[inline(always)]
    fn pitches(&self) -> [usize; 3] {
        let row = self.packets.get().wrapping_mul(Self::PACKET * size_of::<f32>());
        [row.wrapping_mul(self.rows), 0, row]
    }
}

impl<O: Op<Item: Pixel>, P: Pixel> Kernel for AreaKernel<O, P> {
    fn shared_bytes(&self) -> usize {
        P::CHANNELS * self.pitches()[0]
    }

    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "averaging kernel, in tiles of {:?}", [self.rows, self.columns.get()])
    }

    #[inline(always)]
    unsafe fn run(&self, thread: impl Thread) {
        let ([down, along], planes) =
            (&self.pass.spans, Planes::<f32>::new(shared(thread), self.pitches(), true));
        let (band, tile) = self.across.div_rem_narrow(thread.block_idx_x());
        let (top, left) = (band.wrapping_mul(self.rows), tile.wrapping_mul(self.columns.get()));
        let last = along.of(left.wrapping_add(self.columns.get()).min(along.to()).wrapping_sub(1));
        let (start, end) = (
            along.of(left).first / Self::PACKET * Self::PACKET,
            last.first.wrapping_add(last.len as usize),
        );

        let (row, packet) = self.packets.div_rem_narrow(thread.thread_idx_x());
        let (within, result) = (packet.wrapping_mul(Self::PACKET), top.wrapping_add(row));
        let column = start.wrapping_add(within);
        // SAFETY: each pixel is within the image, each place is within the planes, and the barrier parts the
        // writes of those from their reads.
        unsafe {
            if (row < self.rows) & (result < down.to()) & (column < end) {
                let (span, to) = (down.of(result), planes.down(0, row).along(within, Self::PACKET));
                if column.wrapping_add(Self::PACKET) <= along.from {
                    let (mut sums, mut k) = ([[0.0f32; 16]; 4], 0u32);
                    while k < span.len {
                        let groups = Loads::<O, false>::GROUPS;
                        let (first, more) = (
                            [span.first.wrapping_add(k as usize), column],
                            span.len.wrapping_sub(k).wrapping_sub(1),
                        );
                        let cursor = Cursor::<_, Block<Loads<O, false>>>::grouped(
                            first,
                            [1, 0],
                            more as usize,
                            NARROW,
                        );
                        let values = self.source.lanes(cursor);
                        repeat!(Loads::<O, false>::GROUPS, |group| if group as u32 <= more {
                            let weight =
                                span.weight(k.wrapping_add(group as u32)) * Self::SCALES[0];
                            repeat!(Self::PACKET, |lane| {
                                let pixel = values((group * Self::PACKET) | lane);
                                repeat!(P::CHANNELS, |c| sums[c][lane] =
                                    fma(weight, Self::raw(pixel, c), sums[c][lane]));
                            });
                        });
                        k = k.wrapping_add(groups as u32);
                    }
                    repeat!(P::CHANNELS, |c| to.part(c).put_packet(&Lanes::<
                        _,
                        Block<Loads<O, true>>,
                    >::from_fn(
                        |lane| sums[c][lane] * Self::SCALES[1]
                    )));
                } else {
                    for lane in 0..end.wrapping_sub(column) {
                        let at = |k: u32| {
                            [span.first.wrapping_add(k as usize), column.wrapping_add(lane)]
                        };
                        let sums = span.sums::<P, _>(
                            |k| self.source.get_within(at(k), NARROW),
                            |pixel, c| stored(pixel, c).to_f32(),
                        );
                        repeat!(P::CHANNELS, |c| to.part(c).put(lane, sums[c]));
                    }
                }
            }
            // A thread that has panicked has left its sums unwritten.
            if thread.sync_threads_count() < BLOCK_THREADS {
                return;
            }
            share(thread, self.rows.wrapping_mul(self.columns.get()) as u32, |item| {
                let (row, column) = self.columns.div_rem_narrow(item as usize);
                let at = [top.wrapping_add(row), left.wrapping_add(column)];
                if (at[0] < down.to()) & (at[1] < along.to()) {
                    let span = along.of(at[1]);
                    let from = planes.down(0, row).along(span.first.wrapping_sub(start), 1);
                    self.pass.write::<P>(
                        at,
                        span.sums::<P, _>(|k| k as usize, |k, c| from.part(c).get(k, false)),
                    );
                }
            });
        }
    }
}

/// Queues one pass, whose factors are at most [`LARGEST_FACTOR`].
///
/// # Safety
/// The source is prepared, with no axes merged, and has the shape and the channels that the pass needs. Nothing
/// else uses the results, `fills` lies within them, and both are at home on the grid.
///
/// # Errors
/// If the kernel cannot be started.
pub unsafe fn average<G: Grid, O: Op<Item: Pixel>, P: Pixel>(
    grid: &G,
    source: Source<O, [usize; 2]>,
    pass: Averaging,
    fills: Range<usize>,
) -> Result<(), G::Error> {
    let ([down, along], packet) = (pass.spans, AreaKernel::<O, P>::PACKET);
    // The pixels of so many results may start anywhere in a packet, and end anywhere in a pixel.
    let most = ((WIDEST - 1) * packet - 1) * along.to() / along.from;
    let across = along.to().div_ceil(most.min(4 * BLOCK_THREADS));
    let columns = along.to().div_ceil(across);
    let packets = ((columns * along.from).div_ceil(along.to()) + packet)
        .div_ceil(packet)
        .min(along.from.div_ceil(packet));
    let rows = (BLOCK_THREADS / packets).min(4096usize.div_ceil(columns));
    let [across, packets, columns] = [across, packets, columns].map(Divisor::new);
    let kernel =
        AreaKernel::<O, P> { source, pass, across, packets, columns, rows, results: PhantomData };
    // SAFETY: promised by the caller.
    unsafe { grid.launch(&kernel, across.get() * down.to().div_ceil(rows), fills) }
}
