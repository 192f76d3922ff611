//! Many threads at once.

use matx::prelude::*;
use matx::{Error, Event, Pinned};

use crate::support::{Result, assert_error, second_handle};

const _: fn() = || {
    fn is_shared<T: Send + Sync>() {}
    is_shared::<(Device, Tensor<f32, 2>, View<u8, 1>, ViewMut<u8, 1>, Event, Pinned<u8>, Error)>();
};

#[test]
fn sixteen_threads_get_right_results_and_hear_only_of_their_own_panics() -> Result {
    let shared = Tensor::from_vec([5000], (0..5000i64).collect())?;
    let work = |id: i64| -> Result {
        // Half of them share the default handle.
        let own = if id % 2 == 0 { Device::global()?.clone() } else { second_handle() };
        for round in 0..40 {
            let scaled = (&shared * id + round).to_tensor()?;
            assert_eq!(scaled.sum().item()?, 12_497_500 * id + 5000 * round);
            // This one takes two kernels, with scratch memory between them.
            let many = scaled.view().broadcast_to([40, 5000])?;
            assert_eq!(many.sum().item()?, 40 * (12_497_500 * id + 5000 * round));
            assert_eq!(scaled.find(77 * id + round)?, Some([77]));

            let (moved, divisor) = (scaled.to_device(&own)?, (id + round) % 4);
            match apply(move |x| x / divisor, &moved).to_vec() {
                Ok(quotients) => assert_eq!(quotients[9], (9 * id + round) / divisor),
                error => {
                    assert_error(error, &[if divisor == 0 { "divide by zero" } else { "no error" }])
                }
            }
        }
        assert!(matches!(
            Tensor::<u8, 1>::zeros_on(&own, [1 << 48]),
            Err(Error::OutOfMemory { .. })
        ));
        assert_eq!(shared.to_device(&own)?.sum().item()?, 12_497_500);
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (1..=16).map(|id| scope.spawn(move || work(id))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}
