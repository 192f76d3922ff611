//! Tracing each memory access to where its pointer came from.
//!
//! A kernel may touch its parameter, its stack, constants, shared memory, and addresses that pass
//! through the `global` marker, as only views' do. A pointer that is read from the parameter, as a
//! captured reference is, points into the host, and would fault.

use std::collections::{HashMap, HashSet};

use super::{names, validate};
use crate::llvm::{Kind, Opcode, Target, Value};

/// Constant addresses below this are dangling pointers to nothing, which are never read.
const DANGLING: i64 = 1 << 16;

/// What a word may be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Origin {
    /// An address in this stack slot.
    Slot(Value),
    /// An address in the parameter.
    Parameter,
    /// An address in a constant, or one that is never followed.
    Constant,
    /// An address in a tensor or in shared memory.
    Device,
    /// A word of the parameter. If it is an address, it is the host's.
    Captured,
    /// Data. It shares its place with an address in the likes of `Result<&str, usize>`.
    Number,
}

/// The instructions that may access host memory.
pub fn host_accesses(code: &[Value], target: &Target) -> Vec<Value> {
    let mut tracer =
        Tracer { target, roots: HashMap::new(), read: HashMap::new(), is_stale: false };
    let accesses: Vec<_> = code
        .iter()
        .flat_map(|&at| accessed(at).into_iter().map(move |pointer| (at, pointer)))
        .collect();
    loop {
        let is_bad = |origins: HashSet<Origin>| {
            origins.contains(&Origin::Captured)
                || origins.len() == 1 && origins.contains(&Origin::Number)
        };
        let bad = accesses.iter().filter(|(_, pointer)| is_bad(tracer.origins(*pointer)));
        let bad = bad.map(|(at, _)| *at).collect();
        if !tracer.is_stale {
            return bad;
        }
        while std::mem::take(&mut tracer.is_stale) {
            tracer.follow_reads(code);
        }
    }
}

/// The pointers that an instruction may read or write through.
fn accessed(instruction: Value) -> Vec<Value> {
    match instruction.opcode() {
        Opcode::Load | Opcode::AtomicRmw | Opcode::CmpXchg => vec![instruction.operand(0)],
        Opcode::Store => vec![instruction.operand(1)],
        Opcode::Call if validate::forbidden(instruction).is_none() => {
            let name = instruction.callee().name();
            let reads = name != names::PANIC && name != "llvm.assume";
            instruction
                .arguments()
                .into_iter()
                .filter(|argument| reads && argument.ty().scalar().is_pointer())
                .collect()
        }
        _ => Vec::new(),
    }
}

/// The base that a pointer is a constant number of bytes from.
pub fn base_and_offset(mut pointer: Value, target: &Target) -> (Value, i64) {
    let mut offset = 0;
    while pointer.opcode() == Opcode::Gep
        && let [base, index] = pointer.operands()[..]
        && let Some(index) = index.as_int()
    {
        offset += index * target.size_of(pointer.source_type()) as i64;
        pointer = base;
    }
    (pointer, offset)
}

/// The values that `value` is made from by offsets, casts, merges and regrouping.
pub fn roots(value: Value) -> Vec<Value> {
    leaves(value, |value| match value.opcode() {
        Opcode::Gep
        | Opcode::BitCast
        | Opcode::SpaceCast
        | Opcode::Freeze
        | Opcode::IntToPtr
        | Opcode::PtrToInt
        | Opcode::ExtractValue
        | Opcode::ExtractElement => 0..1,
        Opcode::Phi => 0..value.operand_count(),
        Opcode::Select => 1..3,
        Opcode::InsertValue | Opcode::InsertElement | Opcode::Shuffle => 0..2,
        // Arithmetic on an address keeps its origin.
        Opcode::Add | Opcode::Sub | Opcode::And | Opcode::Or
            if value.operand(0).opcode() == Opcode::PtrToInt =>
        {
            0..1
        }
        Opcode::Call
            if value.called_name().is_some_and(|name| name.starts_with("llvm.ptrmask")) =>
        {
            0..1
        }
        _ => 0..0,
    })
}

/// Follows the operands that `through` picks, and returns the values of which it picks none.
pub fn leaves(value: Value, through: impl Fn(Value) -> std::ops::Range<usize>) -> Vec<Value> {
    let (mut leaves, mut seen, mut unvisited) = (Vec::new(), HashSet::new(), vec![value]);
    while let Some(value) = unvisited.pop() {
        if seen.insert(value) {
            let operands = through(value);
            leaves.extend(operands.is_empty().then_some(value));
            unvisited.extend(operands.map(|k| value.operand(k)));
        }
    }
    leaves
}

/// The loads whose bits an integer is put together from. The optimiser does that to a pointer that
/// lies over smaller fields of an enum, or that is offset while it is held as an integer.
fn pieces(integer: Value) -> Vec<Value> {
    let mut pieces = leaves(integer, |value| match value.opcode() {
        Opcode::Add | Opcode::Or => 0..2,
        Opcode::Sub | Opcode::And | Opcode::Shl | Opcode::LShr | Opcode::ZExt | Opcode::Trunc => {
            0..1
        }
        Opcode::BitCast | Opcode::Freeze | Opcode::PtrToInt | Opcode::ExtractElement => 0..1,
        Opcode::Phi => 0..value.operand_count(),
        Opcode::Select => 1..3,
        _ => 0..0,
    });
    pieces.retain(|piece| piece.opcode() == Opcode::Load);
    pieces
}

