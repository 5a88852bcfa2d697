//! A set of secrets, and the search for them.

use std::borrow::Borrow;
use std::collections::BTreeSet;
use std::ops::Bound::{Included, Unbounded};

use bytes::Bytes;

/// Shorter values, such as `1` or `on`, cannot be told from ordinary text.
const SHORTEST_VALUE: usize = 4;
/// The same for a part of a value: one of its lines, or a variable inside it.
pub(super) const SHORTEST_PART: usize = 8;
/// The most needles that the limits allow set a tenth of these bits.
const HASH_BITS: u32 = 22;
/// What the set spends on each needle besides its text.
const BYTES_PER_NEEDLE: usize = 64;

/// Has no `Debug` that shows them.
#[derive(Clone, Default)]
pub(super) struct Needles {
    all: BTreeSet<Needle>,
    /// A bit for each hash of the first bytes. It spares most places in a text the search.
    may_start: Vec<u64>,
    /// About the bytes that they take.
    pub memory: usize,
}

/// Sorts as its text does. With the first bytes at hand, a set too large for the processor's cache rarely reads the rest.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Needle {
    start: u64,
    text: Bytes,
}

impl From<Bytes> for Needle {
    fn from(text: Bytes) -> Self {
        let start = std::array::from_fn(|at| text.get(at).copied().unwrap_or_default());
        Self { start: u64::from_be_bytes(start), text }
    }
}

impl Borrow<[u8]> for Needle {
    fn borrow(&self) -> &[u8] {
        &self.text
    }
}

impl std::fmt::Debug for Needles {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} secrets", self.all.len())
    }
}

impl Needles {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Adds a value and its lines, which share its memory.
    pub fn add(&mut self, secret: &[u8]) {
        // A log is read as text, and base64 as bytes.
        let text = String::from_utf8_lossy(secret);
        if text.as_bytes() != secret {
            self.memory += secret.len();
            self.insert(Bytes::copy_from_slice(secret));
        }
        let text = text.trim();
        if self.all.contains(text.as_bytes()) {
            return;
        }
        self.memory += text.len();
        let whole = Bytes::copy_from_slice(text.as_bytes());
        let lines = std::str::from_utf8(&whole).into_iter().flat_map(str::lines).map(str::trim);
        lines
            .filter(|line| line.len() >= SHORTEST_PART)
            .for_each(|line| self.insert(whole.slice_ref(line.as_bytes())));
        self.insert(whole);
    }

    /// One that is too short is left out.
    pub fn insert(&mut self, needle: Bytes) {
        if let Some(start) = hash_of_start(&needle) {
            if self.may_start.is_empty() {
                self.may_start = vec![0; (1 << HASH_BITS) / 64];
            }
            self.may_start[start / 64] |= 1 << (start % 64);
            self.memory += BYTES_PER_NEEDLE * usize::from(self.all.insert(needle.into()));
        }
    }

    /// Each with its offset, overlapping ones too.
    pub fn all_in<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = (usize, &'a Bytes)> {
        let may_start = |at: &usize| {
            hash_of_start(&text[*at..])
                .and_then(|start| Some(self.may_start.get(start / 64)? >> (start % 64) & 1))
                == Some(1)
        };
        (0..text.len()).filter(may_start).flat_map(move |at| {
            let shorter = |longer: &&Bytes| self.longest_prefix(&longer[..longer.len() - 1]);
            std::iter::successors(self.longest_prefix(&text[at..]), shorter).map(move |needle| (at, needle))
        })
    }

    /// The needle that sorts just before a text is a prefix of it, or shows how long a prefix can be.
    fn longest_prefix(&self, mut text: &[u8]) -> Option<&Bytes> {
        while text.len() >= SHORTEST_VALUE {
            let before = &self.all.range::<[u8], _>((Unbounded, Included(text))).next_back()?.text;
            let common = before.iter().zip(text).take_while(|(one, other)| one == other).count();
            if common == before.len() {
                return Some(before);
            }
            text = &text[..common];
        }
        None
    }
}

fn hash_of_start(text: &[u8]) -> Option<usize> {
    let start = u32::from_le_bytes(*text.first_chunk::<SHORTEST_VALUE>()?);
    Some((start.wrapping_mul(0x9e37_79b1) >> (u32::BITS - HASH_BITS)) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The set inserts by the one order, and searches by the other.
    #[test]
    fn needles_sort_as_their_texts() {
        let texts = [
            "abcd",
            "abcd\0",
            "abcd\0\0\0\0\0",
            "abcdefgh",
            "abcdefgha",
            "abcdefghb",
            "abce",
            "baaa",
            "éaaa",
        ];
        let needle = |text: &'static str| Needle::from(Bytes::from(text));
        for (one, other) in texts.iter().flat_map(|one| texts.map(|other| (*one, other))) {
            assert_eq!(needle(one).cmp(&needle(other)), one.cmp(other), "{one:?} and {other:?}");
        }
    }
}
