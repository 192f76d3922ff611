//! A `cust` program that shares its stream and a buffer with matx. It needs a GPU to run, and the
//! toolkit's stub of libcuda to build: `cargo matx run -p matx-cust-example`. With no toolkit, set
//! `CUDA_LIBRARY_PATH` to a folder that has the stub in `lib64`.

use cust::prelude::*;
use matx::interop::cust::{device, view, view_mut};
use matx::prelude::{Destination, Reduce, Views};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = cust::quick_init()?;
    let stream = Stream::new(StreamFlags::NON_BLOCKING, None)?;
    let mut buffer = DeviceBuffer::from_slice(&[1.0f32, 2., 3., 4., 5., 6.])?;
    cust::context::CurrentContext::synchronize()?;

    // SAFETY: the handle is dropped before the stream, and the buffer is read only after a wait.
    let total = unsafe {
        let device = device(&context, &stream)?;
        view_mut(&device, &mut buffer, [2, 3])?
            .slice(matx::s![1])?
            .map_inplace(|x| x * 10.0)
            .run()?;
        view(&device, &buffer, [6])?.sum().item()?
    };
    assert_eq!((buffer.as_host_vec()?, total), (vec![1., 2., 3., 40., 50., 60.], 156.));
    println!("cust and matx shared a buffer, whose sum is {total}");
    Ok(())
}
