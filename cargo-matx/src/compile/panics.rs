//! Panics. A kernel records which site it reached and exits the thread, since a trap would destroy
//! the CUDA context.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::outline::Outliner;
use super::{constants, names};
use crate::llvm::{Builder, Kind, Module, Opcode, Target, Type, Value};

/// The messages of panics that take values, and how many.
const WITH_VALUES: &[(&str, usize, &str)] = &[
    (
        "core::panicking::panic_bounds_check",
        2,
        "index out of bounds: the len is {1} but the index is {0}",
    ),
    (
        "matx_core::engine::fault::out_of_bounds",
        2,
        "index {0} is out of bounds for an axis of length {1}",
    ),
    (
        "matx_core::engine::fault::bad_take",
        3,
        "index {signed} is out of bounds for an axis of length {1}, in the `take` at {caller}",
    ),
    (
        "matx_core::engine::fault::bad_scatter",
        3,
        "index {signed} is out of bounds for a length of {1}, in the scatter at {caller}",
    ),
    (
        "matx_core::engine::fault::bad_bin",
        3,
        "{signed} is not one of the {1} bins of the `bincount` at {caller}",
    ),
    (
        "matx_core::engine::fault::bad_edge",
        3,
        "the edges or points given at {caller} must not decrease or be NaN, but number {0} is {float}",
    ),
];

/// The messages of others, by the end of the function's name.
const MESSAGES: &[(&str, &str)] = &[
    ("fault::wrong_side", "a view was read on another device than the one that holds its tensor"),
    ("_add_overflow", "attempt to add with overflow"),
    ("_sub_overflow", "attempt to subtract with overflow"),
    ("_mul_overflow", "attempt to multiply with overflow"),
    ("_div_overflow", "attempt to divide with overflow"),
    ("_rem_overflow", "attempt to calculate the remainder with overflow"),
    ("_neg_overflow", "attempt to negate with overflow"),
    ("_shl_overflow", "attempt to shift left with overflow"),
    ("_shr_overflow", "attempt to shift right with overflow"),
    ("_div_by_zero", "attempt to divide by zero"),
    ("_rem_by_zero", "attempt to calculate the remainder with a divisor of zero"),
    ("option::unwrap_failed", "called `Option::unwrap()` on a `None` value"),
    ("slice_index_fail", "a range is out of bounds for a slice"),
    ("assert_failed", "an assertion failed"),
    ("assert_failed_inner", "an assertion failed"),
];

/// Panics whose first argument is their text, or a format string.
const WITH_TEXT: &[&str] = &[
    "panic",
    "panic_fmt",
    "panic_nounwind",
    "panic_nounwind_fmt",
    "expect_failed",
    "unwrap_failed",
    "begin_panic",
];

const UNKNOWN: &str = "explicit panic (a GPU does not format messages)";

impl Outliner<'_, '_> {
    /// If `callee` starts a panic, calls [`names::PANIC`] in its place and returns true.
    pub fn panic(&mut self, callee: Value, path: &str, arguments: &[Value]) -> bool {
        let raises = names::is_in(path, names::STANDARD)
            && !names::is_in(path, &["std::process::"])
            || names::is_in(path, &["matx_core::engine::fault::"]);
        // The host optimiser may have changed a local function's arguments, so those are followed.
        if !raises
            || callee.attribute("noreturn").is_none()
            || callee.is_local() && !path.contains("begin_panic")
        {
            return false;
        }
        let path = path.split("::<").next().unwrap_or(path);
        let (pointer, word) = (Type::pointer(), Type::int(64));
        let pointer_or_null = |argument: Option<&Value>| {
            argument.copied().filter(|a| a.ty().is_pointer()).unwrap_or(pointer.zero())
        };
        let has_text = WITH_TEXT.iter().any(|name| path.rsplit("::").next() == Some(name))
            && arguments.len() > 1;
        let (count, message) = match WITH_VALUES.iter().find(|entry| entry.0 == path) {
            Some(&(_, count, message)) => (count, message),
            None => {
                let known = MESSAGES.iter().find(|(end, _)| path.ends_with(end));
                (0, known.map_or(UNKNOWN, |entry| entry.1))
            }
        };
        let [first, second, third] = [0, 1, 2].map(|k| match arguments[..count].get(k) {
            Some(&value) if value.ty().is_pointer() => {
                self.builder.cast(Opcode::PtrToInt, value, word)
            }
            value => value.copied().unwrap_or(word.zero()),
        });
        let text = pointer_or_null(arguments.first().filter(|_| has_text));
        let location = pointer_or_null(arguments.last());
        call_panic(&self.module, &self.builder, [text, location], message, [first, second, third]);
        true
    }
}

