/// No texture has a format of three bytes.
#[derive(Clone, Copy, matx::Element)]
struct Odd([u8; 3]);

impl From<u8> for Odd {
    fn from(level: u8) -> Odd {
        Odd([level; 3])
    }
}

impl matx::imaging::Channel for Odd {
    const MAX: Option<f32> = Some(1.0);

    fn biased(self) -> f32 {
        0.0
    }

    fn from_f32(_: f32) -> Odd {
        Odd([0; 3])
    }
}

fn main() {}
