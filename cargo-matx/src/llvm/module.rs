//! Modules, and bitcode.

use std::ffi::{CStr, CString, c_char};
use std::iter::successors;
use std::marker::PhantomData;
use std::ptr;

use anyhow::{Result, anyhow, ensure};

use super::{Linkage, Raw, Type, UNNAMED, Value, calls, context, ffi, take_buffer, take_message};

/// A module, which may still be reading from bitcode that lives for `'a`.
pub struct Module<'a>(pub(super) Raw, PhantomData<&'a [u8]>);

fn c_string(name: &str) -> CString {
    CString::new(name.replace('\0', "")).expect("there is no NUL left")
}

impl<'a> Module<'a> {
    calls! {
        fn create() -> Raw = LLVMModuleCreateWithNameInContext(c"matx".as_ptr(), context());
        fn buffer(bitcode: &[u8]) -> Raw = LLVMCreateMemoryBufferWithMemoryRange(bitcode.as_ptr(), bitcode.len(), UNNAMED, 0);
        fn copied(&self) -> Raw = LLVMCloneModule(self.0);
        pub fn function(&self, name: &str) -> Option<Value> = LLVMGetNamedFunctionWithLength(self.0, name.as_ptr(), name.len());
        pub fn variable(&self, name: &str) -> Option<Value> = LLVMGetNamedGlobalWithLength(self.0, name.as_ptr(), name.len());
        pub fn alias(&self, name: &str) -> Option<Value> = LLVMGetNamedGlobalAlias(self.0, name.as_ptr(), name.len());
        /// If the name is taken, the new function gets a number after it.
        pub fn add_function(&self, name: &str, ty: Type) -> Value = LLVMAddFunction(self.0, c_string(name).as_ptr(), ty);
        pub fn add_variable(&self, name: &str, ty: Type, address_space: u32) -> Value =
            LLVMAddGlobalInAddressSpace(self.0, ty, c_string(name).as_ptr(), address_space);
        /// Adds a node to the named metadata.
        pub fn annotate(&self, name: &CStr, node: Value) = LLVMAddNamedMetadataOperand(self.0, name.as_ptr(), node);
        fn intrinsic_id(name: &str) -> u32 = LLVMLookupIntrinsicID(name.as_ptr(), name.len());
        fn intrinsic_with(&self, id: u32, types: &[Type]) -> Value = LLVMGetIntrinsicDeclaration(self.0, id, types.as_ptr(), types.len());
        fn first_function(&self) -> Option<Value> = LLVMGetFirstFunction(self.0);
        fn next_function(after: Value) -> Option<Value> = LLVMGetNextFunction(after);
        fn first_variable(&self) -> Option<Value> = LLVMGetFirstGlobal(self.0);
        fn next_variable(after: Value) -> Option<Value> = LLVMGetNextGlobal(after);
        fn first_alias(&self) -> Option<Value> = LLVMGetFirstGlobalAlias(self.0);
        fn next_alias(after: Value) -> Option<Value> = LLVMGetNextGlobalAlias(after);
    }

    pub fn new() -> Self {
        Module(Self::create(), PhantomData)
    }

    /// Reads only the list of globals. A function's body is read by [`Module::read_body`].
    pub fn open(bitcode: &'a [u8]) -> Result<Self> {
        let (mut module, mut message) = (None::<Raw>, ptr::null_mut::<c_char>());
        // SAFETY: the module takes the buffer, which borrows `bitcode` as the module does.
        let message = unsafe {
            ffi!(LLVMGetBitcodeModuleInContext(context(), Self::buffer(bitcode), &raw mut module, &raw mut message) -> i32);
            take_message(message)
        };
        module
            .map(|module| Module(module, PhantomData))
            .ok_or_else(|| anyhow!("cannot read bitcode: {message}"))
    }

    /// Reads a whole module.
    pub fn parse(bitcode: &[u8]) -> Result<Self> {
        let (buffer, mut module) = (Self::buffer(bitcode), None::<Raw>);
        // SAFETY: the module keeps nothing of the buffer.
        unsafe {
            ffi!(LLVMParseBitcodeInContext2(context(), buffer, &raw mut module) -> i32);
            ffi!(LLVMDisposeMemoryBuffer(buffer) -> ());
        }
        module
            .map(|module| Module(module, PhantomData))
            .ok_or_else(|| anyhow!("cannot read bitcode"))
    }

