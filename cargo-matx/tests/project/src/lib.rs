//! ```
//! assert!(upstream::check(440_001, |x| x ^ 440_001));
//! ```
//!
//! ```standalone_crate
//! assert!(upstream::check(440_003, |x| x ^ 440_003));
//! ```
