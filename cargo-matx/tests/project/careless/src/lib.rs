//! A dependency with an expression that a GPU cannot run.

use matx::prelude::*;

/// Why an expression that captures an array of references has no kernel.
#[inline(never)]
pub fn captures_references(references: [&f32; 1]) -> String {
    let mut out = Tensor::<f32, 1>::zeros([64]).unwrap();
    out.map_inplace(move |x| x + *references[0]).ptx().unwrap_err().to_string() // in a dependency
}
