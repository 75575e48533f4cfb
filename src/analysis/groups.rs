//! Totals by key, in order of first appearance, with a small cache in front of the hash map.

use std::hash::Hash;

use foldhash::HashMap;

const CACHE_LEN: usize = 1024;

#[derive(Clone)]
pub struct Groups<K, V> {
    entries: Vec<(K, V)>,
    index: HashMap<K, u32>,
    /// Guesses at indexes. A stale one is harmless, as the key is compared.
    cache: [u32; CACHE_LEN],
}

impl<K, V> Default for Groups<K, V> {
    fn default() -> Self {
        Groups { entries: Vec::new(), index: HashMap::default(), cache: [0; CACHE_LEN] }
    }
}

impl<K: Copy + Eq + Hash, V: Default> Groups<K, V> {
    /// The index and value of `key`. `hint` is any cheap number that tells common keys apart.
    #[inline(always)]
    pub fn entry(&mut self, key: K, hint: u32) -> (u32, &mut V) {
        let line = (hint.wrapping_mul(0x9E37_79B1) >> (32 - CACHE_LEN.ilog2())) as usize;
        let guess = self.cache[line];
        if self.entries.get(guess as usize).is_some_and(|entry| entry.0 == key) {
            return (guess, &mut self.entries[guess as usize].1);
        }
        let index = self.find_or_add(key);
        self.cache[line] = index;
        (index, &mut self.entries[index as usize].1)
    }

    #[inline(never)]
    fn find_or_add(&mut self, key: K) -> u32 {
        *self.index.entry(key).or_insert_with(|| {
            self.entries.push((key, V::default()));
            self.entries.len() as u32 - 1
        })
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.index.get(key).map(|&index| &self.entries[index as usize].1)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, &V)> {
        self.entries.iter().map(|(key, value)| (key, value))
    }

    pub fn into_entries(self) -> impl Iterator<Item = (K, V)> {
        self.entries.into_iter()
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.index.clear();
    }
}
