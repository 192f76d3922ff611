//! Values: constants, globals, functions, blocks and instructions.

use std::iter::successors;

use super::{Convention, Kind, Linkage, Opcode, Raw, Type, calls, context, ffi, text};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(Raw);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Block(Raw);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Attribute(Raw);

/// Attributes are numbered from 1 for parameters, and so for the function itself.
const ON_FUNCTION: u32 = u32::MAX;

impl Attribute {
    calls! {
        fn kind(name: &str) -> u32 = LLVMGetEnumAttributeKindForName(name.as_ptr(), name.len());
        pub fn number(name: &str, value: u64) -> Attribute = LLVMCreateEnumAttribute(context(), Self::kind(name), value);
        pub fn typed(name: &str, of: Type) -> Attribute = LLVMCreateTypeAttribute(context(), Self::kind(name), of);
        pub fn string(key: &str, value: &str) -> Attribute =
            LLVMCreateStringAttribute(context(), key.as_ptr(), key.len() as u32, value.as_ptr(), value.len() as u32);
    }

    /// An attribute with no argument. For `memory`, that means none is touched.
    pub fn flag(name: &str) -> Attribute {
        Attribute::number(name, 0)
    }
}

/// Any value.
impl Value {
    calls! {
        pub fn kind(self) -> Kind = LLVMGetValueKind(self);
        pub fn ty(self) -> Type = LLVMTypeOf(self);
        pub fn set_name(self, name: &str) = LLVMSetValueName2(self, name.as_ptr(), name.len());
        pub fn operand(self, k: usize) -> Value = LLVMGetOperand(self, k as u32);
        pub fn set_operand(self, k: usize, to: Value) = LLVMSetOperand(self, k as u32, to);
        pub fn operand_count(self) -> usize = LLVMGetNumOperands(self);
        pub fn replace_uses(self, with: Value) = LLVMReplaceAllUsesWith(self, with);
        pub fn is_constant(self) -> bool = LLVMIsConstant(self);
        pub fn source_type(self) -> Type = LLVMGetGEPSourceElementType(self);
        fn first_use(self) -> Option<Raw> = LLVMGetFirstUse(self);
        fn next_use(after: Raw) -> Option<Raw> = LLVMGetNextUse(after);
        fn user(of: Raw) -> Value = LLVMGetUser(of);
        fn instruction_opcode(self) -> Opcode = LLVMGetInstructionOpcode(self);
        fn expression_opcode(self) -> Opcode = LLVMGetConstOpcode(self);
        fn signed(self) -> i64 = LLVMConstIntGetSExtValue(self);
        fn is_bytes(self) -> bool = LLVMIsConstantString(self);
        pub fn bytes_of(bytes: &[u8]) -> Value = LLVMConstStringInContext2(context(), bytes.as_ptr(), bytes.len(), 1);
        pub fn text_node(text: &str) -> Value = LLVMMDStringInContext(context(), text.as_ptr(), text.len() as u32);
        pub fn node_of(items: &[Value]) -> Value = LLVMMDNodeInContext(context(), items.as_ptr(), items.len() as u32);
        pub fn vector_of(items: &[Value]) -> Value = LLVMConstVector(items.as_ptr(), items.len() as u32);
    }

    pub fn name(self) -> String {
        text!(LLVMGetValueName2(self), usize)
    }

    /// The operation of an instruction or a constant expression.
    pub fn opcode(self) -> Opcode {
        match self.kind() {
            Kind::Instruction => self.instruction_opcode(),
            Kind::Expression => self.expression_opcode(),
            _ => Opcode::Other(u32::MAX),
        }
    }

    pub fn operands(self) -> Vec<Value> {
        (0..self.operand_count()).map(|k| self.operand(k)).collect()
    }

    pub fn users(self) -> Vec<Value> {
        successors(self.first_use(), |&current| Self::next_use(current)).map(Self::user).collect()
    }

    /// The value, sign-extended, if this is a constant integer of at most 64 bits.
    pub fn as_int(self) -> Option<i64> {
        (self.kind() == Kind::Int && self.ty().bits()? <= 64).then(|| self.signed())
    }

