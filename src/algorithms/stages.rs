//! Computing the stages of a pass before that pass, each by its own algorithm.

use std::alloc::Layout;
use std::any::type_name;

use matx_core::engine::{Flat, Home, Measured, Source, without_paths};
use matx_core::stages::{Place, Planner, Sibling, Siblings, Stage, Staged, siblings_of};
use matx_core::{Element, Op, Rank, ShapeError};
use smallvec::SmallVec;

use super::pass::Pass;
use crate::device::buffer::layout_of;
use crate::error::{Error, Result};
use crate::plan::Plan;

/// The most reductions that share a pass.
const MOST_SIBLINGS: usize = 8;

/// Computes the stages of `source` that are not fused, and tells it where their results are.
///
/// # Safety
/// The plan's device holds the views, and the source is evaluated only while the plan lasts.
pub(super) unsafe fn prepare<O: Op, R: Rank>(
    plan: &mut Plan<'_>,
    source: &mut Source<O, R>,
) -> Result<()> {
    if let Some(share_pass) =
        const { if has_siblings::<O>() { Some(share_pass as SharePass<O, R>) } else { None } }
    {
        // SAFETY: promised by the caller.
        unsafe { share_pass(plan, source)? };
    }
    source.prepare(&mut Temporaries(plan))
}

/// An input, bound to a shape and [prepared](prepare).
///
/// # Safety
/// As there.
pub(super) unsafe fn flat<O: Op, R: Rank>(
    plan: &mut Plan<'_>,
    input: Measured<O>,
    shape: R,
) -> Result<Flat<O, R>> {
    let (mut flat, _) = Flat::bind(input, shape)?;
    // SAFETY: promised by the caller.
    unsafe { prepare(plan, &mut flat.source) }.map(|()| flat)
}

type SharePass<O, R> = unsafe fn(&mut Plan<'_>, &Source<O, R>) -> Result<()>;

/// Computes the reductions of `source` into one temporary, if they can share a pass.
///
/// # Safety
/// As for [`prepare`].
unsafe fn share_pass<O: Op, R: Rank>(plan: &mut Plan<'_>, source: &Source<O, R>) -> Result<()> {
    let siblings = siblings_of(source);
    let Some(list) = listed(plan, &siblings) else { return Ok(()) };
    // SAFETY: they can share a pass, and each address has room for its results.
    into_temporary(plan, &list, &mut |pass, addresses| unsafe { siblings.compute(addresses, pass) })
}

/// Computes a stage, or a tuple of them, straight to an address for each. Returns whether it has, which
/// it does if each has `len` results, and nothing else in the run reads them.
///
/// # Safety
/// As for [`prepare`]. Each address has room for `len` of its stage's results, and `len` is not 0.
pub(super) unsafe fn write_directly<O: Op, R: Rank>(
    pass: Pass<'_, '_, '_>,
    source: &mut Source<O, R>,
    addresses: &[usize],
    len: usize,
) -> Result<bool> {
    let mut lone = AreLone { plan: pass.plan, len, holds: true, ids: SmallVec::new() };
    source.prepare(&mut lone)?;
    if !lone.holds {
        return Ok(false);
    }
    let ids = lone.ids;
    if const { has_siblings::<O>() } {
        let siblings = siblings_of(source);
        if listed(pass.plan, &siblings).is_some_and(|list| list.len() == addresses.len()) {
            // SAFETY: they can share a pass, and the caller promises the room.
            return unsafe { siblings.compute(addresses, pass) }.map(|()| true);
        }
    }
    pass.plan.direct(ids.into_iter().zip(addresses.iter().copied()));
    source.prepare(&mut Destinations(pass)).map(|()| true)
}

const fn has_siblings<O: Op>() -> bool {
    matches!(O::HINTS.siblings, 2..=MOST_SIBLINGS) && O::HINTS.sibling_bytes <= 128
}

type List<'a> = SmallVec<[Sibling<'a>; MOST_SIBLINGS]>;

/// The reductions, if they can share a pass and that saves one.
fn listed<'a>(plan: &Plan<'_>, siblings: &'a impl Siblings) -> Option<List<'a>> {
    let mut list = List::new();
    siblings.each(&mut |sibling| list.push(sibling));
    can_share(plan, &list).then_some(list)
}

fn can_share(plan: &Plan<'_>, list: &[Sibling<'_>]) -> bool {
    let Some(first) = list.first() else { return false };
    let copies = |own: &Sibling<'_>| list.iter().filter(|other| other.id == own.id).count();
    let fits = |own: &Sibling<'_>| {
        let is_due = !own.is_fused && own.results.0 > 0 && plan.place_of(own.id).is_none();
        is_due
            && (own.from, own.axes) == (first.from, first.axes)
            && (own.is_cheap || copies(own) == 1)
    };
    copies(first) < list.len() && list.iter().all(fits)
}

