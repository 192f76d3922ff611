// What the canary's kernel computes. The tool compiles this too, to know the right answers.

/// Takes a loop, branches, a table that holds pointers, wide integers and floats.
pub fn answer(seed: u32, weights: &[u32; 8]) -> u32 {
    const NAMES: [&[u8]; 3] = [b"red", b"green", b"blue"];
    let mut total = seed;
    for k in 0..4 {
        total = match total % 4 {
            0 => total.wrapping_mul(0x9e37_79b9) ^ k,
            1 => total.rotate_left(7).wrapping_add(NAMES[total as usize % 3][1].into()),
            2 => ((u128::from(total) * 0x1234_5678_9abc_def1) >> 50) as u32,
            _ => (total as f32 * 0.75) as u32,
        };
        total = total.wrapping_add(weights[total as usize % 8]);
    }
    total
}

/// The weights of the answer that the compiler must work out by itself.
pub const WEIGHTS: [u32; 8] = [3, 1, 4, 1, 5, 9, 2, 6];
