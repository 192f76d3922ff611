//! Remembering what was costly to make, within a bound.

use std::sync::Mutex;

/// The values that were used last. A thread waits only briefly for its turn, so a forked child cannot hang on it.
pub(crate) struct Recent<K, V>(Mutex<Vec<(K, V, usize)>>);

/// The most values that one keeps, which bounds the time to find one.
const MOST: usize = 256;

impl<K: PartialEq, V: Clone> Recent<K, V> {
    pub const fn new() -> Self {
        Recent(Mutex::new(Vec::new()))
    }

    /// The value of a key. If that is not known, `make` gives it and its bytes, and the oldest are forgotten
    /// until all take at most `most_bytes`.
    pub fn get<E>(
        &self,
        key: K,
        most_bytes: usize,
        make: impl FnOnce() -> Result<(V, usize), E>,
    ) -> Result<V, E> {
        if let Some(mut known) = self.lock()
            && let Some(k) = known.iter().rposition(|own| own.0 == key)
        {
            known[k..].rotate_left(1);
            return Ok(known[known.len() - 1].1.clone());
        }
        let (value, bytes) = make()?;
        // They are dropped once the lock is free.
        let _forgotten = self.lock().filter(|_| bytes <= most_bytes).map(|mut known| {
            known.push((key, value.clone(), bytes));
            let totals = known.iter().rev().take(MOST).scan(0, |total, own| {
                *total += own.2;
                Some(*total)
            });
            let surplus = known.len() - totals.take_while(|&total| total <= most_bytes).count();
            Vec::from_iter(known.drain(..surplus))
        });
        Ok(value)
    }

    /// All of the values.
    pub fn take(&mut self) -> impl Iterator<Item = V> + use<K, V> {
        let known = self.0.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner);
        std::mem::take(known).into_iter().map(|own| own.1)
    }

    fn lock(&self) -> Option<std::sync::MutexGuard<'_, Vec<(K, V, usize)>>> {
        (0..1000).find_map(|_| self.0.try_lock().inspect_err(|_| std::thread::yield_now()).ok())
    }
}

#[cfg(test)]
mod tests {
    use super::Recent;

    #[test]
    fn the_oldest_are_forgotten_past_the_bound() {
        let (recent, mut made) = (Recent::new(), Vec::new());
        for (key, bytes) in
            [(1, 4), (2, 4), (1, 4), (3, 4), (1, 4), (2, 4), (4, 11), (4, 11), (1, 4)]
        {
            let make = || {
                made.push(key);
                Ok::<_, ()>((10 * key, bytes))
            };
            assert_eq!(recent.get(key, 10, make), Ok(10 * key));
        }
        assert_eq!(made, [1, 2, 3, 2, 4, 4]);
    }
}
