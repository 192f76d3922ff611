//! Where a kernel leaves word of a panic. Each launch that can panic has a slot of its own.

/// The slots that launches take in turn, and so the most of them that can be unfinished.
pub const RING_SLOTS: usize = 1 << 13;

/// The slots after those. Each serves a graph that the host program has captured.
pub const FIXED_SLOTS: usize = 1 << 12;

const SLOTS: usize = RING_SLOTS + FIXED_SLOTS;

/// The slot of the launch whose third parameter is `ticket`. In the ring it counts from
/// [`Claims::first`], so that a graph can be replayed with other slots and the same parameters.
#[inline(always)]
pub const fn slot_of(ticket: u32, first: u32) -> usize {
    let in_ring = ticket.wrapping_add(first) % RING_SLOTS as u32;
    (if ticket >= RING_SLOTS as u32 { ticket } else { in_ring }) as usize
}

/// The first panic of a launch.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Fault {
    /// The kernel's [`key`](crate::Kernel::key).
    pub key: u64,
    /// Numbers for the message.
    pub values: [u64; 2],
    /// The address of a `&'static Location` of the host's, or 0.
    pub caller: u64,
    /// One more than the position in [`sites`](crate::Kernel::sites), or 0 if nothing has panicked.
    pub site: u64,
}

/// What the host and one launch tell each other.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Slot {
    /// The launch's panic.
    pub fault: Fault,
    /// The start and the end of the bytes to zero if it panics.
    pub fills: [u64; 2],
    /// In a fixed slot, nonzero once its graph has been launched.
    pub launched: u64,
}

/// All slots. They lie in host memory that the GPU can write, so finding no panic costs no copy.
#[repr(C)]
pub struct Slots {
    /// The slots.
    pub each: [Slot; SLOTS],
    /// Nonzero if some launch has panicked since the host cleared it.
    pub any: u64,
}

/// What panicking threads race for, in device memory. Its address is the home of a GPU handle.
#[repr(C)]
pub struct Claims {
    /// The device address of the [`Slots`].
    pub slots: u64,
    /// The slot of ticket 0.
    pub first: u32,
    /// For each slot, nonzero once a thread has taken the right to write it.
    pub taken: [u32; SLOTS],
}