/// Whether a root is the marker that gives a tensor's memory, or shared memory.
pub fn is_device_memory(root: Value) -> bool {
    matches!(root.called_name().as_deref(), Some(names::GLOBAL | names::SHARED))
}

/// Where an access starts, and its length in bytes if that is known.
type Span = (Value, Option<u64>);

struct Tracer<'a> {
    target: &'a Target,
    roots: HashMap<Value, Vec<Value>>,
    /// What each load or copy that matters is known to read, so far.
    read: HashMap<Value, HashSet<Origin>>,
    /// Whether that has changed since it was last followed.
    is_stale: bool,
}

impl Tracer<'_> {
    fn origins(&mut self, value: Value) -> HashSet<Origin> {
        let mut origins = HashSet::new();
        for root in self.roots.entry(value).or_insert_with(|| roots(value)).clone() {
            let origin = match (root.kind(), root.opcode()) {
                (_, Opcode::Load) => {
                    origins.extend(self.read_by(root));
                    continue;
                }
                (_, Opcode::Alloca) => Origin::Slot(root),
                (Kind::Argument, _) => Origin::Parameter,
                (Kind::Int, _) if !root.as_int().is_some_and(|n| (0..DANGLING).contains(&n)) => {
                    Origin::Number
                }
                _ if root.is_constant() => Origin::Constant,
                _ if is_device_memory(root) => Origin::Device,
                // A call that is refused anyway needs no second message.
                (_, Opcode::Call) if validate::forbidden(root).is_some() => Origin::Constant,
                _ if value.ty().scalar().is_pointer()
                    && pieces(root)
                        .into_iter()
                        .any(|load| self.read_by(load).contains(&Origin::Captured)) =>
                {
                    Origin::Captured
                }
                _ => Origin::Number,
            };
            origins.insert(origin);
        }
        origins
    }

    fn read_by(&mut self, reader: Value) -> &HashSet<Origin> {
        self.is_stale |= !self.read.contains_key(&reader);
        self.read.entry(reader).or_default()
    }

    /// What a load, a store or a copy reads, and what it writes.
    fn spans(&self, at: Value) -> (Option<Span>, Option<Span>) {
        let span = |k, value: Value| Some((at.operand(k), Some(self.target.size_of(value.ty()))));
        let copies =
            |name: String| name.starts_with("llvm.memcpy") || name.starts_with("llvm.memmove");
        match at.opcode() {
            Opcode::Load => (span(0, at), None),
            Opcode::Store => (None, span(1, at.operand(0))),
            Opcode::Call if at.called_name().is_some_and(copies) => {
                let bytes = at.operand(2).as_int().map(|len| len as u64);
                (Some((at.operand(1), bytes)), Some((at.operand(0), bytes)))
            }
            _ => (None, None),
        }
    }

    /// Takes each read one step further back: to the parameter, or to what was written to its slot.
    fn follow_reads(&mut self, code: &[Value]) {
        let mut writes = HashMap::<_, Vec<_>>::new();
        for &write in code {
            // Anything shorter holds no pointer.
            if let Some(span) =
                self.spans(write).1.filter(|span| span.1.is_none_or(|bytes| bytes >= 8))
            {
                self.origins(span.0)
                    .into_iter()
                    .for_each(|to| writes.entry(to).or_default().push((write, span)));
            }
        }
        for reader in self.read.keys().copied().collect::<Vec<_>>() {
            let (span, mut found) =
                (self.spans(reader).0.expect("it reads"), self.read[&reader].clone());
            for memory in self.origins(span.0) {
                match memory {
                    Origin::Parameter | Origin::Captured => _ = found.insert(Origin::Captured),
                    Origin::Constant => _ = found.insert(Origin::Constant),
                    Origin::Device | Origin::Number => _ = found.insert(Origin::Number),
                    Origin::Slot(_) => {
                        for &(write, written) in writes.get(&memory).into_iter().flatten() {
                            match write.opcode() {
                                _ if self.are_apart(span, written) => {}
                                Opcode::Store => found.extend(self.origins(write.operand(0))),
                                _ => found.extend(self.read_by(write)),
                            }
                        }
                    }
                }
            }
            self.is_stale |= found.len() > self.read[&reader].len();
            self.read.insert(reader, found);
        }
    }

    fn are_apart(&self, a: Span, b: Span) -> bool {
        let ((a_base, a_start), (b_base, b_start)) =
            (base_and_offset(a.0, self.target), base_and_offset(b.0, self.target));
        let ends_by = |start: i64, bytes: Option<u64>, limit| {
            bytes.is_some_and(|bytes| start + bytes as i64 <= limit)
        };
        a_base == b_base && (ends_by(a_start, a.1, b_start) || ends_by(b_start, b.1, a_start))
    }
}
