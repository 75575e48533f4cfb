//! The pages of one file, by their numbers.
//!
//! A page is first looked for at its own number, so a run of pages is a plain array: no hashing, and one
//! cache line a lookup, where a general hash map takes two. A collision tries the other place
//! on that line, and then goes on by double hashing.

use crate::wal::sample::scramble;

/// PostgreSQL's InvalidBlockNumber, which no page has.
const FREE: u32 = u32::MAX;

/// Aligned, so that no page's entry lies across two cache lines.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Place<T>(u32, T);

#[derive(Clone)]
pub struct PageTable<T> {
    /// Empty, or a power of two long and at most five eighths full.
    places: Vec<Place<T>>,
    len: usize,
    /// Whether any page is away from its own place.
    collides: bool,
}

fn stride(number: u32) -> usize {
    (scramble(number.into()) >> 32) as usize | 1
}

impl<T> Default for PageTable<T> {
    fn default() -> Self {
        PageTable { places: Vec::new(), len: 0, collides: false }
    }
}

impl<T: Copy + Default> PageTable<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    /// A word on each of the first two cache lines that a search would read.
    #[inline]
    pub fn first_lines(&self, number: u32) -> [&u32; 2] {
        let second = if self.collides { stride(number) } else { 0 };
        [0, second].map(|step| {
            let at = (number as usize).wrapping_add(step) & self.places.len().wrapping_sub(1);
            self.places.get(at).map_or(&FREE, |place| &place.0)
        })
    }

    #[inline(always)]
    fn first_guess(&self, number: u32) -> Option<u32> {
        self.places.get(self.home(number)).map(|place| place.0)
    }

    #[inline(always)]
    fn home(&self, number: u32) -> usize {
        number as usize & self.places.len().wrapping_sub(1)
    }

    /// The place of `number`, or the free one that it would take.
    fn search(&self, number: u32) -> Option<usize> {
        let (mut at, stride) = (self.home(number), stride(number));
        loop {
            for at in [at, at ^ 1] {
                if [number, FREE].contains(&self.places.get(at)?.0) {
                    return Some(at);
                }
            }
            at = at.wrapping_add(stride) & (self.places.len() - 1);
        }
    }

    pub fn contains(&self, number: u32) -> bool {
        number != FREE && self.search(number).is_some_and(|at| self.places[at].0 == number)
    }

    /// The page's entry, and whether it had to be made.
    #[inline(always)]
    pub fn entry(&mut self, number: u32) -> (&mut T, bool) {
        let number = number.min(FREE - 1);
        let (at, is_new) = if self.first_guess(number) == Some(number) {
            (self.home(number), false)
        } else {
            let known = self.len;
            (self.find_or_add(number), self.len > known)
        };
        (&mut self.places[at].1, is_new)
    }

    #[inline(never)]
    fn find_or_add(&mut self, number: u32) -> usize {
        match self.search(number) {
            Some(at) if self.places[at].0 == number => at,
            Some(at) if 8 * (self.len + 1) <= 5 * self.places.len() => {
                (self.places[at].0, self.len) = (number, self.len + 1);
                self.collides |= at != self.home(number);
                at
            }
            _ => {
                self.rebuild(self.len + 1, |_| true);
                self.find_or_add(number)
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, T)> {
        self.places.iter().filter(|place| place.0 != FREE).map(|place| (place.0, place.1))
    }

    /// Gives back the room that is no longer needed.
    pub fn retain(&mut self, keep: impl Fn(u32) -> bool) {
        let kept = self.iter().filter(|&(number, _)| keep(number)).count();
        if kept < self.len {
            self.rebuild(kept, keep);
        }
    }

    /// Keeps the room of the pages that go, for others that are expected to come.
    pub fn thin_out(&mut self, keep: impl Fn(u32) -> bool) {
        if places_for(self.len) < self.places.len() {
            return self.rebuild(self.len, keep);
        }
        let kept: Vec<_> = self.iter().filter(|&(number, _)| keep(number)).collect();
        self.places.fill(Place(FREE, T::default()));
        (self.len, self.collides) = (0, false);
        self.extend(kept);
    }

    fn rebuild(&mut self, room_for: usize, keep: impl Fn(u32) -> bool) {
        let places = vec![Place(FREE, T::default()); places_for(room_for)];
        let old = std::mem::replace(self, PageTable { places, len: 0, collides: false });
        self.extend(old.iter().filter(|&(number, _)| keep(number)));
    }

    fn extend(&mut self, pages: impl IntoIterator<Item = (u32, T)>) {
        pages.into_iter().for_each(|(number, page)| *self.entry(number).0 = page);
    }
}

fn places_for(pages: usize) -> usize {
    if pages == 0 { 0 } else { (8 * pages).div_ceil(5).next_power_of_two() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_that_share_a_place_stay_apart() {
        let mut table = PageTable::<u32>::default();
        for _ in 0..2 {
            (0..1000).for_each(|index| *table.entry(index << 16).0 += index);
        }
        table.retain(|number| number >= 500 << 16);
        let mut found: Vec<_> = table.iter().collect();
        found.sort_unstable();
        assert_eq!(found, (500..1000).map(|index| (index << 16, 2 * index)).collect::<Vec<_>>());
        assert!(table.contains(500 << 16) && !table.contains(499 << 16));
    }
}
