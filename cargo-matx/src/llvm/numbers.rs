//! LLVM's enums, whose numbers change between its versions. They are learnt from the library that
//! is loaded: each variant has an instruction that shows it, which LLVM parses and is asked about.

use std::sync::OnceLock;

use anyhow::{Result, ensure};

use super::{Module, Raw, Returned, Type, Value, calls, ffi};

/// What the instructions below refer to.
const GLOBALS: &str = r#"
    declare void @f()
    @external = global i32 0
    @internal = internal global i32 0
    @private = private global i32 0
    @alias = alias i32, ptr @external
    !0 = !DIFile(filename: "file", directory: "")
    !1 = !DINamespace(name: "name", scope: null)
    !2 = !DICompositeType(tag: DW_TAG_structure_type, name: "name", scope: !1)
    !3 = !DISubprogram(name: "name", scope: !1, type: !DISubroutineType(types: !{}), spFlags: 0)
    !4 = distinct !DILexicalBlock(scope: !3)
    !5 = !DILexicalBlockFile(scope: !3, file: !0, discriminator: 0)
"#;
const PARAMETERS: &str = "i1 %c, i32 %i, float %x, ptr %p, <2 x i32> %v, {i32} %s";

/// Calls `read` on each of these instructions.
fn ask(instructions: &[&str], read: fn(Value) -> u32) -> Result<Vec<u32>> {
    let function = |(k, instruction)| {
        format!(
            "define void @f{k}({PARAMETERS}) {{\n b: {instruction}\n %last = alloca i8\n unreachable }}\n"
        )
    };
    let functions: String = instructions.iter().enumerate().map(function).collect();
    let module = Module::from_text(&(functions + GLOBALS))?;
    let defined = module.functions().into_iter().filter(|function| !function.is_declaration());
    Ok(defined.map(|function| read(function.instructions()[0])).collect())
}

macro_rules! enums {
    ($($(#[$doc:meta])* $type:ident by $read:expr => { $($variant:ident = $shown_by:literal,)* })*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub enum $type {
                $($variant,)*
                /// One that no stage needs to know.
                Other(u32),
            }

            impl $type {
                const KNOWN: &[$type] = &[$($type::$variant),*];

                fn numbers() -> &'static OnceLock<Vec<u32>> {
                    static NUMBERS: OnceLock<Vec<u32>> = OnceLock::new();
                    &NUMBERS
                }

                #[allow(dead_code, reason = "some enums are only ever read")]
                pub(super) fn number(self) -> u32 {
                    if let $type::Other(number) = self {
                        return number;
                    }
                    let k = Self::KNOWN.iter().position(|&known| known == self);
                    Self::numbers().get().expect("LLVM is loaded")[k.expect("all are listed")]
                }
            }

            impl Returned for $type {
                type Raw = u32;

                fn from_raw(raw: u32) -> $type {
                    let numbers = Self::numbers().get().expect("LLVM is loaded");
                    let k = numbers.iter().position(|&number| number == raw);
                    k.map_or($type::Other(raw), |k| Self::KNOWN[k])
                }
            }
        )*

        /// Learns every number. This comes before any use of the enums.
        pub(super) fn learn() -> Result<()> {
            $(
                let numbers = ask(&[$($shown_by),*], $read)?;
                let is_new = |(k, number)| !numbers[..k].contains(number);
                ensure!(
                    numbers.len() == $type::KNOWN.len() && numbers.iter().enumerate().all(is_new),
                    "LLVM does not tell apart the variants of {}",
                    stringify!($type)
                );
                $type::numbers().get_or_init(|| numbers);
            )*
            Ok(())
        }
    };
}

calls! {
    fn value_kind(value: Value) -> u32 = LLVMGetValueKind(value);
    fn type_kind(ty: Type) -> u32 = LLVMGetTypeKind(ty);
    fn opcode(instruction: Value) -> u32 = LLVMGetInstructionOpcode(instruction);
    fn linkage(global: Value) -> u32 = LLVMGetLinkage(global);
    fn predicate(comparison: Value) -> u32 = LLVMGetICmpPredicate(comparison);
    fn convention(call: Value) -> u32 = LLVMGetInstructionCallConv(call);
    fn metadata(value: Value) -> Raw = LLVMValueAsMetadata(value);
    fn metadata_kind(metadata: Raw) -> u32 = LLVMGetMetadataKind(metadata);
}

