//! Replacing calls that mean something else on a GPU: markers, maths, and a few host instructions.

use anyhow::{Context, Result};
use object::Architecture;

use super::outline::Outliner;
use super::{contracts, counters, names, panics};
use crate::llvm::{Attribute, Kind, Opcode, Type, Value};

/// What becomes of a call.
pub enum Call {
    Stays,
    /// It is replaced by code with this result.
    Becomes(Value),
    /// It is replaced by a call to [`names::PANIC`].
    Panics,
}

/// Intrinsics that only annotate. They refer to metadata or to the host, so they are dropped.
const ANNOTATIONS: &[&str] = &[
    "llvm.dbg.",
    "llvm.experimental.noalias.scope.decl",
    "llvm.prefetch",
    "llvm.instrprof.",
    "llvm.x86.sse2.pause",
    "llvm.aarch64.isb",
    "llvm.aarch64.hint",
];

impl Outliner<'_, '_> {
    /// Builds the substitute for a call, if it has one.
    pub fn call(&mut self, call: Value) -> Result<Call> {
        let (callee, arguments) = (call.callee(), call.arguments());
        let value = match callee.as_assembly() {
            Some(template) => self.assembly(call, template.trim())?,
            None if callee.kind() != Kind::Function => None,
            None => match callee.name() {
                // A trap would destroy the CUDA context.
                name if name.starts_with("llvm.") && name.ends_with("trap") => {
                    panics::raise(&self.module, &self.builder, "the code aborted");
                    return Ok(Call::Panics);
                }
                name if name.starts_with("llvm.") => {
                    self.intrinsic(&name, call.ty(), &arguments)?
                }
                symbol => {
                    let path = names::path(&symbol);
                    if self.panic(callee, &path, &arguments) {
                        return Ok(Call::Panics);
                    }
                    if contracts::is_check(&path) || counters::is_runtime(&path) {
                        Some(nothing())
                    } else {
                        self.half_conversion(&path, &arguments)
                    }
                }
            },
        };
        Ok(value.map_or(Call::Stays, Call::Becomes))
    }

    fn assembly(&mut self, call: Value, template: &str) -> Result<Option<Value>> {
        if let Some(marker) =
            template.strip_prefix("/* ").and_then(|comment| comment.split(' ').next())
        {
            return self.marker(marker, &call.arguments());
        }
        // `black_box`, which only hinders the optimiser.
        let is_empty = template.is_empty() && call.ty() == Type::void();
        Ok(if is_empty { Some(nothing()) } else { self.float_instruction(call, template) })
    }

    fn marker(&mut self, name: &str, arguments: &[Value]) -> Result<Option<Value>> {
        let word = Type::int(64);
        let flags: &[&str] = match name {
            names::ON_GPU => return Ok(Some(word.constant(1))),
            names::FROZEN => return Ok(Some(arguments[0])),
            // The intrinsic needs a literal, which an unoptimised operand is not.
            names::DOT_LOW | names::DOT_HIGH => {
                let high = word.constant((name == names::DOT_HIGH).into());
                let operands = [arguments[0], arguments[1], high, arguments[2]];
                return self.nvvm("idp2a.u.u", &operands).map(Some);
            }
            names::ENTRY | names::FENCE | names::ROOM => &["nounwind", "willreturn", "nomerge"],
            names::TWIN | names::HAS_TWIN | names::FORGET | names::ISSUE_LOADS => {
                &["nounwind", "willreturn", "nomerge"]
            }
            names::START_COPY
            | names::FINISH_COPIES
            | names::AFRESH
            | names::PREFETCH
            | names::UNROLL
            | names::ANY_BLOCK => &["nounwind", "willreturn", "nomerge"],
            names::COUNT_THREADS | names::MATCH_BYTE => &["nounwind", "convergent", "nomerge"],
            names::HERE
            | names::GLOBAL
            | names::READING
            | names::SHARED
            | names::SPECULATE
            | names::LESSER
            | names::GREATER
            | names::FIXED => {
                &["memory", "nounwind", "willreturn", "nosync", "speculatable", "nomerge"]
            }
            _ => {
                return name
                    .strip_prefix("matx.nvvm.")
                    .map(|name| self.nvvm(name, arguments))
                    .transpose();
            }
        };
        let function =
            self.module.declare(name, word.function(&vec![word; arguments.len()]), flags);
        Ok(Some(self.builder.call(function, arguments)))
    }

    /// Calls a GPU intrinsic with the last of a marker's operands. A float travels as its bits. If
    /// the intrinsic returns a struct, the first operand is the field wanted.
    fn nvvm(&mut self, name: &str, arguments: &[Value]) -> Result<Value> {
        let (builder, word) = (&self.builder, Type::int(64));
        let intrinsic = self.module.intrinsic(&format!("llvm.nvvm.{name}"), &[]);
        let intrinsic =
            intrinsic.with_context(|| format!("this LLVM has no intrinsic nvvm.{name}"))?;
        let types = intrinsic.value_type().parameters();
        let convert = |(&argument, &ty): (&Value, &Type)| match ty.bits() {
            Some(_) => builder.resize(argument, ty),
            None => builder.cast(Opcode::BitCast, builder.resize(argument, Type::int(32)), ty),
        };
        let converted: Vec<_> =
            arguments[arguments.len() - types.len()..].iter().zip(&types).map(convert).collect();
        let result = builder.call(intrinsic, &converted);
        Ok(match result.ty() {
            ty if ty == Type::void() => word.zero(),
            ty if ty.is_struct() => {
                // Texture reads. Those of one texel's channels merge, as nothing writes it meanwhile.
                result.add_call_attribute(Attribute::flag("memory"));
                let field =
                    |k| builder.cast(Opcode::BitCast, builder.field(result, k), Type::int(32));
                let pick = |other, k| {
                    builder.select(
                        builder.equal(arguments[0], word.constant(k as u64)),
                        field(k),
                        other,
                    )
                };
                builder.resize((1..4).fold(field(0), pick), word)
            }
            _ => builder.resize(result, word),
        })
    }