/// Has `compute` fill one temporary with the results of all of `list`, at the addresses that it is given.
fn into_temporary(
    plan: &mut Plan<'_>,
    list: &[Sibling<'_>],
    compute: &mut dyn FnMut(Pass<'_, '_, '_>, &[usize]) -> Result<()>,
) -> Result<()> {
    let (mut layout, mut offsets) =
        (Layout::new::<()>(), SmallVec::<[usize; MOST_SIBLINGS]>::new());
    for Sibling { results: (len, each), .. } in list {
        let own = Layout::from_size_align(len.saturating_mul(each.size()), each.align().max(16));
        let (all, offset) = own
            .and_then(|own| layout.extend(own))
            .map_err(|_| ShapeError::new(format_args!("the size of {len} results overflows")))?;
        layout = all;
        offsets.push(offset);
    }
    let describe = || {
        format!(
            "{} results each of {}",
            list[0].results.0,
            list.iter().map(|own| own.name).collect::<Vec<_>>().join(", ")
        )
    };
    let is_plain = list.iter().all(|own| own.is_plain);
    let place = plan.temporary(layout, is_plain, &describe)?;
    offsets.iter_mut().for_each(|offset| *offset += place.address);
    fill(plan, place, layout.size(), is_plain, &mut |pass| compute(pass, &offsets))?;
    list.iter()
        .zip(offsets)
        .for_each(|(own, address)| plan.note(own.id, Place { address, ..place }));
    Ok(())
}

fn fill(
    plan: &mut Plan<'_>,
    place: Place,
    bytes: usize,
    is_plain: bool,
    compute: &mut dyn FnMut(Pass<'_, '_, '_>) -> Result<()>,
) -> Result<()> {
    let (address, end) = (place.address, place.address + if is_plain { bytes } else { 0 });
    plan.fill(place, bytes, &mut |plan, runner| {
        compute(Pass { plan, runner, address, strides: None, fills: address..end })
    })
}

/// Computes each stage into a temporary, once.
struct Temporaries<'p, 'a>(&'p mut Plan<'a>);

impl Planner for Temporaries<'_, '_> {
    type Error = Error;

    fn stage<S: Stage>(&mut self, stage: &mut Staged<S>) -> Result<()> {
        if stage.is_fused() {
            // A transform sees to its own input, as it may fuse another.
            return if S::HINTS.transforms > 0 { Ok(()) } else { stage.prepare_input(self) };
        }
        let place = match self.0.place_of(stage.id()) {
            Some(place) => place,
            None => {
                let (shape, is_plain) = (stage.size(), S::Item::PLAIN);
                let len = matx_core::shape::count(shape)?;
                let describe =
                    || format!("{}: {} {shape:?}", S::NAME, without_paths(type_name::<S::Item>()));
                let layout = layout_of::<S::Item>(len)?;
                let place = self.0.temporary(layout, is_plain, &describe)?;
                if len > 0 {
                    // SAFETY: the temporary has room for the results.
                    fill(self.0, place, layout.size(), is_plain, &mut |pass| unsafe {
                        stage.compute(pass)
                    })?;
                }
                self.0.note(stage.id(), place);
                place
            }
        };
        // SAFETY: the results stay there while the plan lasts, which is as long as its scope.
        unsafe { stage.set_place(place) };
        Ok(())
    }
}

/// Tells a stage that feeds a tree on the CPU where its first result would be.
pub(super) struct Pointer(pub usize);

impl Planner for Pointer {
    type Error = Error;
    const IS_THOROUGH: bool = false;

    #[inline]
    fn stage<S: Stage>(&mut self, stage: &mut Staged<S>) -> Result<()> {
        if stage.is_fused() {
            let place = Place { address: self.0, home: Home::HOST, key: 0, scope: usize::MAX };
            // SAFETY: only those at hand are read. No code of the user's sees a fused stage.
            unsafe { stage.set_place(place) };
        }
        Ok(())
    }
}

/// Finds whether each stage has so many results, is used once, and is still to be computed.
struct AreLone<'p, 'a> {
    plan: &'p Plan<'a>,
    len: usize,
    holds: bool,
    ids: SmallVec<[usize; 4]>,
}

impl Planner for AreLone<'_, '_> {
    type Error = Error;

    fn stage<S: Stage>(&mut self, stage: &mut Staged<S>) -> Result<()> {
        self.holds &= matx_core::shape::count(stage.size())? == self.len
            && self.plan.uses(stage.id()) == 1
            && self.plan.place_of(stage.id()).is_none();
        self.ids.push(stage.id());
        Ok(())
    }
}

/// Computes each stage to its destination, unless the other of a pair has.
struct Destinations<'p, 'a, 'run>(Pass<'p, 'a, 'run>);

impl Planner for Destinations<'_, '_, '_> {
    type Error = Error;

    fn stage<S: Stage>(&mut self, stage: &mut Staged<S>) -> Result<()> {
        let Pass { plan, runner, strides, fills, .. } = &mut self.0;
        let Some(address) = plan.take_destination(stage.id()) else { return Ok(()) };
        // SAFETY: `write_directly` was promised the room.
        unsafe {
            stage.compute(Pass {
                plan,
                runner: *runner,
                address,
                strides: *strides,
                fills: fills.clone(),
            })
        }
    }
}
