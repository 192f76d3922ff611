use matx::prelude::*;

#[derive(Clone, Copy, Element)]
struct HoldsAPointer(&'static f32);

#[derive(Clone, Copy, Element)]
struct CannotBeZero(std::num::NonZeroU8);

#[derive(Clone, Copy, Element)]
enum NoZeroVariant {
    One = 1,
}

fn main() {}
