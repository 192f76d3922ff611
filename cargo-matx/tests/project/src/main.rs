const OFFSET: u32 = 123_451;

fn main() {
    println!("own kernel: {}", upstream::check(OFFSET, |x| x.wrapping_mul(x) ^ OFFSET));
    println!("calls a dependency: {}", upstream::check(770_001, |x| upstream::scale(x) ^ 2));
    println!("in a dependency: {}", upstream::has_own_kernel());
    let halve = |x: u32| (matx::f16::from_f32(x as f32).to_f32() / 2.0) as u32 ^ 330_001;
    println!("half floats: {}", upstream::check(330_001, halve));
    let twice =
        |x: u32| (upstream::length(x.into()) + upstream::inline_length(x.into())) as u32 ^ 550_001;
    println!("one function twice: {}", upstream::check(550_001, twice));
    println!("offset {OFFSET}, user flag {}", cfg!(user_flag));
}
