fn main() {
    methods::check_all();
    println!("all agree on {}", matx::Device::global().unwrap());
}
