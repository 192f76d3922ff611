//! Copying what a kernel reaches into a module of its own.
//!
//! Functions are copied instruction by instruction, so the work is in proportion to the kernel and
//! not to the crates that it comes from. Host attributes and unwinding paths are left behind.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};

use super::program::Program;
use super::substitute::Call;
use super::{contracts, counters, names};
use crate::llvm::{Attribute, Block, Builder, Kind, Linkage, Module, Opcode, Target, Type, Value};

/// Whether to keep source locations. Such a module shares them with the program, so it can be
/// optimised and read, but not written out.
#[derive(Clone, Copy, PartialEq)]
pub enum Lines {
    Keep,
    Drop,
}

pub struct Outliner<'p, 'a> {
    pub program: &'p mut Program<'a>,
    pub module: Module<'static>,
    pub builder: Builder,
    /// The copy of each global and constant of the program.
    pub copies: HashMap<Value, Value>,
    /// Functions whose bodies are still to be copied, and their copies.
    pending: Vec<(Value, Value)>,
    lines: Lines,
}

/// The module of one kernel, with [`names::BODY`] and [`names::RECORD_PANIC`] as its roots.
pub fn outline(
    program: &mut Program,
    target: &Target,
    entry: Value,
    lines: Lines,
) -> Result<Module<'static>> {
    let (module, builder) = (target.module(), Builder::new());
    let mut outliner =
        Outliner { program, module, builder, copies: HashMap::new(), pending: Vec::new(), lines };

    let body = outliner.module.add_function(
        names::BODY,
        Type::void().function(&[Type::pointer(), Type::int(64), Type::int(64)]),
    );
    body.add_flags(&["alwaysinline", "convergent", "nounwind"]);
    // These tell the optimiser that no store changes the parameter.
    body.add_parameter_attribute(0, Attribute::flag("noalias"));
    body.add_parameter_attribute(0, Attribute::flag("readonly"));
    outliner.pending.push((entry, body));

    let record =
        outliner.stand_in("record_panic")?.context("matx-gpu-kernels was built without bitcode")?;
    record.set_name(names::RECORD_PANIC);
    record.set_linkage(Linkage::External);

    while let Some((source, copy)) = outliner.pending.pop() {
        outliner.copy_body(source, copy)?;
    }
    counters::remove(&outliner.module);
    Ok(outliner.module)
}

impl Outliner<'_, '_> {
    /// Our copy of the stand-in for a function of the C library, if there is one.
    pub fn stand_in(&mut self, name: &str) -> Result<Option<Value>> {
        self.program.stand_in(name)?.map(|function| self.constant(function)).transpose()
    }

    /// Our copy of a function. One that cannot run on a GPU is only declared, and is refused if the
    /// optimiser leaves a call to it.
    pub fn function(&mut self, function: Value) -> Result<Value> {
        let (symbol, ty) = (function.name(), function.value_type());
        let path = names::path(&symbol);
        let host_only = names::is_in(&path, names::HOST_ONLY) && !path.contains("thread_local");
        if symbol.starts_with("llvm.")
            || host_only
            || names::is_in(&path, names::ALLOCATOR)
            || names::formats(&path)
        {
            return Ok(self.module.declare(&symbol, ty, &[]));
        }
        match self.program.definition(function)? {
            Some(definition) if definition != function => return self.constant(definition),
            Some(_) => {}
            None => {
                let stand_in = self.stand_in(if symbol == "bcmp" { "memcmp" } else { &symbol })?;
                let stand_in = stand_in.filter(|stand_in| stand_in.value_type() == ty);
                return Ok(stand_in.unwrap_or_else(|| self.module.declare(&symbol, ty, &[])));
            }
        }
        // ThinLTO adds a suffix that changes with any edit to the unit, which would defeat the cache.
        let mut name = symbol.split(".llvm.").next().unwrap_or_default().to_owned();
        if self.module.function(&name).is_some() {
            // Several units may each have their own. LLVM's renaming would not demangle.
            name = format!("{name}.llvm.{}", self.copies.len());
        }
        let copy = self.module.add_function(&name, ty);
        copy.set_linkage(Linkage::Internal);
        copy.add_flags(&["convergent", "nounwind"]);
        if !names::may_stay_a_call(&path) {
            copy.add_flags(&["alwaysinline"]);
        }
        for k in 0..copy.parameter_count() {
            // The only attributes that change what a call means.
            if let Some(by_value) = function.parameter_attribute(k, "byval") {
                copy.add_parameter_attribute(k, by_value);
                function
                    .parameter_attribute(k, "align")
                    .inspect(|&align| copy.add_parameter_attribute(k, align));
            }
        }
        self.pending.push((function, copy));
        Ok(copy)
    }

