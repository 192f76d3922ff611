//! What one transform is to do.

use core::marker::PhantomData;

use num_complex::Complex;

use super::{Precision, Sample};
use crate::Rank;

/// The greatest length of a transform.
pub const LONGEST: usize = 1 << 29;

/// Which side of a transform is real, so that the other has only half of the frequencies.
pub trait Form: Copy + Send + Sync + 'static {
    /// What it is worked out in.
    type Real: Precision;
    /// What it takes. Other samples are converted.
    type In: Sample<Real = Self::Real>;
    /// What it gives.
    type Out: Sample<Real = Self::Real>;

    /// The items that a transform of this length takes.
    fn taken(len: usize) -> usize {
        if Self::Out::IS_REAL { len / 2 + 1 } else { len }
    }

    /// Those that it gives.
    fn given(len: usize) -> usize {
        if Self::In::IS_REAL { len / 2 + 1 } else { len }
    }
}

macro_rules! forms {
    ($($(#[$doc:meta])* $name:ident: $from:ty => $to:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<T>(PhantomData<T>);

        impl<T: Precision> Form for $name<T> {
            type Real = T;
            type In = $from;
            type Out = $to;
        }
    )*};
}

forms! {
    /// Neither.
    Whole: Complex<T> => Complex<T>;
    /// The input of a forward one.
    FromReal: T => Complex<T>;
    /// The result of an inverse.
    ToReal: Complex<T> => T;
}

/// A form and a direction. Kernels are made for the form alone.
pub trait Kind: Copy + Send + Sync + 'static {
    /// Its form.
    type Form: Form;
    /// Whether its exponents are positive.
    const IS_INVERSE: bool;
    /// Its name in a description.
    const NAME: &'static str;
}

/// From time to frequency.
#[derive(Clone, Copy)]
pub struct Forward<F>(PhantomData<F>);

impl<F: Form> Kind for Forward<F> {
    type Form = F;
    const IS_INVERSE: bool = false;
    const NAME: &'static str = if F::In::IS_REAL { "rfft" } else { "fft" };
}

/// From frequency to time.
#[derive(Clone, Copy)]
pub struct Inverse<F>(PhantomData<F>);

impl<F: Form> Kind for Inverse<F> {
    type Form = F;
    const IS_INVERSE: bool = true;
    const NAME: &'static str = if F::Out::IS_REAL { "irfft" } else { "ifft" };
}

/// A transform of each line of an array. Lines are padded with zeros, or cut, to what it takes.
#[derive(Clone, Copy)]
pub struct Job {
    /// The axis of the input along which they run.
    pub axis: usize,
    /// That of the results. The other axes keep their order.
    pub to_axis: usize,
    /// Its length, from 1 to [`LONGEST`].
    pub len: usize,
    /// The first of its results that is kept.
    pub first: usize,
    /// How many are.
    pub kept: usize,
    /// Whether its exponents are positive.
    pub is_inverse: bool,
    /// What they are multiplied by.
    pub scale: f64,
    /// Its name in a description.
    pub name: &'static str,
}

impl Job {
    /// The shape of the results for an input of this shape.
    pub fn results<R: Rank>(&self, from: R) -> R {
        R::from_fn(|k| {
            let among_others = k - usize::from(k > self.to_axis);
            let own = among_others + usize::from(among_others >= self.axis);
            if k == self.to_axis { self.kept } else { from[own] }
        })
    }

    /// Whether this, of form `F`, can go straight on from where `first` ends, line by line.
    pub fn undoes<F: Form>(&self, first: &Job) -> bool {
        (first.axis, first.to_axis, first.len) == (self.axis, self.axis, self.len)
            && first.kept == F::taken(self.len)
    }
}
