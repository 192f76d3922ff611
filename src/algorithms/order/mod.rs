//! Passes that sort, or that select with no full sort.

mod cpu;
mod long;

use matx_core::engine::{Flat, Lines, Measured, Partition};
use matx_core::order::{Between, Key, Order, Ordered, Ranked};
use matx_core::stages::Half;
use matx_core::{Element, Op, Rank};
use matx_gpu_kernels::grid::element;
use matx_gpu_kernels::order::radix::{Alone, Numbers, Places, Values};
use matx_gpu_kernels::order::{network, select, top};

use self::cpu::Reading;
use self::long::Long;
use super::pass::Pass;
use super::reduce::cpu::Table;
use super::stages::{flat, prepare};
use crate::device::cpu::vectors;
use crate::error::Result;
use crate::plan::{Host, Plan, Runner};

/// Has the CPU do `work` with the lines of an input, which it may also read by position.
///
/// # Safety
/// The views are on the host, and the lines are the input's.
unsafe fn on_host<O: Op>(
    (plan, host): (&mut Plan<'_>, Host<'_>),
    (input, lines): (Measured<O>, Lines),
    name: &str,
    work: impl FnOnce(&Reading<'_, O::Item>, Flat<O, O::Rank>) -> Result<()>,
) -> Result<()> {
    let (mut input, _) = Partition::new(input, O::Rank::each(|k| lines.has_axis(k)))?;
    // SAFETY: promised by the caller.
    let table = unsafe {
        prepare(plan, &mut input.source)?;
        vectors::share(&mut input.source);
        Table::new(&input)
    };
    let reading = Reading {
        along: &|line, items, into| table.read_along(line, items, into),
        across: &|lines, item, into| table.read_across(lines, item, into),
        is_along: table.along,
        lines,
    };
    host.perform(
        || format!("{name} loop, over {} lines of {}", lines.count, lines.len),
        || work(&reading, Flat::new(input.source)),
    )
}

/// [`Algorithms::sort`](matx_core::stages::Algorithms::sort).
///
/// # Safety
/// As there, and the plan's device holds the views.
pub(super) unsafe fn sort<T: Ordered, O: Op<Item = T>>(
    Pass { plan, runner, address, fills, .. }: Pass<'_, '_, '_>,
    input: Measured<O>,
    order @ Order { lines, .. }: Order,
) -> Result<()> {
    // SAFETY: each result is stored once, and the caller promises the rest.
    unsafe {
        match runner {
            Runner::Cpu(host) => on_host((plan, host), (input, lines), "sorting", |reading, _| {
                cpu::sort(reading, order, address)
            }),
            Runner::Gpu(grid) if lines.len <= network::longest::<T::Key>() => {
                let flat = flat(plan, input, input.shape())?;
                let load =
                    move |line, k| order.turn(flat.get(order.lines.position(line, k)).exact_key());
                let store = move |line, k, keys: network::Sorted<_>| {
                    element::<T>(address, order.lines.position(line, k))
                        .write(T::from_key(order.turn(keys.get(k))))
                };
                network::sort(&grid, (lines, lines.len), (load, T::Key::LAST), store, fills)
            }
            Runner::Gpu(grid) => {
                let mut long = Long::new(
                    plan,
                    grid,
                    order,
                    &[(address, lines.items() * size_of::<T>())],
                    size_of::<T>(),
                );
                let items = long.source(0, input, input.shape())?;
                long.sort::<Numbers<T, false>, Alone>((items, None), [address, 0])
            }
        }
    }
}

/// [`Algorithms::argsort`](matx_core::stages::Algorithms::argsort).
///
/// # Safety
/// As there, and the plan's device holds the views.
pub(super) unsafe fn argsort<T: Ordered, O: Op<Item = T>>(
    Pass { plan, runner, address, fills, .. }: Pass<'_, '_, '_>,
    input: Measured<O>,
    order @ Order { lines, .. }: Order,
) -> Result<()> {
    // SAFETY: each result is stored once, and the caller promises the rest.
    unsafe {
        match runner {
            Runner::Cpu(host) => on_host((plan, host), (input, lines), "sorting", |reading, _| {
                cpu::argsort(reading, order, address)
            }),
            Runner::Gpu(grid) if lines.len <= network::longest::<Ranked<T::Key>>() => {
                let store = move |line, k, words: network::Sorted<Ranked<_>>| {
                    element::<i64>(address, order.lines.position(line, k))
                        .write(words.get(k).at.into())
                };
                network::sort(
                    &grid,
                    (lines, lines.len),
                    (ranked(flat(plan, input, input.shape())?, order), Ranked::LAST),
                    store,
                    fills,
                )
            }
            Runner::Gpu(grid) => {
                let mut long = Long::new(
                    plan,
                    grid,
                    order,
                    &[(address, lines.items() * size_of::<i64>())],
                    size_of::<T>(),
                );
                let is_narrow = lines.len <= u32::MAX as usize;
                if !is_narrow && size_of::<T>() > 2 {
                    // The indices take more of the room than the keys would.
                    long.station::<u64>(1, 1)?;
                }
                let items = long.source(0, input, input.shape())?;
                match is_narrow {
                    true => long.sort::<Numbers<T, true>, Places<u32>>((items, None), [0, address]),
                    false => {
                        long.sort::<Numbers<T, true>, Places<u64>>((items, None), [0, address])
                    }
                }
            }
        }
    }
}

/// The function from a line and a place on it to the key and the place.
///
/// # Safety
/// That is called only with what the input has, at its home.
unsafe fn ranked<O: Op<Item: Ordered>, R: Rank>(
    flat: Flat<O, R>,
    order: Order,
) -> impl Fn(usize, usize) -> Ranked<<O::Item as Ordered>::Key> + Sync {
    move |line, k| {
        // SAFETY: promised by the caller.
        Ranked::new(order.turn(unsafe { flat.get(order.lines.position(line, k)) }.tied_key()), k)
    }
}

/// [`Algorithms::sort_by_key`](matx_core::stages::Algorithms::sort_by_key).
///
/// # Safety
/// As there, and the plan's device holds the views.
pub(super) unsafe fn sort_by_key<T: Ordered, K: Op<Item = T>, V: Op<Item: Element>>(
    mut pass: Pass<'_, '_, '_>,
    (keys, values): (Measured<K>, Measured<V>),
    order @ Order { lines, .. }: Order,
    half: Half,
) -> Result<()> {
    let (results, shape) = (pass.both::<T, V::Item>(half, lines.items())?, keys.shape());
    let Pass { plan, runner, fills, .. } = pass;
    // SAFETY: each result is stored once, from a place on its own line, and the caller promises the rest.
    unsafe {
        let mover = |keys: Flat<K, K::Rank>, values: Flat<V, K::Rank>| {
            move |line: usize, k: usize, from: usize| {
                let (to, from) = (lines.position(line, k), lines.position(line, from));
                if results[0] != 0 {
                    element::<T>(results[0], to).write(keys.get(from));
                }
                if results[1] != 0 {
                    element::<V::Item>(results[1], to).write(values.get(from));
                }
            }
        };
        match runner {
            Runner::Cpu(host) => {
                let values = flat(plan, values, shape)?;
                on_host((plan, host), (keys, lines), "sorting", |reading, keys| {
                    cpu::rank(reading, order, 0, mover(keys, values))
                })
            }
            Runner::Gpu(grid) if lines.len <= network::longest::<Ranked<T::Key>>() => {
                let keys = flat(plan, keys, shape)?;
                let mover = mover(keys, flat(plan, values, shape)?);
                let store = move |line, k, words: network::Sorted<Ranked<_>>| {
                    mover(line, k, words.get(k).place())
                };
                network::sort(
                    &grid,
                    (lines, lines.len),
                    (ranked(keys, order), Ranked::LAST),
                    store,
                    fills,
                )
            }
            Runner::Gpu(grid) => {
                let sizes = [size_of::<T>(), size_of::<V::Item>()];
                let rooms = [0, 1].map(|k| (results[k], lines.items().saturating_mul(sizes[k])));
                let mut long = Long::new(plan, grid, order, &rooms, size_of::<T>());
                let source = (long.source(0, keys, shape)?, Some(long.source(1, values, shape)?));
                long.sort::<Numbers<T, true>, Values<V::Item>>(source, results)
            }
        }
    }
}

/// [`Algorithms::top`](matx_core::stages::Algorithms::top).
///
/// # Safety
/// As there, and the plan's device holds the views.
pub(super) unsafe fn top<T: Ordered, O: Op<Item = T>>(
    mut pass: Pass<'_, '_, '_>,
    input: Measured<O>,
    (order, k): (Order, usize),
    half: Half,
) -> Result<()> {
    let (lines, firsts) = (order.lines, order.lines.with_len(k));
    let results @ [items, indices] = pass.both::<T, i64>(half, firsts.items())?;
    let Pass { plan, runner, fills, .. } = pass;
    // SAFETY: each result is stored once, from a place on its own line, and the caller promises the rest.
    unsafe {
        match runner {
            Runner::Gpu(grid) => {
                top::top(&grid, flat(plan, input, input.shape())?, (order, k), (results, fills))
            }
            Runner::Cpu(host) => {
                on_host((plan, host), (input, lines), "selecting", |reading, flat| {
                    cpu::top(reading, (order, k), &|line, k, from| {
                        if items != 0 {
                            element::<T>(items, firsts.position(line, k))
                                .write(flat.get(lines.position(line, from)));
                        }
                        if indices != 0 {
                            element::<i64>(indices, firsts.position(line, k)).write(from as i64);
                        }
                    })
                })
            }
        }
    }
}

/// [`Algorithms::quantile`](matx_core::stages::Algorithms::quantile).
///
/// # Safety
/// As there, and the plan's device holds the views.
pub(super) unsafe fn quantile<O: Op<Item: Ordered>>(
    Pass { plan, runner, address, fills, .. }: Pass<'_, '_, '_>,
    input: Measured<O>,
    lines: Lines,
    between: Between,
) -> Result<()> {
    // SAFETY: promised by the caller.
    unsafe {
        match runner {
            Runner::Gpu(grid) => select::quantile(
                &grid,
                flat(plan, input, input.shape())?,
                (lines, between),
                (address, fills),
            ),
            Runner::Cpu(host) => {
                on_host((plan, host), (input, lines), "selecting", |reading, _| {
                    cpu::quantile(reading, between, address)
                })
            }
        }
    }
}
