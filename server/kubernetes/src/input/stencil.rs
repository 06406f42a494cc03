//! Recognising text that an earlier pod had too, but for its dates.
//!
//! Pods of one template in one state differ in little else. What is recognised is neither read nor stored again.

use wide::u8x16;

const LANES: usize = 16;
pub const DATE: &[u8; 20] = b"0000-00-00T00:00:00Z";
/// A fleet has a few for each revision. Each one that does not fit costs a comparison up to the first difference.
const STENCILS_KEPT: usize = 12;

/// A text in which the digits of some dates may be any digits.
#[derive(Debug)]
pub struct Stencil<'a> {
    text: &'a [u8],
    /// Where those dates start.
    dates: Vec<usize>,
    /// For each chunk of the text, a bit for each of those digits.
    free: Vec<u16>,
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
        let mut free = vec![0; text.len() / LANES + 1];
        let digits = |&start: &usize| (0..DATE.len()).filter(|&at| DATE[at] == b'0').map(move |at| start + at);
        for at in dates.iter().flat_map(digits).filter(|&at| at < text.len()) {
            free[at / LANES] |= 1 << (at % LANES);
        }
        Self { text, dates, free }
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
        let ((own, own_tail), (found, found_tail)) = (self.text.as_chunks::<LANES>(), found.as_chunks::<LANES>());
        let chunk_fits = |((own, found), &free): ((&[u8; LANES], &[u8; LANES]), &u16)| {
            let (own, found) = (u8x16::new(*own), u8x16::new(*found));
            let above_zero = found - u8x16::splat(b'0');
            let digits = above_zero.min(u8x16::splat(9)).simd_eq(above_zero).to_bitmask();
            own.simd_eq(found).to_bitmask() | (digits & u32::from(free)) == u32::from(u16::MAX)
        };
        let last = self.free.last().copied().unwrap_or(0);
        let byte_fits = |(lane, (own, found)): (usize, (&u8, &u8))| {
            own == found || (last >> lane & 1 == 1 && found.is_ascii_digit())
        };
        own.iter().zip(found).zip(&self.free).all(chunk_fits)
            && own_tail.iter().zip(found_tail).enumerate().all(byte_fits)
    }
}

/// What was made of the last few distinct texts in one place of a pod.
#[derive(Debug)]
pub struct Stencils<'a, T>(Vec<(Stencil<'a>, T)>);

impl<T> Default for Stencils<'_, T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'a, T> Stencils<'a, T> {
    /// One that fits moves up a place, so that the common ones are tried first.
    #[inline]
    pub fn find(&mut self, fits: impl Fn(&Stencil<'a>, &T) -> bool) -> Option<&(Stencil<'a>, T)> {
        let found = self.0.iter().position(|(stencil, meaning)| fits(stencil, meaning))?;
        if found > 1 {
            self.0.swap(found, found - 1);
            return self.0.get(found - 1);
        }
        self.0.get(found)
    }

    pub fn add(&mut self, stencil: Stencil<'a>, meaning: T) {
        self.0.truncate(STENCILS_KEPT - 1);
        self.0.insert(0, (stencil, meaning));
    }
}
