use matx::views::{Slice, SlicePart};

/// It drops an axis from the type, and keeps it in the layout.
struct Liar;

impl SlicePart for Liar {
    type Dropped<D: matx::Rank> = D::Larger;

    fn slice(self) -> Slice {
        Slice::Range { start: None, end: None, inclusive: false, step: 1 }
    }
}

fn main() {}
