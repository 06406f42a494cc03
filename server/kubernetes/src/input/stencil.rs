//! Recognising text that an earlier pod had too, but for its dates.
//!
//! Pods of one template in one state differ in little else. What is recognised is neither read nor stored again.

/// Compared without a branch, which the compiler turns into a few vector instructions.
const BLOCK: usize = 64;
pub const DATE: &[u8; 20] = b"0000-00-00T00:00:00Z";
/// A fleet has a few for each revision. Each one that does not fit costs a comparison up to the first difference.
const STENCILS_KEPT: usize = 12;
const PATIENCE: usize = 32;

/// A text in which the digits of some dates may be any digits.
#[derive(Debug)]
pub struct Stencil<'a> {
    text: &'a [u8],
    /// Where those dates start.
    dates: Vec<usize>,
    /// For each byte of the text, the bits that must be the same: none within a date, and elsewhere all.
    fixed: Vec<u8>,
}

/// Whether `text` starts with a date as Kubernetes spells them.
#[inline]
pub fn starts_with_date(text: &[u8]) -> bool {
    let slack = |wanted: u8| if wanted == b'0' { 9 } else { 0 };
    let fits = |so_far: bool, (found, &wanted): (&u8, &u8)| so_far & (found.wrapping_sub(wanted) <= slack(wanted));
    text.first_chunk::<{ DATE.len() }>().is_some_and(|text| text.iter().zip(DATE).fold(true, fits))
}

impl<'a> Stencil<'a> {
    /// Each of `dates` must be where [`starts_with_date`] holds.
    pub fn new(text: &'a [u8], dates: Vec<usize>) -> Self {
        let mut fixed = vec![u8::MAX; text.len()];
        for &date in &dates {
            fixed.get_mut(date..date + DATE.len()).unwrap_or_default().fill(0);
        }
        Self { text, dates, fixed }
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn dates(&self) -> &[usize] {
        &self.dates
    }

    /// Whether `found` starts with this text, whatever the digits of its dates.
    #[inline]
    pub fn fits_start_of(&self, found: &[u8]) -> bool {
        let Some(found) = found.get(..self.text.len()) else { return false };
        let ((own, own_tail), (other, other_tail)) = (self.text.as_chunks::<BLOCK>(), found.as_chunks::<BLOCK>());
        let (fixed, fixed_tail) = self.fixed.as_chunks::<BLOCK>();
        own.iter().zip(other).zip(fixed).all(|((own, other), fixed)| agree(own, other, fixed))
            && agree(own_tail, other_tail, fixed_tail)
            && self.dates.iter().all(|&date| found.get(date..).is_some_and(starts_with_date))
    }
}

#[inline(always)]
fn agree(own: &[u8], other: &[u8], fixed: &[u8]) -> bool {
    own.iter().zip(other).zip(fixed).fold(0, |differ, ((own, other), fixed)| differ | (own ^ other) & fixed) == 0
}

/// What was made of the last few distinct texts in one place of a pod.
#[derive(Debug)]
pub struct Stencils<'a, T> {
    known: Vec<(Stencil<'a>, T)>,
    misses_in_a_row: usize,
}

impl<T> Default for Stencils<'_, T> {
    fn default() -> Self {
        Self { known: Vec::new(), misses_in_a_row: 0 }
    }
}

impl<'a, T> Stencils<'a, T> {
    /// One that fits moves up a place, so that the common ones are tried first.
    #[inline]
    pub fn find(&mut self, fits: impl Fn(&Stencil<'a>, &T) -> bool) -> Option<&(Stencil<'a>, T)> {
        let found = self.known.iter().position(|(stencil, meaning)| fits(stencil, meaning))?;
        self.misses_in_a_row = 0;
        if found > 1 {
            self.known.swap(found, found - 1);
            return self.known.get(found - 1);
        }
        self.known.get(found)
    }

    /// Where every pod has something of its own, such as its IP in an annotation, few stencils are made or tried.
    pub fn add(&mut self, entry: impl FnOnce() -> (Stencil<'a>, T)) {
        self.misses_in_a_row += 1;
        let is_hopeless = self.misses_in_a_row > PATIENCE;
        if !is_hopeless || self.misses_in_a_row.is_multiple_of(PATIENCE) {
            self.known.truncate(if is_hopeless { 0 } else { STENCILS_KEPT - 1 });
            self.known.insert(0, entry());
        }
    }
}
