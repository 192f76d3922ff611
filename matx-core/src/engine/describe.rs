//! An expression's tree, as text.

use alloc::string::String;
use core::any::type_name;
use core::fmt::Write;

use super::Check;
use crate::op::{Op, Visitor};
use crate::shape::Show;

/// The tree of `op`: a line for each node, with its item type and shape, indented by depth.
pub fn describe(op: &impl Op) -> String {
    let mut tree = Tree { text: String::new(), depth: 0 };
    tree.visit(op);
    tree.text.pop();
    tree.text
}

struct Tree {
    text: String,
    depth: usize,
}

impl Visitor for Tree {
    fn visit<O: Op>(&mut self, op: &O) {
        let name = op.label(Check::NEW);
        // A tuple only groups the operands of the node above it.
        if name == Some("") {
            return op.operands(self);
        }
        let own = without_paths(type_name::<O>().split('<').next().unwrap_or_default());
        let (name, item) = (name.unwrap_or(&own), without_paths(type_name::<O::Item>()));
        let (indent, size) = (2 * self.depth, op.size());
        // Writing to a string cannot fail.
        let _ = writeln!(self.text, "{:indent$}{name}: {item} {}", "", Show(size.as_ref()));
        self.depth += 1;
        op.operands(self);
        self.depth -= 1;
    }
}

/// A type's name, with the modules left out.
pub fn without_paths(name: &str) -> String {
    let words = name.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
    words.filter_map(|word| word.rsplit("::").next()).collect()
}