enums! {
    /// What a value is.
    Kind by |call| value_kind(call.operand(0)) => {
        Argument = "call void @f(i32 %i)",
        Function = "call void @f(ptr @f)",
        Alias = "call void @f(ptr @alias)",
        Variable = "call void @f(ptr @external)",
        Expression = "call void @f(i64 ptrtoint (ptr @f to i64))",
        Array = "call void @f([1 x ptr] [ptr @f])",
        Struct = "call void @f({ptr} {ptr @f})",
        Vector = "call void @f(<2 x ptr> <ptr @f, ptr @external>)",
        DataArray = "call void @f([2 x i8] [i8 1, i8 2])",
        Int = "call void @f(i32 1)",
        Assembly = r#"call void asm "", ""()"#,
        Instruction = "call void @f(ptr %last)",
    }
    /// What a type is.
    TypeKind by |call| type_kind(call.operand(0).ty()) => {
        Int = "call void @f(i32 %i)",
        Pointer = "call void @f(ptr %p)",
        Struct = "call void @f({i32} %s)",
        Vector = "call void @f(<2 x i32> %v)",
    }
    /// What an instruction or a constant expression does.
    Opcode by opcode => {
        // Before LLVM 23, an unconditional branch has this opcode too.
        Branch = "br i1 %c, label %b, label %b",
        Return = "ret void",
        Invoke = "invoke void @f() to label %b unwind label %b",
        Call = "call void @f()",
        CallBr = r#"callbr void asm "", ""() to label %b []"#,
        Phi = "phi i32 [%i, %b]",
        Select = "select i1 %c, i32 %i, i32 %i",
        Freeze = "freeze i32 %i",
        Add = "add i32 %i, %i",
        Sub = "sub i32 %i, %i",
        Shl = "shl i32 %i, %i",
        LShr = "lshr i32 %i, %i",
        And = "and i32 %i, %i",
        Or = "or i32 %i, %i",
        FAdd = "fadd float %x, %x",
        FSub = "fsub float %x, %x",
        FMul = "fmul float %x, %x",
        FDiv = "fdiv float %x, %x",
        FRem = "frem float %x, %x",
        Alloca = "alloca i8",
        Load = "load i32, ptr %p",
        Store = "store i32 %i, ptr %p",
        CmpXchg = "cmpxchg ptr %p, i32 %i, i32 %i monotonic monotonic",
        ICmp = "icmp eq i32 %i, %i",
        AtomicRmw = "atomicrmw add ptr %p, i32 %i monotonic",
        Gep = "getelementptr i8, ptr %p, i32 %i",
        Trunc = "trunc i32 %i to i8",
        ZExt = "zext i32 %i to i64",
        SExt = "sext i32 %i to i64",
        FpToUi = "fptoui float %x to i32",
        FpToSi = "fptosi float %x to i32",
        UiToFp = "uitofp i32 %i to float",
        SiToFp = "sitofp i32 %i to float",
        FpTrunc = "fptrunc float %x to half",
        FpExt = "fpext float %x to double",
        PtrToInt = "ptrtoint ptr %p to i64",
        IntToPtr = "inttoptr i32 %i to ptr",
        BitCast = "bitcast i32 %i to float",
        SpaceCast = "addrspacecast ptr %p to ptr addrspace(1)",
        ExtractElement = "extractelement <2 x i32> %v, i32 %i",
        InsertElement = "insertelement <2 x i32> %v, i32 %i, i32 %i",
        Shuffle = "shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> zeroinitializer",
        ExtractValue = "extractvalue {i32} %s, 0",
        InsertValue = "insertvalue {i32} %s, i32 %i, 0",
    }
    /// Which modules can name a global.
    Linkage by |call| linkage(call.operand(0)) => {
        External = "call void @f(ptr @external)",
        Internal = "call void @f(ptr @internal)",
        Private = "call void @f(ptr @private)",
    }
    /// How integers are compared.
    Predicate by predicate => {
        Equal = "icmp eq i32 %i, %i",
    }
    /// How a function is called.
    Convention by convention => {
        Kernel = "call ptx_kernel void @f()",
    }
    /// What a node of debug information is.
    MetadataKind by |call| metadata_kind(metadata(call.operand(0))) => {
        Text = r#"call void @f(metadata !"name")"#,
        Namespace = "call void @f(metadata !1)",
        CompositeType = "call void @f(metadata !2)",
        Subprogram = "call void @f(metadata !3)",
        LexicalBlock = "call void @f(metadata !4)",
        LexicalBlockFile = "call void @f(metadata !5)",
    }
}
