//! The recursion in `core`'s sorts and selections, as loops over a stack of fixed size.
//!
//! A GPU faults when its call stack overflows, so no kernel may recurse. These functions go only as
//! deep as a logarithm of their slice's length, and that slice lies on the stack. They keep their
//! algorithm, so equal keys end up in the same order as on the CPU.

use std::collections::HashSet;

use anyhow::Result;

use super::{names, panics, provenance};
use crate::llvm::{Block, Builder, Module, Opcode, Target, Type, Value};

/// Returns whether there was any. Everything but the recursive calls has been inlined.
pub fn remove(module: &Module, target: &Target) -> Result<bool> {
    let is_sort =
        |function: &Value| names::is_in(&names::path(&function.name()), &["core::slice::sort::"]);
    let mut functions = module.functions();
    functions.retain(|function| is_sort(function) && !own_calls(*function).is_empty());
    if functions.is_empty() {
        return Ok(false);
    }
    // Each takes its slice first. If that cannot be traced to a slot, it may be in any.
    let is_outermost = |call: &Value| {
        call.opcode() == Opcode::Call && !functions.contains(&call.block().function())
    };
    let calls = functions.iter().flat_map(|function| function.users()).filter(is_outermost);
    let mut sorted: Vec<_> = calls.flat_map(|call| provenance::roots(call.operand(0))).collect();
    if sorted.iter().any(|root| root.opcode() != Opcode::Alloca) {
        sorted = module.functions().into_iter().flat_map(slots).collect();
    }
    let longest =
        sorted.iter().map(|slot| target.size_of(slot.allocated_type())).max().unwrap_or(0);
    // Quicksort stops at twice the logarithm, and may then call another sort. The selections divide
    // their slice by eight or more at each level.
    let most_frames = 2 * u64::from(longest.max(2).ilog2()) + 4;
    functions
        .into_iter()
        .try_for_each(|function| to_loop(module, target, function, most_frames))?;
    Ok(true)
}

fn own_calls(function: Value) -> Vec<Value> {
    let code = function.instructions().into_iter();
    code.filter(|call| call.opcode() == Opcode::Call && call.callee() == function).collect()
}

fn slots(function: Value) -> Vec<Value> {
    function.instructions().into_iter().filter(|slot| slot.opcode() == Opcode::Alloca).collect()
}

