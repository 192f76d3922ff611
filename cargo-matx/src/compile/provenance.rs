//! Tracing each memory access to where its pointer came from.
//!
//! A kernel may touch its parameter, its stack, constants, shared memory, and addresses that pass
//! through the `global` marker, as only views' do. Anything else, such as a reference read from the
//! parameter, points into the host, and would fault.

use std::collections::HashSet;

use super::{names, validate};
use crate::llvm::{Kind, Opcode, Target, Value};

/// Constant addresses below this are dangling pointers to nothing, which are never read.
const DANGLING: i64 = 1 << 16;

/// The instructions that may access host memory.
pub fn host_accesses(code: &[Value], target: &Target) -> Vec<Value> {
    let mut tracer = Tracer { code, target, cleared: HashSet::new(), assumed: HashSet::new() };
    let mut is_bad = |pointer: Value| {
        let good = tracer.is_good(pointer);
        let assumed = std::mem::take(&mut tracer.assumed);
        if good {
            tracer.cleared.extend(assumed);
        }
        !good
    };
    code.iter()
        .copied()
        .filter(|&instruction| accessed(instruction).into_iter().any(&mut is_bad))
        .collect()
}

/// The pointers that an instruction may read or write through.
fn accessed(instruction: Value) -> Vec<Value> {
    match instruction.opcode() {
        Opcode::LOAD | Opcode::ATOMIC_RMW | Opcode::CMPXCHG => vec![instruction.operand(0)],
        Opcode::STORE => vec![instruction.operand(1)],
        Opcode::CALL if validate::forbidden(instruction).is_none() => {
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
    while pointer.opcode() == Opcode::GEP
        && let [base, index] = pointer.operands()[..]
        && let Some(index) = index.as_int()
    {
        offset += index * target.size_of(pointer.source_type()) as i64;
        pointer = base;
    }
    (pointer, offset)
}

/// The values that `value` is made from by offsets, casts, merges and regrouping.
fn roots(value: Value) -> Vec<Value> {
    let (mut roots, mut seen, mut unvisited) = (Vec::new(), HashSet::new(), vec![value]);
    while let Some(value) = unvisited.pop() {
        if !seen.insert(value) {
            continue;
        }
        let operands = || value.operands().into_iter();
        match value.opcode() {
            Opcode::GEP
            | Opcode::BIT_CAST
            | Opcode::SPACE_CAST
            | Opcode::FREEZE
            | Opcode::INT_TO_PTR
            | Opcode::PTR_TO_INT
            | Opcode::EXTRACT_VALUE
            | Opcode::EXTRACT_ELEMENT => unvisited.push(value.operand(0)),
            Opcode::PHI => unvisited.extend(operands()),
            Opcode::SELECT => unvisited.extend(operands().skip(1)),
            Opcode::INSERT_VALUE | Opcode::INSERT_ELEMENT | Opcode::SHUFFLE => {
                unvisited.extend(operands().take(2))
            }
            // Arithmetic on an address keeps its origin.
            Opcode::ADD | Opcode::SUB | Opcode::AND | Opcode::OR
                if value.operand(0).opcode() == Opcode::PTR_TO_INT =>
            {
                unvisited.push(value.operand(0));
            }
            Opcode::CALL
                if value.called_name().is_some_and(|name| name.starts_with("llvm.ptrmask")) =>
            {
                unvisited.push(value.operand(0));
            }
            _ => roots.push(value),
        }
    }
    roots
}

struct Tracer<'a> {
    code: &'a [Value],
    target: &'a Target,
    /// Values known to be good.
    cleared: HashSet<Value>,
    /// Values taken to be good while the current question is open, which ends cycles.
    assumed: HashSet<Value>,
}

impl Tracer<'_> {
    fn is_good(&mut self, pointer: Value) -> bool {
        !self.is_new(pointer) || roots(pointer).into_iter().all(|root| self.is_good_root(root))
    }

    fn is_new(&mut self, value: Value) -> bool {
        !self.cleared.contains(&value) && self.assumed.insert(value)
    }

    fn is_good_root(&mut self, root: Value) -> bool {
        match (root.kind(), root.opcode()) {
            (Kind::INT, _) => root.as_int().is_some_and(|address| (0..DANGLING).contains(&address)),
            (Kind::ARGUMENT, _) | (_, Opcode::ALLOCA) => true,
            (_, Opcode::LOAD) => {
                self.holds_good(root.operand(0), Some(self.target.size_of(root.ty())))
            }
            // A call that is refused anyway needs no second message.
            (_, Opcode::CALL) => {
                matches!(root.called_name().as_deref(), Some(names::GLOBAL | names::SHARED))
                    || validate::forbidden(root).is_some()
            }
            _ => root.is_constant(),
        }
    }

    /// Whether any pointer in the `bytes` at `memory` is good.
    fn holds_good(&mut self, memory: Value, bytes: Option<u64>) -> bool {
        roots(memory).into_iter().all(|root| match root.opcode() {
            Opcode::ALLOCA => {
                self.code.iter().all(|&write| self.writes_good(write, root, (memory, bytes)))
            }
            Opcode::CALL => validate::forbidden(root).is_some(),
            // Constants point only to constants, and so does whatever such a pointer leads to.
            Opcode::LOAD => roots(root.operand(0)).into_iter().all(Value::is_constant),
            _ => root.is_constant(),
        })
    }

    /// Whether an instruction puts no bad pointer in the part of stack slot `slot` that `read` covers.
    fn writes_good(&mut self, write: Value, slot: Value, read: (Value, Option<u64>)) -> bool {
        let copies = || {
            write.called_name().is_some_and(|name| {
                name.starts_with("llvm.memcpy") || name.starts_with("llvm.memmove")
            })
        };
        let (to, bytes) = match write.opcode() {
            Opcode::STORE => (write.operand(1), Some(self.target.size_of(write.operand(0).ty()))),
            Opcode::CALL if copies() => {
                (write.operand(0), write.operand(2).as_int().map(|len| len as u64))
            }
            _ => return true,
        };
        let too_small = bytes.is_some_and(|bytes| bytes < 8);
        if too_small
            || self.are_apart(read, (to, bytes))
            || !roots(to).contains(&slot)
            || !self.is_new(write)
        {
            return true;
        }
        match write.opcode() {
            Opcode::STORE if write.operand(0).ty().scalar().is_pointer() => {
                self.is_good(write.operand(0))
            }
            // A pointer is often copied as an integer.
            Opcode::STORE => roots(write.operand(0))
                .into_iter()
                .all(|root| root.opcode() != Opcode::LOAD || self.is_good_root(root)),
            _ => self.holds_good(write.operand(1), bytes),
        }
    }

    fn are_apart(&self, a: (Value, Option<u64>), b: (Value, Option<u64>)) -> bool {
        let ((a_base, a_start), (b_base, b_start)) =
            (base_and_offset(a.0, self.target), base_and_offset(b.0, self.target));
        let ends_by = |start: i64, bytes: Option<u64>, limit| {
            bytes.is_some_and(|bytes| start + bytes as i64 <= limit)
        };
        a_base == b_base && (ends_by(a_start, a.1, b_start) || ends_by(b_start, b.1, a_start))
    }
}