    fn intrinsic(&mut self, name: &str, ty: Type, arguments: &[Value]) -> Result<Option<Value>> {
        if ANNOTATIONS.iter().any(|annotation| name.starts_with(annotation)) {
            return Ok(Some(nothing()));
        }
        match name {
            "llvm.threadlocal.address.p0" => Ok(Some(arguments[0])),
            // What `half` uses on a processor known to have it. Mode 0 is to nearest.
            "llvm.x86.vcvtps2ph.128" if arguments[1].as_int() == Some(0) => {
                let half = |k| self.to_half(self.builder.lane(arguments[0], k));
                Ok(Some(
                    (0..4).fold(ty.zero(), |halves, k| self.builder.with_lane(halves, k, half(k))),
                ))
            }
            _ if name.starts_with("llvm.fpto") => {
                self.wide_conversion(arguments[0], ty, name.starts_with("llvm.fptosi"))
            }
            // NVPTX cannot select `llvm.sin` and its kin, and would abort.
            _ => self.maths(name.split('.').nth(1).unwrap_or_default(), ty, arguments),
        }
    }

    /// Calls the stand-in for a function of floats, once for each lane of a vector.
    pub fn maths(&mut self, name: &str, ty: Type, arguments: &[Value]) -> Result<Option<Value>> {
        let function = match ty.scalar() {
            scalar if scalar == Type::float() || scalar == Type::half() => {
                self.stand_in(&format!("{name}f"))?
            }
            scalar if scalar == Type::double() => self.stand_in(name)?,
            _ => None,
        };
        Ok(function.map(|function| self.call_for_lanes(function, ty, arguments)))
    }

    /// Converts between a float and a 128-bit integer, for which NVPTX would abort.
    pub fn wide_conversion(
        &mut self,
        value: Value,
        to: Type,
        signed: bool,
    ) -> Result<Option<Value>> {
        let name = |ty: Type| match ty.scalar() {
            ty if ty == Type::float() || ty == Type::half() => "f32",
            ty if ty == Type::double() => "f64",
            ty if ty == Type::int(128) => ["u128", "i128"][usize::from(signed)],
            _ => "narrow",
        };
        let function = self.stand_in(&format!("{}_to_{}", name(value.ty()), name(to)))?;
        Ok(function.map(|function| self.call_for_lanes(function, to, &[value])))
    }

    fn call_for_lanes(&self, function: Value, ty: Type, arguments: &[Value]) -> Value {
        let builder = &self.builder;
        // Half floats go by way of `f32`, as they do on the host.
        let call = |arguments: &[Value]| {
            let widened = |&argument: &Value| match argument.ty() == Type::half() {
                true => builder.cast(Opcode::FpExt, argument, Type::float()),
                false => argument,
            };
            let result = builder.call(function, &arguments.iter().map(widened).collect::<Vec<_>>());
            if ty.scalar() == Type::half() {
                builder.cast(Opcode::FpTrunc, result, Type::half())
            } else {
                result
            }
        };
        let Some(lanes) = ty.lanes() else { return call(arguments) };
        (0..lanes).fold(ty.poison(), |results, k| {
            let lane = |&argument: &Value| {
                argument.ty().lanes().map_or(argument, |_| builder.lane(argument, k))
            };
            builder.with_lane(results, k, call(&arguments.iter().map(lane).collect::<Vec<_>>()))
        })
    }

    /// The GPU's own conversions, in the place of `half`'s portable ones.
    fn half_conversion(&self, path: &str, arguments: &[Value]) -> Option<Value> {
        let (name, &[value]) = (path.strip_prefix("half::binary16::arch::")?, arguments) else {
            return None;
        };
        let builder = &self.builder;
        match name {
            "f32_to_f16_fallback" => Some(self.to_half(value)),
            // As `half` does on current processors: directly on Arm, and by way of `f32` on x86-64.
            "f64_to_f16_fallback" if self.program.architecture == Architecture::Aarch64 => {
                Some(self.to_half(value))
            }
            "f64_to_f16_fallback" => {
                Some(self.to_half(builder.cast(Opcode::FpTrunc, value, Type::float())))
            }
            "f16_to_f32_fallback" => Some(builder.cast(
                Opcode::FpExt,
                builder.cast(Opcode::BitCast, value, Type::half()),
                Type::float(),
            )),
            _ => None,
        }
    }

    fn to_half(&self, float: Value) -> Value {
        let half = self.builder.cast(Opcode::FpTrunc, float, Type::half());
        self.builder.cast(Opcode::BitCast, half, Type::int(16))
    }
}

/// The result of a dropped call that returns nothing.
fn nothing() -> Value {
    Type::int(1).poison()
}
