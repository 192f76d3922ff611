#[test]
fn has_kernel() {
    assert!(upstream::check(550_001, |x| x ^ 550_001));
}
