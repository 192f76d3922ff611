//! Copying constants and statics into a kernel, and reading them back.

use anyhow::{Context, Result, bail};

use super::names;
use super::outline::Outliner;
use crate::llvm::{Builder, Kind, Opcode, Type, Value};

impl Outliner<'_, '_> {
    /// Our copy of any constant, with everything that it points to.
    pub fn constant(&mut self, value: Value) -> Result<Value> {
        if let Some(&copy) = self.copies.get(&value) {
            return Ok(copy);
        }
        let copy = match value.kind() {
            Kind::Function | Kind::Variable if self.module.owns(value) => value,
            Kind::Function => self.function(value)?,
            Kind::Variable => self.variable(value)?,
            Kind::Alias => self.constant(value.aliasee())?,
            Kind::Struct => value.ty().struct_of(&self.parts(value)?),
            Kind::Array => value.ty().element().array_of(&self.parts(value)?),
            Kind::Vector => Value::vector_of(&self.parts(value)?),
            // A builder folds constant operands into a constant.
            Kind::Expression => match (value.opcode(), &self.parts(value)?[..]) {
                (Opcode::Gep, [base, indices @ ..]) => {
                    Builder::new().element_pointer(value.source_type(), *base, indices)
                }
                (opcode, &[operand]) => Builder::new().cast(opcode, operand, value.ty()),
                (opcode, &[a, b]) => Builder::new().binary(opcode, a, b),
                (opcode, _) => bail!("cannot copy a constant expression with {opcode:?}"),
            },
            _ => return Ok(value),
        };
        self.copies.insert(value, copy);
        Ok(copy)
    }

    fn parts(&mut self, value: Value) -> Result<Vec<Value>> {
        value.operands().into_iter().map(|part| self.constant(part)).collect()
    }

    fn variable(&mut self, variable: Value) -> Result<Value> {
        let path = names::path(&variable.name());
        if let Some(value) = self.fixed_value(&path)? {
            let constant = self.module.add_constant(value);
            constant.set_alignment(8);
            return Ok(constant);
        }
        match self.program.definition(variable)? {
            Some(definition) if definition != variable => self.constant(definition),
            Some(_) if variable.is_read_only() && !variable.is_thread_local() => {
                let copy = self.module.add_constant(variable.value_type().undef());
                copy.set_alignment(variable.alignment());
                // Recorded first, because a static may point to itself.
                self.copies.insert(variable, copy);
                copy.set_initializer(
                    self.constant(variable.initializer().context("a definition has a value")?)?,
                );
                Ok(copy)
            }
            // A copy of writable state would silently go its own way. Any use of this is refused.
            _ => {
                let prefix = if variable.is_thread_local() { names::THREAD_LOCAL } else { "" };
                Ok(self.module.add_variable(&format!("{prefix}{path}"), variable.value_type(), 0))
            }
        }
    }

    /// The value on a GPU of the statics in which libraries remember the host's processor.
    fn fixed_value(&mut self, path: &str) -> Result<Option<Value>> {
        let fma = |this: &mut Self, ty| this.fma_function(ty).map(Some);
        match path {
            // Each word says "detected, and no features", so portable code is chosen.
            _ if path.ends_with("std_detect::detect::cache::CACHE") => {
                Ok(Some(Type::int(64).array_of(&[Type::int(64).constant(1 << 63); 8])))
            }
            "libm::math::arch::x86::fma::fma::FUNC" => fma(self, Type::double()),
            "libm::math::arch::x86::fma::fmaf::FUNC" => fma(self, Type::float()),
            _ => Ok(None),
        }
    }

    fn fma_function(&mut self, ty: Type) -> Result<Value> {
        let fma = self.module.intrinsic("llvm.fma", &[ty]).context("LLVM has no fma")?;
        let function = self.module.add_function("fma", fma.value_type());
        function.set_linkage(crate::llvm::Linkage::Internal);
        function.add_flags(&["alwaysinline", "nounwind"]);
        let builder = Builder::at_end(function.append_block());
        builder.return_value(builder.call(fma, &[0, 1, 2].map(|k| function.parameter(k))));
        Ok(function)
    }
}

/// The value of the constant that `pointer` points to the start of.
pub fn pointee(pointer: Value) -> Option<Value> {
    match pointer.opcode() {
        Opcode::PtrToInt => pointee(pointer.operand(0)),
        _ => (pointer.kind() == Kind::Variable).then(|| pointer.initializer())?,
    }
}

/// The text of a constant string, without any terminator.
pub fn text(pointer: Value) -> Option<String> {
    let text = String::from_utf8(pointee(pointer)?.as_bytes()?).ok()?;
    Some(text.trim_end_matches('\0').into())
}
