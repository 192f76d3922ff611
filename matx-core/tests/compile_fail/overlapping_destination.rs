use matx::prelude::*;

fn write_through_a_broadcast(x: Tensor<f32, 1>) -> matx::Result<()> {
    x.broadcast_to([4, 4])?.assign(1.0).run()
}

fn broadcast_a_mutable_view(mut x: Tensor<f32, 1>) {
    let _ = x.view_mut().broadcast_to([4, 4]);
}

fn overlap_mutable_windows(mut x: Tensor<f32, 1>) {
    let _ = x.view_mut().windows(0, 2, 1);
}

fn main() {}
