//! The marks that the device compiler leaves in PTX, so that the library can tailor a kernel to a launch.
//!
//! A marked line is `mov.b32 RESULT, VALUE; // MARK OFFSET PLACE`, which is right as it stands. `OFFSET`
//! is that of a word in the parameter.

/// The word is the class of a node. Nodes of one class have one value at each `PLACE`.
pub const TWIN: &str = "matx.twin";
/// The word is a class. The result may be 1 if that has a value at this place.
pub const HAS_TWIN: &str = "matx.has_twin";
/// A comment by itself. No class has a value from there on, unless it is [`STEADY`].
pub const FORGET: &str = "matx.forget";
/// The value is the word.
pub const FIXED: &str = "matx.fixed";
/// A line with no word, which starts the body of a loop that is to be written out.
pub const UNROLL: &str = "matx.unroll";

/// Classes are below this, apart from their flags. Class 0 is none.
pub const CLASSES: usize = 64;
/// The flag of a class whose values a thread need compute only once.
pub const STEADY: usize = CLASSES;
/// The flag of a class whose values do not depend on the bits of a place from [`LANE_SHIFT`] on.
pub const SPREAD: usize = 2 * CLASSES;
/// The flag of a class that has one value for all lanes, so that only the low two bits of a place count.
pub const UNIFORM: usize = 4 * CLASSES;
/// Where the lane of an outer loop starts in a place.
pub const LANE_SHIFT: u32 = 8;

/// Within a line, it parts code for any GPU from the same in instructions of compute capability 8.0.
pub const ON_AMPERE: &str = " // matx.sm_80 ";
