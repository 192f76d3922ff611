//! Replacing calls that mean something else on a GPU: markers, maths, and a few host instructions.

use anyhow::{Context, Result};

use super::outline::Outliner;
use super::{contracts, names};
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
const ANNOTATIONS: &[&str] =
    &["llvm.dbg.", "llvm.experimental.noalias.scope.decl", "llvm.prefetch", "llvm.instrprof."];

impl Outliner<'_, '_> {
    /// Builds the substitute for a call, if it has one.
    pub fn call(&mut self, call: Value) -> Result<Call> {
        let (callee, arguments) = (call.callee(), call.arguments());
        let value = match callee.as_assembly() {
            Some(template) => self.assembly(template.trim(), call.ty(), &arguments)?,
            None if callee.kind() != Kind::FUNCTION => None,
            None => match callee.name() {
                name if name.starts_with("llvm.") => {
                    self.intrinsic(&name, call.ty(), &arguments)?
                }
                symbol => {
                    let path = names::path(&symbol);
                    if self.panic(callee, &path, &arguments) {
                        return Ok(Call::Panics);
                    }
                    if contracts::is_check(&path) {
                        Some(nothing())
                    } else {
                        self.half_conversion(&path, &arguments)
                    }
                }
            },
        };
        Ok(value.map_or(Call::Stays, Call::Becomes))
    }

    fn assembly(&mut self, template: &str, ty: Type, arguments: &[Value]) -> Result<Option<Value>> {
        if let Some(marker) =
            template.strip_prefix("/* ").and_then(|comment| comment.split(' ').next())
        {
            return self.marker(marker, arguments);
        }
        Ok(match template.split(' ').next() {
            // `black_box`, which only hinders the optimiser.
            Some("") if ty == Type::void() => Some(nothing()),
            // What `libm` uses when its `arch` feature is on.
            Some("sqrtss" | "sqrtsd") if arguments.len() == 1 => self
                .module
                .intrinsic("llvm.sqrt", &[ty])
                .map(|sqrt| self.builder.call(sqrt, arguments)),
            _ => None,
        })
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
            names::ENTRY | names::FENCE => &["nounwind", "willreturn", "nomerge"],
            names::HERE | names::GLOBAL | names::SHARED | names::SPECULATE => {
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
            None => builder.cast(Opcode::BIT_CAST, builder.resize(argument, Type::int(32)), ty),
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
                    |k| builder.cast(Opcode::BIT_CAST, builder.field(result, k), Type::int(32));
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
            scalar if scalar == Type::float() => self.stand_in(&format!("{name}f"))?,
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
            ty if ty == Type::float() => "f32",
            ty if ty == Type::double() => "f64",
            ty if ty == Type::int(128) => ["u128", "i128"][usize::from(signed)],
            _ => "narrow",
        };
        let function = self.stand_in(&format!("{}_to_{}", name(value.ty()), name(to)))?;
        Ok(function.map(|function| self.call_for_lanes(function, to, &[value])))
    }

    fn call_for_lanes(&self, function: Value, ty: Type, arguments: &[Value]) -> Value {
        let builder = &self.builder;
        let Some(lanes) = ty.lanes() else { return builder.call(function, arguments) };
        (0..lanes).fold(ty.poison(), |results, k| {
            let lane = |&argument: &Value| {
                argument.ty().lanes().map_or(argument, |_| builder.lane(argument, k))
            };
            builder.with_lane(
                results,
                k,
                builder.call(function, &arguments.iter().map(lane).collect::<Vec<_>>()),
            )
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
            // By way of `f32`, as `half` does on current processors.
            "f64_to_f16_fallback" => {
                Some(self.to_half(builder.cast(Opcode::FP_TRUNC, value, Type::float())))
            }
            "f16_to_f32_fallback" => Some(builder.cast(
                Opcode::FP_EXT,
                builder.cast(Opcode::BIT_CAST, value, Type::half()),
                Type::float(),
            )),
            _ => None,
        }
    }

    fn to_half(&self, float: Value) -> Value {
        let half = self.builder.cast(Opcode::FP_TRUNC, float, Type::half());
        self.builder.cast(Opcode::BIT_CAST, half, Type::int(16))
    }
}

/// The result of a dropped call that returns nothing.
fn nothing() -> Value {
    Type::int(1).poison()
}
