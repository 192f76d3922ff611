#[derive(Clone, Copy)]
struct Meddler;

impl matx::Op for Meddler {
    type Item = u8;
    type Rank = [usize; 0];
    const PACKET: usize = 3;
    const HINTS: matx_core::engine::Hints = todo!();

    fn size(&self) -> [usize; 0] {
        []
    }

    fn eval(&self, []: [usize; 0]) -> u8 {
        0
    }

    fn checked_size(&self, _: &mut matx_core::engine::Sizing) -> Result<[usize; 0], matx::ShapeError> {
        Ok([])
    }

    fn bind<R: matx::Rank>(&mut self, _: &mut matx_core::engine::Binder<R>) -> Result<(), matx::ShapeError> {
        Ok(())
    }

    fn label(&self, _: matx_core::engine::Check) -> Option<&'static str> {
        None
    }
}

fn main() {}