    /// The content, if this is a constant array of bytes.
    pub fn as_bytes(self) -> Option<Vec<u8>> {
        let mut len = 0usize;
        // SAFETY: for such an array, the function returns `len` bytes.
        let read = || unsafe {
            super::bytes(ffi!(LLVMGetAsString(self, &raw mut len) -> *const std::ffi::c_char), len)
        };
        (self.kind() == Kind::DataArray && self.is_bytes()).then(read)
    }

    /// The template, if this is inline assembly.
    pub fn as_assembly(self) -> Option<String> {
        (self.kind() == Kind::Assembly).then(|| text!(LLVMGetInlineAsmAsmString(self), usize))
    }
}

/// Inline assembly.
impl Value {
    pub fn constraints(self) -> String {
        text!(LLVMGetInlineAsmConstraintString(self), usize)
    }
}

/// Globals and functions.
impl Value {
    calls! {
        pub(super) fn module(self) -> Raw = LLVMGetGlobalParent(self);
        pub fn value_type(self) -> Type = LLVMGlobalGetValueType(self);
        pub fn is_declaration(self) -> bool = LLVMIsDeclaration(self);
        pub fn linkage(self) -> Linkage = LLVMGetLinkage(self);
        pub fn set_linkage(self, to: Linkage) = LLVMSetLinkage(self, to.number());
        pub fn alignment(self) -> u32 = LLVMGetAlignment(self);
        pub fn set_alignment(self, to: u32) = LLVMSetAlignment(self, to);
        pub fn aliasee(self) -> Value = LLVMAliasGetAliasee(self);
        pub fn initializer(self) -> Option<Value> = LLVMGetInitializer(self);
        pub fn set_initializer(self, to: Value) = LLVMSetInitializer(self, to);
        pub fn is_read_only(self) -> bool = LLVMIsGlobalConstant(self);
        pub fn set_read_only(self) = LLVMSetGlobalConstant(self, 1);
        pub fn is_thread_local(self) -> bool = LLVMIsThreadLocal(self);
        pub fn parameter(self, k: usize) -> Value = LLVMGetParam(self, k as u32);
        pub fn parameter_count(self) -> usize = LLVMCountParams(self);
        pub fn set_calling_convention(self, to: Convention) = LLVMSetFunctionCallConv(self, to.number());
        pub fn entry_block(self) -> Block = LLVMGetEntryBasicBlock(self);
        pub fn append_block(self) -> Block = LLVMAppendBasicBlockInContext(context(), self, super::UNNAMED);
        pub fn add_attribute(self, attribute: Attribute) = LLVMAddAttributeAtIndex(self, ON_FUNCTION, attribute);
        pub fn attribute(self, name: &str) -> Option<Attribute> = LLVMGetEnumAttributeAtIndex(self, ON_FUNCTION, Attribute::kind(name));
        pub fn add_parameter_attribute(self, k: usize, attribute: Attribute) = LLVMAddAttributeAtIndex(self, k as u32 + 1, attribute);
        pub fn parameter_attribute(self, k: usize, name: &str) -> Option<Attribute> =
            LLVMGetEnumAttributeAtIndex(self, k as u32 + 1, Attribute::kind(name));
        fn first_block(self) -> Option<Block> = LLVMGetFirstBasicBlock(self);
    }

    /// Whether only its own module can name it.
    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::Internal | Linkage::Private)
    }

    pub fn add_flags(self, names: &[&str]) {
        names.iter().for_each(|name| self.add_attribute(Attribute::flag(name)));
    }

    /// The instructions of a function.
    pub fn instructions(self) -> Vec<Value> {
        successors(self.first_block(), |block| block.next()).flat_map(Block::instructions).collect()
    }
}

