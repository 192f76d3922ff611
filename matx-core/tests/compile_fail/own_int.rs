#[derive(Clone, Copy, Debug)]
struct Fickle;

impl matx::shape::Int for Fickle {
    fn wide(self) -> i128 {
        0
    }
}

fn main() {}