    /// Instructions are first copied with the source's operands, which are then replaced by their copies.
    fn copy_body(&mut self, source: Value, copy: Value) -> Result<()> {
        Module::read_body(source);
        if self.lines == Lines::Keep {
            copy.set_subprogram(source.subprogram());
        }
        let mut body =
            Body { copy, locals: HashMap::new(), blocks: HashMap::new(), unvisited: Vec::new() };
        body.locals.extend(
            (0..source.parameter_count()).map(|k| (source.parameter(k), copy.parameter(k))),
        );
        body.reach(source.entry_block());

        let (mut phis, mut continuing) = (Vec::new(), HashSet::new());
        while let Some(block) = body.unvisited.pop() {
            self.builder.move_to_end(body.blocks[&block]);
            if self.copy_block(block, &mut body, &mut phis)? {
                continuing.insert(block);
            }
        }
        for phi in phis {
            for (value, from) in
                phi.incoming().into_iter().filter(|(_, from)| continuing.contains(from))
            {
                body.locals[&phi].add_incoming(value, body.blocks[&from]);
            }
        }
        for instruction in copy.instructions() {
            for (k, mut operand) in instruction.operands().into_iter().enumerate() {
                // A substitute may be another of the source's values.
                while let Some(&local) = body.locals.get(&operand) {
                    operand = local;
                }
                instruction.set_operand(
                    k,
                    if operand.is_constant() { self.constant(operand)? } else { operand },
                );
            }
        }
        Ok(())
    }

    /// Returns whether the copy goes on to the block's successors, which a panic does not.
    fn copy_block(&mut self, block: Block, body: &mut Body, phis: &mut Vec<Value>) -> Result<bool> {
        for instruction in block.instructions() {
            let (opcode, is_last) = (instruction.opcode(), instruction.next().is_none());
            self.builder.set_location(instruction.location().filter(|_| self.lines == Lines::Keep));
            let copied = match opcode {
                Opcode::Phi => {
                    phis.push(instruction);
                    self.builder.phi(instruction.ty())
                }
                Opcode::Call | Opcode::Invoke => match self.call(instruction)? {
                    Call::Becomes(value) => value,
                    Call::Panics => {
                        self.builder.unreachable();
                        return Ok(false);
                    }
                    Call::Stays if is_intrinsic(instruction.callee()) && !is_last => {
                        self.duplicate(instruction)
                    }
                    Call::Stays => self.builder.call_as(
                        instruction.callee_type(),
                        instruction.callee(),
                        &instruction.arguments(),
                    ),
                },
                // NVPTX expands frem inexactly (1e10 % 3 is not 1), so call fmod.
                Opcode::FRem => {
                    match self.maths("fmod", instruction.ty(), &instruction.operands())? {
                        Some(value) => value,
                        None => self.duplicate(instruction),
                    }
                }
                Opcode::UiToFp | Opcode::SiToFp | Opcode::FpToUi | Opcode::FpToSi => {
                    let signed = matches!(opcode, Opcode::SiToFp | Opcode::FpToSi);
                    self.wide_conversion(instruction.operand(0), instruction.ty(), signed)?
                        .unwrap_or_else(|| self.duplicate(instruction))
                }
                Opcode::Branch => {
                    let branch = self.duplicate(instruction);
                    contracts::skip_check(instruction, branch);
                    branch
                }
                _ => self.duplicate(instruction),
            };
            body.locals.insert(instruction, copied);
            if opcode == Opcode::Invoke {
                self.builder.branch(body.reach(instruction.successor(0)));
            } else if is_last {
                (0..instruction.successor_count())
                    .for_each(|k| _ = body.reach(instruction.successor(k)));
            }
        }
        Ok(true)
    }

    fn duplicate(&self, instruction: Value) -> Value {
        let copy = instruction.duplicate();
        copy.keep_only_metadata("range");
        copy.set_location(None);
        self.builder.insert(copy);
        copy
    }
}

fn is_intrinsic(callee: Value) -> bool {
    callee.kind() == Kind::Function && callee.name().starts_with("llvm.")
}

/// A function being copied.
struct Body {
    copy: Value,
    locals: HashMap<Value, Value>,
    blocks: HashMap<Block, Block>,
    unvisited: Vec<Block>,
}

impl Body {
    /// The copy of a block, which is queued if it is new.
    fn reach(&mut self, block: Block) -> Block {
        *self.blocks.entry(block).or_insert_with(|| {
            let copy = self.copy.append_block();
            self.locals.insert(block.as_value(), copy.as_value());
            self.unvisited.push(block);
            copy
        })
    }
}
