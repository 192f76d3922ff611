//! Making instructions. On constant operands, most of these give a constant instead.

use super::numbers::Predicate;
use super::{Attribute, Block, Opcode, Raw, Type, UNNAMED, Value, calls, context, ffi};

pub struct Builder(Raw);

impl Builder {
    calls! {
        fn create() -> Raw = LLVMCreateBuilderInContext(context());
        pub fn move_to_end(&self, block: Block) = LLVMPositionBuilderAtEnd(self.0, block);
        pub fn move_before(&self, instruction: Value) = LLVMPositionBuilderBefore(self.0, instruction);
        /// Sets the source location of what is made from now on.
        pub fn set_location(&self, location: Option<Raw>) = LLVMSetCurrentDebugLocation2(self.0, location);
        pub fn insert(&self, instruction: Value) = LLVMInsertIntoBuilder(self.0, instruction);

        pub fn call_as(&self, ty: Type, callee: Value, arguments: &[Value]) -> Value =
            LLVMBuildCall2(self.0, ty, callee, arguments.as_ptr(), arguments.len() as u32, UNNAMED);
        pub fn branch(&self, to: Block) -> Value = LLVMBuildBr(self.0, to);
        pub fn branch_if(&self, condition: Value, then: Block, otherwise: Block) -> Value = LLVMBuildCondBr(self.0, condition, then, otherwise);
        pub fn switch(&self, on: Value, default: Block) -> Value = LLVMBuildSwitch(self.0, on, default, 2u32);
        pub fn slot(&self, ty: Type) -> Value = LLVMBuildAlloca(self.0, ty, UNNAMED);
        pub fn load(&self, ty: Type, from: Value) -> Value = LLVMBuildLoad2(self.0, ty, from, UNNAMED);
        pub fn store(&self, value: Value, to: Value) -> Value = LLVMBuildStore(self.0, value, to);
        pub fn unreachable(&self) -> Value = LLVMBuildUnreachable(self.0);
        pub fn return_void(&self) -> Value = LLVMBuildRetVoid(self.0);
        pub fn return_value(&self, value: Value) -> Value = LLVMBuildRet(self.0, value);
        pub fn phi(&self, ty: Type) -> Value = LLVMBuildPhi(self.0, ty, UNNAMED);
        pub fn binary(&self, opcode: Opcode, a: Value, b: Value) -> Value = LLVMBuildBinOp(self.0, opcode.number(), a, b, UNNAMED);
        pub fn cast(&self, opcode: Opcode, value: Value, to: Type) -> Value = LLVMBuildCast(self.0, opcode.number(), value, to, UNNAMED);
        /// Truncates or zero-extends an integer.
        pub fn resize(&self, value: Value, to: Type) -> Value = LLVMBuildIntCast2(self.0, value, to, 0, UNNAMED);
        pub fn equal(&self, a: Value, b: Value) -> Value = LLVMBuildICmp(self.0, Predicate::Equal.number(), a, b, UNNAMED);
        pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value =
            LLVMBuildSelect(self.0, condition, then, otherwise, UNNAMED);
        pub fn element_pointer(&self, ty: Type, base: Value, indices: &[Value]) -> Value =
            LLVMBuildGEP2(self.0, ty, base, indices.as_ptr(), indices.len() as u32, UNNAMED);
        pub fn field(&self, of: Value, k: usize) -> Value = LLVMBuildExtractValue(self.0, of, k as u32, UNNAMED);
        pub fn lane(&self, of: Value, k: usize) -> Value =
            LLVMBuildExtractElement(self.0, of, Type::int(32).constant(k as u64), UNNAMED);
        pub fn with_lane(&self, vector: Value, k: usize, value: Value) -> Value =
            LLVMBuildInsertElement(self.0, vector, value, Type::int(32).constant(k as u64), UNNAMED);
    }

    pub fn new() -> Builder {
        Builder(Self::create())
    }

    pub fn before(instruction: Value) -> Builder {
        let builder = Builder::new();
        builder.move_before(instruction);
        builder
    }

    pub fn at_end(block: Block) -> Builder {
        let builder = Builder::new();
        builder.move_to_end(block);
        builder
    }

    /// Before the first instruction of a block that has no phis.
    pub fn at_start(block: Block) -> Builder {
        Builder::before(block.instructions().next().expect("a block ends in a terminator"))
    }

    /// Moves an instruction to here.
    pub fn take(&self, instruction: Value) {
        instruction.detach();
        self.insert(instruction);
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        self.call_as(function.value_type(), function, arguments)
    }

    /// Inline assembly that depends only on its operands, so the optimiser may move or merge it.
    pub fn pure_assembly(
        &self,
        text: &str,
        constraints: &str,
        result: Type,
        operands: &[Value],
    ) -> Value {
        self.assembly([text, constraints], result, operands, false)
    }

    /// Inline assembly that keeps its place among others like it.
    pub fn ordered_assembly(
        &self,
        text: &str,
        constraints: &str,
        result: Type,
        operands: &[Value],
    ) -> Value {
        self.assembly([text, constraints], result, operands, true)
    }

    fn assembly(
        &self,
        [text, constraints]: [&str; 2],
        result: Type,
        operands: &[Value],
        is_ordered: bool,
    ) -> Value {
        let ty = result.function(&operands.iter().map(|operand| operand.ty()).collect::<Vec<_>>());
        let call = self.call_as(ty, ty.assembly(text, constraints, is_ordered), operands);
        for flag in ["nounwind", "willreturn"].into_iter().chain((!is_ordered).then_some("memory"))
        {
            call.add_call_attribute(Attribute::flag(flag));
        }
        call
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        // SAFETY: the builder is ours.
        unsafe { ffi!(LLVMDisposeBuilder(self.0) -> ()) }
    }
}
