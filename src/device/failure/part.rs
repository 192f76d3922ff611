//! The bytes of a tensor that a run writes, and what is left of some when others are taken away.

use std::ops::Range;

use matx_core::Rank;
use matx_core::views::Layout;
use smallvec::SmallVec;

/// The most [`Stripes`] that a part is cut into.
const MOST_STRIPES: usize = 1024;

/// The destinations of a run.
pub(crate) type Parts = SmallVec<[Part; 1]>;

/// Some bytes of the memory with a key. The same elements give the same part, in whatever order.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Part {
    pub key: usize,
    /// The lowest run of neighbouring bytes.
    first: Range<usize>,
    /// The count and the spacing with which that repeats, innermost first.
    repeats: SmallVec<[(usize, usize); 1]>,
}

impl Part {
    #[inline]
    pub fn packed(key: usize, bytes: Range<usize>) -> Part {
        Part { key, first: bytes, repeats: SmallVec::new() }
    }

    /// The elements of a layout that has some, each once.
    pub fn new<R: Rank>(key: usize, layout: &Layout<[usize; 1], R>, element_bytes: usize) -> Part {
        let (strides, [start]) = (layout.byte_strides(), layout.origin);
        let grow =
            |run: usize, k: usize| (strides[k] == run as isize).then(|| run * layout.shape[k]);
        if let Some(bytes) = (0..R::N).rev().try_fold(element_bytes, grow) {
            return Part::packed(key, start..start + bytes);
        }
        Part::of_axes(key, layout.origin[0], layout.shape.as_ref(), strides.as_ref(), element_bytes)
    }

    fn of_axes(
        key: usize,
        origin: usize,
        lens: &[usize],
        strides: &[isize],
        mut run: usize,
    ) -> Part {
        let (mut start, mut axes) = (origin, SmallVec::<[(usize, usize); 8]>::new());
        for (&len, &stride) in
            lens.iter().zip(strides).rev().filter(|&(&len, _)| len > 1 && run > 0)
        {
            start = start.wrapping_add_signed(stride.min(0) * (len - 1) as isize);
            axes.push((len, stride.unsigned_abs()));
        }
        axes.sort_unstable_by_key(|&(_, spacing)| spacing);
        let mut repeats = SmallVec::<[(usize, usize); 1]>::new();
        for (len, spacing) in axes {
            match repeats.last_mut() {
                None if spacing == run => run *= len,
                Some((count, inner)) if spacing == *count * *inner => *count *= len,
                _ => repeats.push((len, spacing)),
            }
        }
        Part { key, first: start..start + run, repeats }
    }

    /// From its lowest byte to its highest.
    pub fn span(&self) -> Range<usize> {
        let reach: usize = self.repeats.iter().map(|(count, spacing)| (count - 1) * spacing).sum();
        self.first.start..self.first.end + reach
    }

    /// Just its bytes, unless that takes too many.
    pub(super) fn stripes(&self) -> Option<Vec<Stripes>> {
        let Some((&(rows, pitch), outer)) = self.repeats.split_first() else {
            return Some(vec![Stripes::solid(self.first.clone())]);
        };
        let (count, run) = (outer.iter().map(|&(count, _)| count).product(), self.first.len());
        let each = (0..count).flat_map(|k: usize| {
            let step = |(at, k), &(count, spacing)| (at + k % count * spacing, k / count);
            let start: usize = outer.iter().fold((self.first.start, k), step).0;
            let (span, phase) = (start..start + (rows - 1) * pitch + run, start % pitch);
            // A row may straddle a multiple of the pitch.
            [phase..pitch.min(phase + run), 0..(phase + run).saturating_sub(pitch)]
                .map(|band| Stripes::new(span.clone(), pitch, band))
        });
        (count <= MOST_STRIPES).then(|| each.flatten().collect())
    }
}

/// The addresses within `span` whose remainder by `pitch` is within `band`.
#[derive(Clone)]
pub(super) struct Stripes {
    span: Range<usize>,
    pitch: usize,
    band: Range<usize>,
}

impl Stripes {
    pub fn solid(span: Range<usize>) -> Stripes {
        Stripes { span, pitch: 1, band: 0..1 }
    }

    /// Those addresses, if there are any. One stripe is solid, which goes with any pitch.
    fn new(span: Range<usize>, pitch: usize, band: Range<usize>) -> Option<Stripes> {
        let (row, within) = (span.start - span.start % pitch, span.start % pitch);
        let row = if within < band.end { row } else { row + pitch };
        let first = span.start.max(row + band.start)..span.end.min(row + band.end);
        match () {
            _ if first.is_empty() => None,
            _ if band.len() == pitch => Some(Stripes::solid(span)),
            _ if span.end <= row + pitch + band.start => Some(Stripes::solid(first)),
            _ => Some(Stripes { span: first.start..span.end, pitch, band }),
        }
    }

    /// The addresses that are not in `cut`. If the two have different pitches, it is all of them.
    pub fn without(&self, cut: &Stripes) -> SmallVec<[Stripes; 4]> {
        let shared = self.span.start.max(cut.span.start)..self.span.end.min(cut.span.end);
        let pitch = self.pitch.max(cut.pitch);
        if shared.is_empty() || [self.pitch, cut.pitch].iter().any(|&own| own != 1 && own != pitch)
        {
            return smallvec::smallvec![self.clone()];
        }
        let [band, gone] =
            [self, cut].map(|of| if of.pitch == 1 { 0..pitch } else { of.band.clone() });
        let left = [
            (self.span.start..shared.start, band.clone()),
            (shared.clone(), band.start..band.end.min(gone.start)),
            (shared.clone(), band.start.max(gone.end)..band.end),
            (shared.end..self.span.end, band),
        ];
        left.into_iter().filter_map(|(span, band)| Stripes::new(span, pitch, band)).collect()
    }
}