fn to_loop(module: &Module, target: &Target, function: Value, most_frames: u64) -> Result<()> {
    // A new first block holds the slots, and passes the arguments to the old one as a call will.
    let (start, word) = (function.entry_block(), Type::int(32));
    let builder = Builder::at_end(start.insert_before());
    slots(function).into_iter().for_each(|slot| builder.take(slot));
    let parameters: Vec<_> =
        (0..function.parameter_count()).map(|k| function.parameter(k)).collect();
    let passed: Vec<_> = parameters.iter().map(|parameter| builder.slot(parameter.ty())).collect();
    let result = Some(function.value_type().result())
        .filter(|&ty| ty != Type::void())
        .map(|ty| builder.slot(ty));
    let (depth, sites) = (builder.slot(word), builder.slot(word.array(most_frames)));
    for (&parameter, &slot) in parameters.iter().zip(&passed) {
        parameter.replace_uses(Builder::at_start(start).load(parameter.ty(), slot));
        builder.store(parameter, slot);
    }
    builder.store(word.zero(), depth);
    builder.branch(start);

    // Each call then ends a block, and whatever passes between blocks does so in a slot.
    target.run_on(function, c"reg2mem")?;
    let calls = own_calls(function);
    let resumptions: Vec<_> = calls.iter().map(|&call| split_after(call)).collect();
    for (call, &block) in calls.iter().zip(&resumptions) {
        result.inspect(|&slot| call.replace_uses(Builder::at_start(block).load(call.ty(), slot)));
    }
    target.run_on(function, c"reg2mem")?;

    let in_frame = |builder: &Builder, ty, stack| {
        builder.element_pointer(ty, stack, &[builder.load(word, depth)])
    };
    let mut kept = slots(function);
    kept.retain(|&slot| {
        ![Some(depth), Some(sites), result].contains(&Some(slot)) && outlives(slot, &calls)
    });
    for slot in kept {
        // The optimiser may have aligned the slot beyond its size, and each frame's must be so aligned.
        let (bytes, align) = (target.size_of(slot.allocated_type()), slot.alignment().into());
        let ty = match bytes.is_multiple_of(align) {
            true => slot.allocated_type(),
            false => Type::int(8).array(bytes.next_multiple_of(align)),
        };
        let stack = Builder::before(slot).slot(ty.array(most_frames));
        stack.set_alignment(slot.alignment());
        // In the list's order, so that each build makes the same code.
        while let Some(&user) = slot.users().first() {
            match is_lifetime(user, "") {
                true => user.erase(),
                false => user.replace_operand(slot, in_frame(&Builder::before(user), ty, stack)),
            }
        }
        slot.erase();
    }

    let [returning, resuming, leaving, too_deep] = [(); 4].map(|()| function.append_block());
    for instruction in function.instructions() {
        if instruction.opcode() == Opcode::Return {
            builder.move_before(instruction);
            result.inspect(|&slot| _ = builder.store(instruction.operand(0), slot));
            builder.branch(returning);
            instruction.erase();
        } else if instruction.opcode() == Opcode::Call {
            // A tail call promises to touch none of this function's slots, which now hold its callers' too.
            instruction.clear_tail();
        }
    }
    builder.move_to_end(returning);
    builder.branch_if(builder.equal(builder.load(word, depth), word.zero()), leaving, resuming);
    builder.move_to_end(leaving);
    match result {
        Some(slot) => builder.return_value(builder.load(slot.allocated_type(), slot)),
        None => builder.return_void(),
    };
    builder.move_to_end(too_deep);
    panics::raise(module, &builder, "a sort went too deep for a GPU's stack");
    builder.unreachable();
    builder.move_to_end(resuming);
    builder.store(builder.binary(Opcode::Sub, builder.load(word, depth), word.constant(1)), depth);
    let resume =
        builder.switch(builder.load(word, in_frame(&builder, word, sites)), resumptions[0]);

    for ((k, call), resumption) in (0..).zip(calls).zip(resumptions) {
        resume.add_case(word.constant(k), resumption);
        builder.move_before(call);
        call.arguments()
            .into_iter()
            .zip(&passed)
            .for_each(|(value, &slot)| _ = builder.store(value, slot));
        builder.store(word.constant(k), in_frame(&builder, word, sites));
        let deeper = builder.binary(Opcode::Add, builder.load(word, depth), word.constant(1));
        builder.store(deeper, depth);
        builder.branch_if(builder.equal(deeper, word.constant(most_frames)), too_deep, start);
        call.erase_to_end();
    }
    Ok(())
}

/// Moves what follows an instruction into a new block. The function has no phis.
fn split_after(instruction: Value) -> Block {
    let block = instruction.block().function().append_block();
    let builder = Builder::at_end(block);
    while let Some(next) = instruction.next() {
        builder.take(next);
    }
    Builder::at_end(instruction.block()).branch(block);
    block
}

fn is_lifetime(call: Value, end: &str) -> bool {
    call.called_name().is_some_and(|name| name.starts_with(&format!("llvm.lifetime.{end}")))
}

/// Whether a slot may hold something that is needed after one of these calls.
fn outlives(slot: Value, calls: &[Value]) -> bool {
    let (users, ty) = (slot.users(), slot.allocated_type());
    let those = |test: &dyn Fn(Value) -> bool| -> Vec<_> {
        users.iter().copied().filter(|&user| test(user)).collect()
    };
    let loads = those(&|user| user.opcode() == Opcode::Load);
    let stores = those(&|user| {
        user.opcode() == Opcode::Store && user.operand(0).ty() == ty && user.operand(0) != slot
    });
    if loads.len() + stores.len() == users.len() {
        return reaches(calls, &loads, &stores);
    }
    let starts = those(&|user| is_lifetime(user, "start"));
    starts.is_empty() || reaches(&starts, calls, &those(&|user| is_lifetime(user, "end")))
}

/// Whether control can pass from one of these instructions to a goal, with no barrier between.
fn reaches(from: &[Value], goals: &[Value], barriers: &[Value]) -> bool {
    let marked: HashSet<_> =
        goals.iter().chain(barriers).map(|instruction| instruction.block()).collect();
    let (mut unvisited, mut seen): (Vec<_>, _) =
        (from.iter().filter_map(|from| from.next()).collect(), HashSet::new());
    while let Some(first) = unvisited.pop() {
        let rest =
            std::iter::successors(marked.contains(&first.block()).then_some(first), |at| at.next());
        match rest.into_iter().find(|at| goals.contains(at) || barriers.contains(at)) {
            Some(found) if goals.contains(&found) => return true,
            Some(_) => {}
            None => {
                let next =
                    first.block().successors().into_iter().filter(|&block| seen.insert(block));
                unvisited.extend(next.filter_map(|block| block.instructions().next()));
            }
        }
    }
    false
}
