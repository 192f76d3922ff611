//! Which memory of one device has failed, and why.

use std::collections::BTreeMap;

use super::part::{Part, Stripes};
use super::{Failure, Known};

/// The most failures that are told apart in one tensor. More are merged, with the gaps between them.
const MOST_FAILURES: usize = 256;

/// The destination of a run that failed.
struct Spoilt {
    part: Part,
    /// What has not been overwritten since, or more.
    left: Vec<Stripes>,
    failure: Failure,
}

pub(crate) struct Ledger {
    /// By key: borrowed memory, and then our own.
    failed: [BTreeMap<usize, Vec<Spoilt>>; 2],
    /// Dropping a failure may call the program's logger, which must wait until no lock is held.
    discarded: Vec<Failure>,
}

impl Ledger {
    pub const fn new() -> Ledger {
        Ledger { failed: [BTreeMap::new(), BTreeMap::new()], discarded: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.failed.iter().all(BTreeMap::is_empty)
    }

    /// The oldest failure of any part of the tensor with this key.
    pub fn failure(&self, key: usize) -> Option<&Failure> {
        Some(&self.failed[key % 2].get(&key)?.first()?.failure)
    }

    /// Whether a run with just this destination has failed, and is still on record.
    pub fn has(&self, part: &Part) -> bool {
        let spoilt = self.failed[part.key % 2].get(&part.key);
        spoilt.is_some_and(|spoilt| spoilt.iter().any(|old| old.part == *part))
    }

    /// Takes note that a part has been overwritten, by a run that failed if there is a failure.
    pub fn write(&mut self, part: &Part, failure: Option<&Failure>) {
        let old = self.failed[part.key % 2].remove(&part.key);
        if part.key == 0 || old.is_none() && failure.is_none() {
            return self.discarded.extend(failure.cloned());
        }
        let (mut spoilt, written) = (old.unwrap_or_default(), part.stripes());
        let is_mended = |old: &mut Spoilt| {
            for cut in written.iter().flatten() {
                old.left = old.left.iter().flat_map(|left| left.without(cut)).collect();
            }
            old.left.is_empty() || old.part == *part
        };
        self.discarded.extend(spoilt.extract_if(.., is_mended).map(|old| old.failure));
        spoilt.extend(failure.map(|failure| Spoilt {
            part: part.clone(),
            left: written.unwrap_or_else(|| vec![Stripes::solid(part.span())]),
            failure: failure.clone(),
        }));
        if spoilt.len() > MOST_FAILURES {
            let spans = spoilt.iter().map(|old| old.part.span());
            let all = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0);
            self.discarded.extend(spoilt.drain(1..).map(|old| old.failure));
            (spoilt[0].part, spoilt[0].left) =
                (Part::packed(part.key, all.clone()), vec![Stripes::solid(all)]);
        }
        if !spoilt.is_empty() {
            self.failed[part.key % 2].insert(part.key, spoilt);
        }
    }

    /// Takes note that the memory with this key is gone.
    pub fn forget(&mut self, key: usize) {
        let spoilt = self.failed[key % 2].remove(&key).into_iter().flatten();
        self.discarded.extend(spoilt.map(|old| old.failure));
    }

    /// Forgets the failures of borrowed memory that have been reported. Its owner may overwrite or
    /// free it with no word to us, so they cannot last.
    pub fn forget_reported(&mut self) {
        let is_reported = |old: &mut Spoilt| {
            old.failure.report().is(Known::Heard) || old.failure.report().is(Known::Overheard)
        };
        self.failed[0].retain(|_, spoilt| {
            self.discarded.extend(spoilt.extract_if(.., is_reported).map(|old| old.failure));
            !spoilt.is_empty()
        });
    }

    /// Has a failure dropped with those that the ledger lets go of.
    pub fn discard(&mut self, failure: Option<Failure>) {
        self.discarded.extend(failure);
    }

    /// The failures that the ledger has let go of.
    pub fn take_discarded(&mut self) -> Vec<Failure> {
        std::mem::take(&mut self.discarded)
    }
}

#[cfg(test)]
mod tests {
    use matx_core::{View, Views, s};

    use super::*;
    use crate::error::Error;

    #[test]
    fn a_tensor_is_failed_while_any_byte_is_and_mended_by_rows_columns_or_blocks() {
        let (bytes, failure) = ([0u8; 48], Failure::heard(&Error::File(String::new())));
        let whole = View::from_slice([6, 8], &bytes).unwrap();
        let (mut random, mut mended) = (fastrand::Rng::with_seed(1), 0);
        for round in 0..2000 {
            // Steps make other pitches, where the ledger may only err towards failure.
            let (mut ledger, mut model, most_step) = (Ledger::new(), [false; 48], 1 + round % 2);
            for turn in 0..30 {
                let mut range = |len: usize| {
                    let start = random.usize(..len) * random.usize(..2);
                    (
                        start..len - random.usize(..len - start) * random.usize(..2),
                        random.usize(1..=most_step),
                    )
                };
                let ((rows, down), (columns, across)) = (range(6), range(8));
                let view = whole.slice(s![rows.clone(); down, columns.clone(); across]).unwrap();
                let view = if turn % 2 == 0 { view } else { view.flip(0).unwrap().t() };
                let fails = turn % 10 == 0;
                ledger.write(&Part::new(1, &view.layout(), 1), fails.then_some(&failure));
                for row in rows.step_by(down) {
                    columns.clone().step_by(across).for_each(|k| model[8 * row + k] = fails);
                }
                let (found, expected) = (ledger.failure(1).is_some(), model.contains(&true));
                assert!(found == expected || found && most_step > 1, "round {round}, turn {turn}");
                mended += usize::from(!found);
            }
        }
        assert!(mended > 10_000);
    }
}
