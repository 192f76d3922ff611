//! Source locations.

use std::iter::successors;

use super::numbers::MetadataKind::{self, *};
use super::{Raw, Value, calls, context, ffi, text};

/// A place in one function of a call chain.
#[derive(Clone, PartialEq, Eq)]
pub struct Frame {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
}

// The operands that all scopes share.
const PARENT: usize = 1;
const NAME: usize = 2;

calls! {
    fn inlined_at(location: Raw) -> Option<Raw> = LLVMDILocationGetInlinedAt(location);
    fn line(location: Raw) -> u32 = LLVMDILocationGetLine(location);
    fn column(location: Raw) -> u32 = LLVMDILocationGetColumn(location);
    fn scope(location: Raw) -> Raw = LLVMDILocationGetScope(location);
    fn file(scope: Raw) -> Option<Raw> = LLVMDIScopeGetFile(scope);
    fn kind(metadata: Raw) -> MetadataKind = LLVMGetMetadataKind(metadata);
    fn as_value(metadata: Raw) -> Value = LLVMMetadataAsValue(context(), metadata);
    fn as_metadata(value: Value) -> Raw = LLVMValueAsMetadata(value);
    fn operand(node: Raw, k: usize) -> Option<Value> = LLVMGetOperand(as_value(node), k as u32);
}

/// The path of the function that a scope lies in.
fn path(scope: Raw) -> String {
    let is_named = |scope: Raw| matches!(kind(scope), Subprogram | Namespace | CompositeType);
    let is_scope =
        |&scope: &Raw| is_named(scope) || matches!(kind(scope), LexicalBlock | LexicalBlockFile);
    let scopes =
        successors(Some(scope), |&scope| operand(scope, PARENT).map(as_metadata).filter(is_scope));
    let names = scopes.filter(|&scope| is_named(scope)).filter_map(|scope| operand(scope, NAME));
    let mut names: Vec<String> = names
        .filter(|&name| kind(as_metadata(name)) == Text)
        .map(|name| text!(LLVMGetMDString(name), u32))
        .collect();
    names.iter_mut().for_each(|name| name.truncate(name.find('<').unwrap_or(name.len())));
    names.retain(|name| !name.starts_with("{impl#"));
    names.reverse();
    names.join("::")
}

impl Value {
    calls! {
        pub fn location(self) -> Option<Raw> = LLVMInstructionGetDebugLoc(self);
        pub fn set_location(self, to: Option<Raw>) = LLVMInstructionSetDebugLoc(self, to);
        pub fn subprogram(self) -> Option<Raw> = LLVMGetSubprogram(self);
        pub fn set_subprogram(self, to: Option<Raw>) = LLVMSetSubprogram(self, to);
    }

    /// Where an instruction is in the source, from the outermost call that was inlined.
    pub fn frames(self) -> Vec<Frame> {
        let frame = |location: Raw| Frame {
            function: path(scope(location)),
            file: file(scope(location))
                .map_or(String::new(), |file| text!(LLVMDIFileGetFilename(file), u32)),
            line: line(location),
            column: column(location),
        };
        let mut frames: Vec<_> =
            successors(self.location(), |&location| inlined_at(location)).map(frame).collect();
        frames.reverse();
        frames
    }
}
