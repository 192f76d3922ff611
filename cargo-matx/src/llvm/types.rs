//! Types, and constants of them.

use super::numbers::TypeKind;
use super::{Raw, Value, calls, context, ffi};

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Type(Raw);

impl Type {
    calls! {
        pub fn void() -> Type = LLVMVoidTypeInContext(context());
        pub fn int(bits: u32) -> Type = LLVMIntTypeInContext(context(), bits);
        pub fn half() -> Type = LLVMHalfTypeInContext(context());
        pub fn float() -> Type = LLVMFloatTypeInContext(context());
        pub fn double() -> Type = LLVMDoubleTypeInContext(context());
        pub fn quad() -> Type = LLVMFP128TypeInContext(context());
        pub fn pointer_in(address_space: u32) -> Type = LLVMPointerTypeInContext(context(), address_space);
        pub fn array(self, len: u64) -> Type = LLVMArrayType2(self, len);
        /// A function that returns this type.
        pub fn function(self, parameters: &[Type]) -> Type = LLVMFunctionType(self, parameters.as_ptr(), parameters.len() as u32, 0);
        pub fn element(self) -> Type = LLVMGetElementType(self);
        pub fn result(self) -> Type = LLVMGetReturnType(self);
        fn kind(self) -> TypeKind = LLVMGetTypeKind(self);
        fn width(self) -> u32 = LLVMGetIntTypeWidth(self);
        fn vector_len(self) -> usize = LLVMGetVectorSize(self);
        fn parameter_count(self) -> usize = LLVMCountParamTypes(self);

        pub fn constant(self, value: u64) -> Value = LLVMConstInt(self, value, 0);
        pub fn real(self, value: f64) -> Value = LLVMConstReal(self, value);
        pub fn zero(self) -> Value = LLVMConstNull(self);
        pub fn poison(self) -> Value = LLVMGetPoison(self);
        pub fn undef(self) -> Value = LLVMGetUndef(self);
        pub fn struct_of(self, fields: &[Value]) -> Value = LLVMConstNamedStruct(self, fields.as_ptr(), fields.len() as u32);
        /// An array with elements of this type.
        pub fn array_of(self, items: &[Value]) -> Value = LLVMConstArray2(self, items.as_ptr(), items.len() as u64);
        /// Inline assembly with this function type.
        pub fn assembly(self, text: &str, constraints: &str, has_effects: bool) -> Value =
            LLVMGetInlineAsm(self, text.as_ptr(), text.len(), constraints.as_ptr(), constraints.len(), i32::from(has_effects), 0, 0, 0);
    }

    pub fn pointer() -> Type {
        Type::pointer_in(0)
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == TypeKind::Pointer
    }

    pub fn is_struct(self) -> bool {
        self.kind() == TypeKind::Struct
    }

    /// The width, if this is an integer.
    pub fn bits(self) -> Option<u32> {
        (self.kind() == TypeKind::Int).then(|| self.width())
    }

    /// The length, if this is a vector.
    pub fn lanes(self) -> Option<usize> {
        (self.kind() == TypeKind::Vector).then(|| self.vector_len())
    }

    /// The element of a vector, or else this type.
    pub fn scalar(self) -> Type {
        if self.lanes().is_some() { self.element() } else { self }
    }

    pub fn parameters(self) -> Vec<Type> {
        let mut types = vec![self; self.parameter_count()];
        // SAFETY: there is room for each parameter.
        unsafe { ffi!(LLVMGetParamTypes(self, types.as_mut_ptr()) -> ()) };
        types
    }
}
