//! Windows: each result is a function of the elements around it.
//!
//! A [`Window`] says what that function is, and a stage applies it to an expression. Each device
//! evaluates the expression about once into [`Planes`], border included, and the window reads those
//! through [`Taps`], with no checks. All but the functions and the borders serve the other matx crates.

use crate::repeat;

mod border;
mod choice;
mod closures;
mod consumer;
mod fir;
mod folds;
mod job;
mod planes;
mod sized;
mod small;
mod stage;
mod taps;
mod window;

#[doc(hidden)]
pub use border::Edges;
pub use border::{Border, Clamp, Constant, Mirror, Reflect, Wrap};
#[doc(hidden)]
pub use choice::{Either, Windows};
pub(crate) use closures::{Extent, Fixed, OfWindow, Plane};
pub use closures::{stencil, stencil_1d, stencil_3d};
#[doc(hidden)]
pub use consumer::Consumer;
#[doc(hidden)]
pub use fir::{Fir, Placing};
#[doc(hidden)]
pub use folds::{CHUNK, Fold, Folds, Separable};
#[doc(hidden)]
pub use job::Job;
#[doc(hidden)]
pub use planes::{Planes, unit_bytes};
pub use sized::{Neighbours, stencil_sized};
pub(crate) use stage::check_size;
pub use stage::{LONGEST_SIDE, MOST_TAPS, Stencil};
#[doc(hidden)]
pub use stage::{WindowItem, Windowed};
#[doc(hidden)]
pub use taps::Taps;
pub(crate) use window::sweep;
#[doc(hidden)]
pub use window::{Form, Neighbourhood, Plain, Window, inlined, last_three, with_last};

/// Calls a closure with each number below a constant. Up to 128 calls are written out, since what is
/// indexed in a loop stays in memory.
#[macro_export]
#[doc(hidden)]
macro_rules! repeat {
    ($count:expr, |$k:ident| $body:expr) => {{
        use $crate::windows::inlined;
        #[allow(unused_mut)]
        let mut once = inlined(#[inline(always)] |$k: usize| $body);
        if const { $count > 128 } {
            (0..$count).for_each(once);
        } else if const { $count <= 8 } {
            $crate::repeat!(@ $count, |k| once(k); 0 1 2 3 4 5 6 7);
        } else {
            #[allow(unused_mut)]
            let mut eight = inlined(#[inline(always)] |first: usize| {
                $crate::repeat!(@ $count, |k| if first | k < $count { once(first | k) }; 0 1 2 3 4 5 6 7);
            });
            $crate::repeat!(@ $count, |k| eight(k); 0 8 16 24 32 40 48 56 64 72 80 88 96 104 112 120);
        }
    }};
    (@ $count:expr, |$k:ident| $body:expr; $($n:literal)*) => {$(
        if const { $n < $count } {
            let $k: usize = $n;
            $body;
        }
    )*};
}
