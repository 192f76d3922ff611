//! What executors build on: binding an expression to a shape, and evaluating it a packet at a time.
//!
//! These items serve the other matx crates, and may change in any release.

mod bind;
mod cursor;
mod depth;
mod describe;
mod divisor;
pub mod fault;
mod flat;
mod hints;
mod lines;
mod marker;
mod measured;
mod packet;
mod partition;
mod prefetch;
mod row_results;
mod sink;
mod source;
mod strided;
mod team;
mod tuned;
pub(crate) mod twins;

pub(crate) use bind::{Binder, Check, OwnShapes};
pub use bind::{Home, Homes, Reads};
pub use cursor::{Access, Cursor, Fusion, HOST_RUN, HOST_RUN_ELEMENT_BYTES, Mode, Single};
pub(crate) use cursor::{OnePacket, each_unrolled};
pub(crate) use depth::{Depth, Top};
pub use describe::{describe, without_paths};
pub use divisor::{Divisor, Unravel};
pub use flat::{Flat, Packed};
pub(crate) use hints::{Hints, larger};
pub use lines::Lines;
pub use marker::{NARROW, fence, fixed, frozen, global, here, on_gpu, reading, speculate};
pub use measured::Measured;
pub(crate) use measured::Sizing;
pub(crate) use packet::{ByLane, copy_words};
pub use packet::{Lanes, map_words, packet_len};
pub use partition::Partition;
pub(crate) use prefetch::prefetch;
pub use prefetch::prefetch_lines;
pub use row_results::RowResults;
pub use sink::{Assignment, Sink};
pub use source::Source;
pub use strided::Strided;
pub use team::{Alone, RowTeam};
pub use tuned::{Abreast, ByLoops, ByRows, Tuned, Tuning};
pub(crate) use twins::Twins;
pub use twins::{Memo, Motion};