    /// Reads a module in LLVM's assembly language, without verifying it.
    pub fn from_text(text: &str) -> Result<Self> {
        let (mut module, mut message) = (None::<Raw>, ptr::null_mut::<c_char>());
        // SAFETY: the parser takes the buffer, which is a copy, and the message is ours to take.
        let message = unsafe {
            let buffer = ffi!(LLVMCreateMemoryBufferWithMemoryRangeCopy(text.as_ptr(), text.len(), UNNAMED) -> Raw);
            // The parser finds values by their names.
            ffi!(LLVMContextSetDiscardValueNames(context(), 0) -> ());
            ffi!(LLVMParseIRInContext(context(), buffer, &raw mut module, &raw mut message) -> i32);
            ffi!(LLVMContextSetDiscardValueNames(context(), 1) -> ());
            take_message(message)
        };
        module
            .map(|module| Module(module, PhantomData))
            .ok_or_else(|| anyhow!("cannot read IR: {message}"))
    }

    /// Reads a function of a module that was opened lazily. The C interface has no call for that,
    /// but an empty pass manager does it before running nothing.
    pub fn read_body(function: Value) {
        // SAFETY: the manager is used and freed within the module's life.
        unsafe {
            let manager = ffi!(LLVMCreateFunctionPassManagerForModule(function.module()) -> Raw);
            ffi!(LLVMRunFunctionPassManager(manager, function) -> i32);
            ffi!(LLVMDisposePassManager(manager) -> ());
        }
    }

    pub fn duplicate(&self) -> Self {
        Module(self.copied(), PhantomData)
    }

    pub fn owns(&self, global: Value) -> bool {
        global.module() == self.0
    }

    pub fn functions(&self) -> Vec<Value> {
        successors(self.first_function(), |&function| Self::next_function(function)).collect()
    }

    pub fn variables(&self) -> Vec<Value> {
        successors(self.first_variable(), |&variable| Self::next_variable(variable)).collect()
    }

    pub fn aliases(&self) -> Vec<Value> {
        successors(self.first_alias(), |&alias| Self::next_alias(alias)).collect()
    }

    /// The function of this name, declared with these attributes if it is new.
    pub fn declare(&self, name: &str, ty: Type, flags: &[&str]) -> Value {
        self.function(name).unwrap_or_else(|| {
            let function = self.add_function(name, ty);
            function.add_flags(flags);
            function
        })
    }

    /// One of LLVM's intrinsics, overloaded on `types`.
    pub fn intrinsic(&self, name: &str, types: &[Type]) -> Option<Value> {
        Some(Self::intrinsic_id(name))
            .filter(|&id| id != 0)
            .map(|id| self.intrinsic_with(id, types))
    }

    /// The calls of the function of this name, in the order of the code.
    pub fn calls_of(&self, name: &str) -> Vec<Value> {
        let Some(callee) = self.function(name) else { return Vec::new() };
        let code = self.functions().into_iter().flat_map(Value::instructions);
        code.filter(|call| call.opcode() == super::Opcode::Call && call.callee() == callee)
            .collect()
    }

    /// A nameless constant with this value.
    pub fn add_constant(&self, value: Value) -> Value {
        let constant = self.add_variable("", value.ty(), 0);
        constant.set_initializer(value);
        constant.set_read_only();
        constant.set_linkage(Linkage::Private);
        constant
    }

    pub fn verify(&self) -> Result<()> {
        const RETURN_STATUS: u32 = 2;
        let mut message = ptr::null_mut::<c_char>();
        // SAFETY: the message is ours to take.
        let (broken, message) = unsafe {
            (
                ffi!(LLVMVerifyModule(self.0, RETURN_STATUS, &raw mut message) -> i32),
                take_message(message),
            )
        };
        ensure!(broken == 0, "invalid IR: {message}");
        Ok(())
    }

    pub fn to_bitcode(&self) -> Vec<u8> {
        // SAFETY: the buffer is ours to take.
        unsafe { take_buffer(ffi!(LLVMWriteBitcodeToMemoryBuffer(self.0) -> Raw)) }
    }

    pub fn to_text(&self) -> String {
        // SAFETY: the text is ours to take.
        unsafe { take_message(ffi!(LLVMPrintModuleToString(self.0) -> *mut c_char)) }
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        // SAFETY: the module is ours.
        unsafe { ffi!(LLVMDisposeModule(self.0) -> ()) }
    }
}