/// Instructions.
impl Value {
    calls! {
        pub fn block(self) -> Block = LLVMGetInstructionParent(self);
        pub fn next(self) -> Option<Value> = LLVMGetNextInstruction(self);
        pub fn erase(self) = LLVMInstructionEraseFromParent(self);
        pub(super) fn detach(self) = LLVMInstructionRemoveFromParent(self);
        pub fn is_atomic(self) -> bool = LLVMIsAtomic(self);
        pub fn allocated_type(self) -> Type = LLVMGetAllocatedType(self);
        pub fn clear_tail(self) = LLVMSetTailCall(self, 0);
        pub fn add_case(self, value: Value, to: Block) = LLVMAddCase(self, value, to);
        /// A copy that is in no block yet.
        pub fn duplicate(self) -> Value = LLVMInstructionClone(self);
        pub fn callee(self) -> Value = LLVMGetCalledValue(self);
        pub fn callee_type(self) -> Type = LLVMGetCalledFunctionType(self);
        pub fn add_call_attribute(self, attribute: Attribute) = LLVMAddCallSiteAttribute(self, ON_FUNCTION, attribute);
        pub fn successor(self, k: usize) -> Block = LLVMGetSuccessor(self, k as u32);
        pub fn set_condition(self, to: Value) = LLVMSetCondition(self, to);
        pub fn successor_count(self) -> usize = LLVMGetNumSuccessors(self);
        pub fn add_incoming(self, value: Value, from: Block) = LLVMAddIncoming(self, &raw const value, &raw const from, 1);
        fn incoming_block(self, k: usize) -> Block = LLVMGetIncomingBlock(self, k as u32);
        fn argument_count(self) -> usize = LLVMGetNumArgOperands(self);
        fn metadata_kind(name: &str) -> u32 = LLVMGetMDKindIDInContext(context(), name.as_ptr(), name.len() as u32);
    }

    pub fn arguments(self) -> Vec<Value> {
        (0..self.argument_count()).map(|k| self.operand(k)).collect()
    }

    /// The values of a phi, and the blocks that they come from.
    pub fn incoming(self) -> Vec<(Value, Block)> {
        (0..self.operand_count()).map(|k| (self.operand(k), self.incoming_block(k))).collect()
    }

    /// The name of the function called, if this is a direct call.
    pub fn called_name(self) -> Option<String> {
        (self.opcode() == Opcode::Call && self.callee().kind() == Kind::Function)
            .then(|| self.callee().name())
    }

    /// Promises that this call's integer result is below `end`.
    pub fn set_range(self, end: u64) {
        let (bits, start) = (self.ty().bits().unwrap_or(0), 0u64);
        // SAFETY: each bound is one word, which is enough for the widths that fit `end`.
        unsafe {
            let range = ffi!(LLVMCreateConstantRangeAttribute(context(), Attribute::kind("range"), bits, &raw const start, &raw const end) -> Attribute);
            ffi!(LLVMAddCallSiteAttribute(self, 0u32, range) -> ());
        }
    }

    /// Puts `with` in the place of this instruction.
    pub fn replace(self, with: Value) {
        self.replace_uses(with);
        self.erase();
    }

    /// Removes this instruction and the rest of its block.
    pub fn erase_to_end(self) {
        while let Some(rest) = self.next() {
            rest.erase();
        }
        self.erase();
    }

    pub fn replace_operand(self, old: Value, new: Value) {
        (0..self.operand_count())
            .filter(|&k| self.operand(k) == old)
            .for_each(|k| self.set_operand(k, new));
    }

    /// Removes all metadata but the source location and the kind named.
    pub fn keep_only_metadata(self, name: &str) {
        let mut count = 0usize;
        // SAFETY: the list has `count` entries, and is freed once.
        unsafe {
            let list = ffi!(LLVMInstructionGetAllMetadataOtherThanDebugLoc(self, &raw mut count) -> *mut u8);
            for k in 0..count as u32 {
                let kind = ffi!(LLVMValueMetadataEntriesGetKind(list, k) -> u32);
                if kind != Self::metadata_kind(name) {
                    ffi!(LLVMSetMetadata(self, kind, None::<Value>) -> ());
                }
            }
            ffi!(LLVMDisposeValueMetadataEntries(list) -> ());
        }
    }
}

impl Block {
    calls! {
        pub fn as_value(self) -> Value = LLVMBasicBlockAsValue(self);
        pub fn function(self) -> Value = LLVMGetBasicBlockParent(self);
        /// A new block, which comes before this one in the function.
        pub fn insert_before(self) -> Block = LLVMInsertBasicBlockInContext(context(), self, super::UNNAMED);
        fn terminator(self) -> Value = LLVMGetBasicBlockTerminator(self);
        fn next(self) -> Option<Block> = LLVMGetNextBasicBlock(self);
        fn first(self) -> Option<Value> = LLVMGetFirstInstruction(self);
    }

    pub fn successors(self) -> Vec<Block> {
        let last = self.terminator();
        (0..last.successor_count()).map(|k| last.successor(k)).collect()
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        successors(self.first(), |instruction| instruction.next())
    }
}
