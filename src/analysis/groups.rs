//! Totals by key, in order of first appearance, with a small cache in front of the hash map.

use std::hash::Hash;

use foldhash::HashMap;

const CACHE_LEN: usize = 1024;

#[derive(Clone)]
pub struct Groups<K, V> {
    keys: Vec<K>,
    values: Vec<V>,
    index: HashMap<K, u32>,
    /// Guesses at indexes. A stale one is harmless, as the key is compared.
    cache: [u32; CACHE_LEN],
}

impl<K, V> Default for Groups<K, V> {
    fn default() -> Self {
        Groups {
            keys: Vec::new(),
            values: Vec::new(),
            index: HashMap::default(),
            cache: [0; CACHE_LEN],
        }
    }
}

impl<K: Copy + Eq + Hash, V: Default> Groups<K, V> {
    /// The index and value of `key`. `hint` is any cheap number that tells common keys apart.
    #[inline(always)]
    pub fn entry(&mut self, key: K, hint: u32) -> (u32, &mut V) {
        let line = (hint.wrapping_mul(0x9E37_79B1) >> (32 - CACHE_LEN.ilog2())) as usize;
        let mut index = self.cache[line];
        if self.keys.get(index as usize) != Some(&key) {
            index = self.find_or_add(key);
            self.cache[line] = index;
        }
        (index, &mut self.values[index as usize])
    }

    #[inline(never)]
    fn find_or_add(&mut self, key: K) -> u32 {
        *self.index.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.values.push(V::default());
            self.keys.len() as u32 - 1
        })
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.index.get(key).map(|&index| &self.values[index as usize])
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&K, &V)> {
        self.keys.iter().zip(&self.values)
    }

    pub fn into_entries(self) -> impl Iterator<Item = (K, V)> {
        self.keys.into_iter().zip(self.values)
    }

    pub fn clear(&mut self) {
        self.keys.clear();
        self.values.clear();
        self.index.clear();
    }
}
