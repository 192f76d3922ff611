//! Printing arrays in NumPy's manner.

use std::any::Any;
use std::fmt::{self, Debug, Display, Formatter};

use matx_core::nodes::{gather, sized};
use matx_core::{Complex, Element, Op, Operand, Rank, shape};

use super::Evaluate;
use crate::error::Result;
use crate::tensor::TensorOf;

/// Arrays with more elements than this are elided.
const THRESHOLD: usize = 1000;
/// The elements shown at each end of an elided axis.
const EDGE: usize = 3;
const LINE_WIDTH: usize = 75;

/// The elements of an array that printing shows. A precision, as in `{:.2}`, applies to each.
#[derive(Clone, Debug)]
pub struct Printed<T> {
    /// For each axis, how many elements are shown, and whether others are left out.
    axes: Vec<(usize, bool)>,
    values: Vec<T>,
}

impl<T: Element> Printed<T> {
    pub(crate) fn of<X: Operand<Item = T>>(operand: X) -> Result<Self> {
        let (op, shape) = sized(operand)?;
        let most = if shape::count(shape)? > THRESHOLD { 2 * EDGE } else { usize::MAX };
        let shown = X::Shape::from_fn(|k| shape[k].min(most));
        let edges = gather("edges", (op,), shown, move |(op,), at| {
            op.eval(Rank::from_fn(|k| at[k] + if at[k] < EDGE { 0 } else { shape[k] - shown[k] }))
        });
        let axes = (0..X::Shape::N).map(|k| (shown[k], shown[k] < shape[k])).collect();
        Ok(Printed { axes, values: edges.to_vec()? })
    }
}

impl<T: Element + Debug> Display for Printed<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let text = |value| match f.precision() {
            Some(digits) => format!("{:.digits$}", Number(value)),
            None => Number(value).to_string(),
        };
        let texts: Vec<_> = self.values.iter().map(text).collect();
        // Decimal points line up.
        let parts = texts.iter().map(|text| text.split_at(text.find('.').unwrap_or(text.len())));
        let widths = parts.clone().map(|(whole, fraction)| (whole.len(), fraction.len()));
        let (left, right) = widths.fold((0, 0), |a, b| (a.0.max(b.0), a.1.max(b.1)));
        let cells: Vec<_> =
            parts.map(|(whole, fraction)| format!("{whole:>left$}{fraction:right$}")).collect();
        f.write_str(&if cells.is_empty() { "[]".into() } else { nested(&self.axes, &cells, 1) })
    }
}

fn nested(axes: &[(usize, bool)], cells: &[String], indent: usize) -> String {
    let Some((&(len, elided), inner)) = axes.split_first() else { return cells[0].clone() };
    let mut parts: Vec<_> =
        cells.chunks(cells.len() / len).map(|part| nested(inner, part, indent + 1)).collect();
    if elided {
        parts.insert(EDGE, "...".into());
    }
    let lines = match inner.len() {
        0 => {
            let per_line = (LINE_WIDTH - indent) / (cells[0].len() + 1);
            parts.chunks(per_line.max(1)).map(|line| line.join(" ")).collect()
        }
        _ => parts,
    };
    format!("[{}]", lines.join(&("\n".repeat(inner.len().max(1)) + &" ".repeat(indent))))
}

/// Prints through `Debug`, which arrays and structs have, except where that is clumsy.
struct Number<'a, T>(&'a T);

impl<T: Element + Debug> Display for Number<'_, T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let any: &dyn Any = self.0;
        match (any.downcast_ref::<Complex<f32>>(), any.downcast_ref::<Complex<f64>>()) {
            (Some(z), _) => Display::fmt(z, f),
            (_, Some(z)) => Display::fmt(z, f),
            // A precision would cut `true` short.
            _ if any.is::<bool>() => write!(f, "{:?}", self.0),
            _ => self.0.fmt(f),
        }
    }
}

/// Prints the elements as NumPy does, after waiting for them. If that fails, it prints the error.
impl<T: Element + Debug, R: Rank> Display for TensorOf<T, R> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.display() {
            Ok(printed) => Display::fmt(&printed, f),
            Err(error) => write!(f, "<{error}>"),
        }
    }
}
