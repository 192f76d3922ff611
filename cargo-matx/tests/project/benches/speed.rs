fn main() {
    println!("bench kernel: {}", upstream::check(660_001, |x| x ^ 660_001));
}
