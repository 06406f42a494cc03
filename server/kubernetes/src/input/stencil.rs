//! Recognising text that an earlier pod had too, but for its dates and the ids of its containers.
//!
//! Pods of one template in one state differ in little else. What is recognised is neither read nor stored again.

use std::ops::Range;

use wide::u8x16;

const LANES: usize = 16;
/// Compared without a branch.
const BLOCK: usize = 4 * LANES;
pub const DATE: &[u8; 20] = b"0000-00-00T00:00:00Z";
/// A fleet has a few for each revision. Each one that does not fit costs a comparison up to the first difference.
const STENCILS_KEPT: usize = 12;
const PATIENCE: usize = 32;

/// A text in which the digits of some dates may be any digits.
#[derive(Debug)]
pub struct Stencil {
    /// Where those dates start.
    dates: Vec<usize>,
    /// Where it has hexadecimal numbers that may be any of that length.
    ids: Vec<Range<usize>>,
    /// The text, with 0 for each of those digits.
    least: Vec<u8>,
    /// By how much each byte may be greater: 9 for those digits, and elsewhere 0.
    slack: Vec<u8>,
}

const fn slack_of(least: u8) -> u8 {
    if least == b'0' { 9 } else { 0 }
}

/// Whether `text` starts with a date as Kubernetes spells them.
#[inline]
pub fn starts_with_date(text: &[u8]) -> bool {
    const SLACK: [u8; DATE.len()] = {
        let (mut slack, mut at) = ([0; DATE.len()], 0);
        while at < DATE.len() {
            slack[at] = slack_of(DATE[at]);
            at += 1;
        }
        slack
    };
    text.get(..DATE.len()).is_some_and(|text| is_within(text, DATE, &SLACK))
}

/// The three have one length.
#[inline(always)]
fn is_within(found: &[u8], least: &[u8], slack: &[u8]) -> bool {
    let lanes = |bytes: &[u8], at: usize| u8x16::new(bytes[at..].first_chunk().copied().unwrap_or_default());
    let excess = |at: usize, (found, least, slack): (&[u8], &[u8], &[u8])| {
        (lanes(found, at) - lanes(least, at)).saturating_sub(lanes(slack, at))
    };
    let is_none = |excess: u8x16| excess.simd_eq(u8x16::splat(0)).all();
    let block = |at: usize| {
        let blocks = (&found[at..][..BLOCK], &least[at..][..BLOCK], &slack[at..][..BLOCK]);
        is_none(excess(0, blocks) | excess(LANES, blocks) | excess(2 * LANES, blocks) | excess(3 * LANES, blocks))
    };
    let chunk = |at: usize| is_none(excess(at, (found, least, slack)));
    // The last step overlaps the one before, so that no byte is left over.
    match found.len() {
        length @ BLOCK.. => (0..length / BLOCK).all(|step| block(step * BLOCK)) && block(length - BLOCK),
        length @ LANES.. => (0..length / LANES).all(|step| chunk(step * LANES)) && chunk(length - LANES),
        _ => found == least,
    }
}

impl Stencil {
    /// Each of `dates` must be where [`starts_with_date`] holds.
    pub fn new(text: &[u8], dates: Vec<usize>) -> Self {
        let (mut least, mut slack) = (text.to_vec(), vec![0; text.len()]);
        for &date in &dates {
            for ((least, slack), &pattern) in least.iter_mut().zip(&mut slack).skip(date).zip(DATE) {
                (*least, *slack) = (pattern, slack_of(pattern));
            }
        }
        Self { dates, ids: Vec::new(), least, slack }
    }

    /// Each of `ids` must be within the text.
    pub fn with_ids(mut self, ids: Vec<Range<usize>>) -> Self {
        for id in &ids {
            self.least[id.clone()].fill(b'0');
            self.slack[id.clone()].fill(b'f' - b'0');
        }
        Self { ids, ..self }
    }

    pub fn len(&self) -> usize {
        self.least.len()
    }

    pub fn dates(&self) -> &[usize] {
        &self.dates
    }

    /// Whether `found` starts with this text, whatever the digits of its dates and ids.
    #[inline]
    pub fn fits_start_of(&self, found: &[u8]) -> bool {
        // Of the bytes between `0` and `f`, only the backslash could change how a JSON string is read.
        let has_escape = |id: &Range<usize>| memchr::memchr(b'\\', &found[id.clone()]).is_some();
        found.get(..self.len()).is_some_and(|found| is_within(found, &self.least, &self.slack))
            && !self.ids.iter().any(has_escape)
    }
}

/// What was made of the last few distinct texts in one place of a pod.
#[derive(Debug)]
pub struct Stencils<T> {
    known: Vec<(Stencil, T)>,
    misses_in_a_row: usize,
}

impl<T> Default for Stencils<T> {
    fn default() -> Self {
        Self { known: Vec::new(), misses_in_a_row: 0 }
    }
}

impl<T> Stencils<T> {
    /// One that fits moves up a place, so that the common ones are tried first.
    #[inline]
    pub fn find(&mut self, fits: impl Fn(&Stencil, &T) -> bool) -> Option<&(Stencil, T)> {
        let found = self.known.iter().position(|(stencil, meaning)| fits(stencil, meaning))?;
        self.misses_in_a_row = 0;
        if found > 1 {
            self.known.swap(found, found - 1);
            return self.known.get(found - 1);
        }
        self.known.get(found)
    }

    /// Where every pod has something of its own, such as its IP in an annotation, few stencils are made or tried.
    pub fn add(&mut self, entry: impl FnOnce() -> (Stencil, T)) {
        self.misses_in_a_row += 1;
        let is_hopeless = self.misses_in_a_row > PATIENCE;
        if !is_hopeless || self.misses_in_a_row.is_multiple_of(PATIENCE) {
            self.known.truncate(if is_hopeless { 0 } else { STENCILS_KEPT - 1 });
            self.known.insert(0, entry());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_digits_of_a_date_may_differ_whatever_the_length() {
        for length in 1..150 {
            let date = (length >= DATE.len()).then(|| (length - DATE.len()) / 2);
            let mut text = vec![b'0'; length];
            date.inspect(|&date| text[date..][..DATE.len()].copy_from_slice(b"2026-12-25T10:40:39Z"));
            let stencil = Stencil::new(&text, date.into_iter().collect());
            assert!(stencil.fits_start_of(&text) && !stencil.fits_start_of(&text[..length - 1]));
            for (at, byte) in (0..length).flat_map(|at| b"/09:".map(|byte| (at, byte))) {
                let is_free = date.and_then(|date| DATE.get(at.checked_sub(date)?)) == Some(&b'0');
                let mut other = text.clone();
                other[at] = byte;
                assert_eq!(stencil.fits_start_of(&other), byte == text[at] || (is_free && byte.is_ascii_digit()));
            }
        }
    }
}
