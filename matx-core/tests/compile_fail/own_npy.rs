/// Not every byte of a file would be one of these.
#[derive(Clone, Copy, matx::Element)]
struct Flags(bool, bool);

impl matx::npy::Npy for Flags {}

fn main() {}
