use matx::prelude::*;

fn read_what_is_written(mut x: Tensor<f32, 2>) -> matx::Result<()> {
    x.assign(&x + x.t()).run()
}

fn capture_the_destination(mut x: Tensor<f32, 1>) -> matx::Result<()> {
    let source = x.view();
    x.assign(apply_idx(move |[i]| source[[i.saturating_sub(1)]])).run()
}

fn update_from_itself(mut x: Tensor<f32, 2>) -> matx::Result<()> {
    x.update(|old, other| old + other, x.t()).run()
}

fn write_one_tensor_twice(mut x: Tensor<f32, 1>) -> matx::Result<()> {
    (&mut x, &mut x).assign((1.0, 2.0)).run()
}

fn free_before_running(mut x: Tensor<f32, 1>, y: Tensor<f32, 1>) -> matx::Result<()> {
    let job = x.assign(&y);
    drop(y);
    job.run()
}

fn main() {}