/// Calls [`names::PANIC`] with a message of our own, and no place in the source.
pub fn raise(module: &Module, builder: &Builder, message: &str) {
    call_panic(module, builder, [Type::pointer().zero(); 2], message, [Type::int(64).zero(); 3]);
}

fn call_panic(
    module: &Module,
    builder: &Builder,
    [text, location]: [Value; 2],
    default: &str,
    values: [Value; 3],
) {
    let default = module.add_constant(Value::bytes_of(default.as_bytes()));
    let arguments = [&[text, default, location][..], &values].concat();
    let ty =
        Type::void().function(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>());
    builder.call(
        module.declare(names::PANIC, ty, &["noreturn", "nounwind", "cold", "nomerge"]),
        &arguments,
    );
}

/// Sends every panic to one block that records it. Returns each site's message and location.
pub fn lower(module: &Module, target: &Target, key: u64) -> Result<Vec<(String, String)>> {
    let body = module.function(names::BODY).context("the kernel has no body")?;
    let record = module.function(names::RECORD_PANIC).context("the kernel cannot record panics")?;
    let exit = module.intrinsic("llvm.nvvm.exit", &[]).context("LLVM has no nvvm.exit")?;
    let (word, report) = (Type::int(64), body.append_block());
    let builder = Builder::at_end(report);
    let (site, values) = (builder.phi(Type::int(32)), [word; 3].map(|ty| builder.phi(ty)));
    builder.call(
        record,
        &[&[body.parameter(2), word.constant(key), builder.resize(site, word)], &values[..]]
            .concat(),
    );
    builder.return_void();
    record.set_linkage(crate::llvm::Linkage::Internal);

    let mut sites = Vec::new();
    for call in module.calls_of(names::PANIC) {
        let (block, arguments) = (call.block(), call.arguments());
        builder.move_before(call);
        if block.function() != body {
            // These are `libm`'s and the recorder's own debug checks, which hold.
            builder.call(exit, &[]);
            call.erase();
            continue;
        }
        // A format string has control bytes among its text.
        let text = constants::text(arguments[0]).filter(|text| !text.chars().any(char::is_control));
        // The host would follow a pointer for this word, so the user's own text must not have it.
        let text = text.map(|text| text.replace(matx_abi::CALLER, "{ caller }"));
        let message = text.or_else(|| constants::text(arguments[1])).unwrap_or(UNKNOWN.into());
        let mut number = |location: String| {
            let entry = (message.clone(), location);
            let known = sites.iter().position(|site| *site == entry);
            site.ty().constant(known.unwrap_or_else(|| (sites.len(), sites.push(entry)).0) as u64)
        };
        // The host optimiser may have merged panics that differ only in their location.
        let mut chosen = None;
        for (candidate, location) in locations(arguments[2]) {
            let own = number(location);
            chosen = Some(chosen.map_or(own, |other| {
                builder.select(builder.equal(arguments[2], candidate), own, other)
            }));
        }
        site.add_incoming(chosen.unwrap_or_else(|| number(String::new())), block);
        values.iter().zip(&arguments[3..]).for_each(|(phi, &value)| phi.add_incoming(value, block));
        builder.branch(report);
        call.erase_to_end();
    }
    target.run(module, c"function(unreachableblockelim),always-inline,globaldce")?;
    Ok(sites)
}

/// The `Location` constants that a pointer may be, each with its text.
fn locations(pointer: Value) -> Vec<(Value, String)> {
    let (mut found, mut seen, mut unvisited) = (Vec::new(), HashSet::new(), vec![pointer]);
    while let Some(value) = unvisited.pop() {
        match value.opcode() {
            _ if !seen.insert(value) => {}
            Opcode::Phi | Opcode::Select => unvisited.extend(value.operands()),
            _ => found.extend(location(value).map(|text| (value, text))),
        }
    }
    found
}

/// A `Location` is a pointer to its file, then that name's length, a line and a column.
fn location(pointer: Value) -> Option<String> {
    let value = constants::pointee(pointer).filter(|value| value.kind() == Kind::Struct)?;
    let [file, rest] = value.operands()[..] else { return None };
    let rest = rest.as_bytes()?;
    let number = |at: usize| Some(u32::from_le_bytes(rest.get(at..at + 4)?.try_into().ok()?));
    Some(format!("{}:{}:{}", constants::text(file)?, number(8)?, number(12)?))
}
