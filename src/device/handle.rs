//! Where tensors live and expressions run.

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use matx_core::engine::{Home, Homes};

use crate::device::cuda::{self, Gpu};
use crate::device::failure::host;
use crate::error::{Error, Result};

/// The CPU, or a handle to a GPU with one in-order stream.
///
/// Clones are the same handle. Two handles to one GPU have separate streams and separate tensors.
///
/// ```
/// use matx::prelude::*;
///
/// let cpu = Device::cpu();
/// let t = Tensor::from_vec_on(&cpu, [2], vec![1, 2])?;
/// assert_eq!(t.device(), &cpu);
/// # Ok::<(), matx::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(Option<Arc<Gpu>>);

pub(crate) static CPU: Device = Device::cpu();

impl Device {
    /// The CPU. Expressions run on the current rayon pool, and are finished when `run` returns.
    pub const fn cpu() -> Device {
        Device(None)
    }

    /// A new handle to GPU number `ordinal`. Expressions are queued, and run in order.
    ///
    /// # Errors
    /// If that GPU cannot be used, or the program was built without `cargo matx`.
    pub fn cuda(ordinal: usize) -> Result<Device> {
        Gpu::open(ordinal).map(Device::from_gpu)
    }

    /// The device of tensors made without naming one: what `MATX_DEVICE` says (`cpu`, `cuda` or
    /// `cuda:N`), or else the first usable GPU, or else the CPU. It is chosen once.
    ///
    /// # Errors
    /// If `MATX_DEVICE` is malformed or names a GPU that cannot be used.
    pub fn global() -> Result<&'static Device> {
        static GLOBAL: OnceLock<Result<Device>> = OnceLock::new();
        let choose = || match std::env::var_os("MATX_DEVICE").filter(|name| !name.is_empty()) {
            None => Ok(Device(cuda::first_usable())),
            Some(name) => name.to_string_lossy().parse().map_err(|why| {
                Error::Unavailable(format!("MATX_DEVICE={}: {why}", name.display()))
            }),
        };
        GLOBAL.get_or_init(choose).as_ref().map_err(Error::clone)
    }

    /// Whether this is a GPU.
    pub fn is_gpu(&self) -> bool {
        self.0.is_some()
    }

    /// Waits until all queued work is done.
    ///
    /// # Errors
    /// If a run has failed on this GPU handle, and neither a wait nor a read has reported that yet.
    /// The thread that queued it hears of it here even if another has. The CPU reports from `run`.
    pub fn synchronize(&self) -> Result<()> {
        self.gpu().map_or(Ok(()), Gpu::synchronize)
    }

    pub(crate) fn from_gpu(gpu: Arc<Gpu>) -> Device {
        Device(Some(gpu))
    }

    pub(crate) fn gpu(&self) -> Option<&Gpu> {
        self.0.as_deref()
    }

    pub(crate) fn home(&self) -> Home {
        self.gpu().map_or(Home::HOST, Gpu::home)
    }

    /// The device of a live view.
    pub(crate) fn at(home: Home) -> Device {
        Device(if home == Home::HOST || home.failed_key().is_some() {
            None
        } else {
            cuda::handles::at(home)
        })
    }

    /// The device on which an expression with these views runs.
    pub(crate) fn of(homes: Homes) -> Result<Device> {
        match homes {
            Homes::Anywhere => Device::global().cloned(),
            Homes::One(home) | Homes::Apart(home, _) => {
                let device = Device::at(home);
                device.check_holds(homes).map(|()| device)
            }
        }
    }

    /// Checks that views with these homes are all on this device, and on the CPU that none has failed.
    pub(crate) fn check_holds(&self, homes: Homes) -> Result<()> {
        match Homes::One(self.home()).and(homes) {
            Homes::Apart(a, b) => {
                if let Some(key) = a.failed_key().or(b.failed_key()).filter(|_| !self.is_gpu()) {
                    return Err(host::error(key));
                }
                let other = Device::at(if a == self.home() { b } else { a });
                Err(Error::WrongDevice {
                    expected: format!("{self:?}"),
                    found: format!("{other:?}"),
                })
            }
            _ => Ok(()),
        }
    }
}

/// Opens `cpu`, `cuda` or `cuda:N`.
impl FromStr for Device {
    type Err = Error;

    fn from_str(name: &str) -> Result<Device> {
        match name.trim().to_ascii_lowercase().as_str() {
            "cpu" => Ok(Device::cpu()),
            "cuda" => Device::cuda(0),
            other => match other.strip_prefix("cuda:").map(str::parse) {
                Some(Ok(ordinal)) => Device::cuda(ordinal),
                _ => Err(Error::Unavailable(format!(
                    "`{name}` is not a device: write cpu, cuda or cuda:N"
                ))),
            },
        }
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Device) -> bool {
        self.home() == other.home()
    }
}

impl Eq for Device {}

/// Prints `cpu`, or the like of `cuda:0 (NVIDIA H100)`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.gpu().map_or("cpu", Gpu::name))
    }
}

/// Also tells the handles of one GPU apart.
impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")?;
        self.gpu().map_or(Ok(()), |gpu| write!(f, " handle {:#x}", gpu.home().0))
    }
}
