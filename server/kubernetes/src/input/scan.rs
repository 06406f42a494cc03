//! A cursor over compact JSON, which reads a fleet several times faster than serde.
//!
//! It is only ever a short cut. Whatever it does not expect, white space and faults included, gives `None`, and serde then
//! reads the same text and has the last word.

use wide::u8x16;

use super::{Text, limits::MOST_ENTRIES};

const LANES: usize = 16;
const DEEPEST_SKIP: u32 = 64;

#[derive(Clone, Copy, Debug)]
pub struct Scan<'a> {
    json: &'a str,
    at: usize,
}

/// The text between a string's quotes.
#[derive(Clone, Copy, Debug)]
pub enum Literal<'a> {
    Plain(&'a str),
    /// With no escape but `\"`, as JSON within JSON mostly is.
    Quoting(&'a str),
    /// With other escapes, and with its own quotes. Not validated yet.
    Escaped(&'a str),
}

/// Reads a map's known keys, each at most once, and skips its others.
macro_rules! scan_map {
    ($scan:ident, { $($key:literal => $read:expr),+ $(,)? }) => {{
        let mut seen = 0_u32;
        let mut goes_on = $scan.open(b'{', b'}')?;
        while goes_on {
            let mut bit = 1_u32;
            $(if { bit <<= 1; $scan.eat(concat!("\"", $key, "\":").as_bytes()) } {
                seen = (seen & bit == 0).then_some(seen | bit)?;
                $read;
            } else)+ {
                $scan.key()?;
                $scan.skip()?;
            }
            goes_on = $scan.next(b'}')?;
        }
    }};
}
pub(super) use scan_map;

/// One bit for each byte of a chunk.
#[derive(Clone, Copy)]
struct Marks {
    quotes: u32,
    backslashes: u32,
    controls: u32,
}

impl Marks {
    /// The end of the text reads as control characters, which no string may hold.
    #[inline(always)]
    fn of(bytes: &[u8]) -> Self {
        let chunk = u8x16::new(bytes.first_chunk().copied().unwrap_or_else(|| padded(bytes)));
        Self {
            quotes: chunk.simd_eq(u8x16::splat(b'"')).to_bitmask(),
            backslashes: chunk.simd_eq(u8x16::splat(b'\\')).to_bitmask(),
            controls: chunk.min(u8x16::splat(0x1f)).simd_eq(chunk).to_bitmask(),
        }
    }
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; LANES] {
    let mut chunk = [0; LANES];
    chunk.iter_mut().zip(bytes).for_each(|(lane, byte)| *lane = *byte);
    chunk
}

/// The string that a [`Literal::Quoting`] stands for.
pub fn unquote(literal: &str) -> String {
    let mut bytes = literal.as_bytes().to_vec();
    bytes.retain(|&byte| byte != b'\\');
    String::from_utf8(bytes).unwrap_or_default()
}

impl<'a> Literal<'a> {
    #[inline(always)]
    pub fn text(self) -> Option<Text<'a>> {
        match self {
            Self::Plain(text) => Some(text.into()),
            escaped => escaped.unescaped(),
        }
    }

    #[inline(never)]
    fn unescaped(self) -> Option<Text<'a>> {
        match self {
            Self::Plain(text) => Some(text.into()),
            Self::Quoting(text) => Some(unquote(text).into()),
            Self::Escaped(json) => serde_json::from_str::<String>(json).ok().map(Text::from),
        }
    }
}

impl<'a> Scan<'a> {
    pub fn new(json: &'a str) -> Self {
        Self { json, at: 0 }
    }

    pub fn position(&self) -> usize {
        self.at
    }

    pub fn since(&self, position: usize) -> Option<&'a str> {
        self.json.get(position..self.at)
    }

    pub fn is_at_end(&self) -> bool {
        self.at == self.json.len()
    }

    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        self.json.as_bytes().get(self.at..).unwrap_or_default()
    }

    #[inline(always)]
    pub fn eat(&mut self, expected: &[u8]) -> bool {
        let is_there = self.rest().starts_with(expected);
        self.at += if is_there { expected.len() } else { 0 };
        is_there
    }

    /// Enters a map or a list, and says whether it has an entry.
    #[inline(always)]
    pub fn open(&mut self, opening: u8, closing: u8) -> Option<bool> {
        self.eat(&[opening]).then(|| !self.eat(&[closing]))
    }

    /// After an entry, says whether another follows.
    #[inline(always)]
    pub fn next(&mut self, closing: u8) -> Option<bool> {
        let found = *self.rest().first()?;
        self.at += 1;
        (found == b',' || found == closing).then_some(found == b',')
    }

    /// Hands the cursor to `entry` for each entry between these brackets, up to the limit.
    #[inline(always)]
    pub fn each(&mut self, brackets: &[u8; 2], mut entry: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        let (mut goes_on, mut room) = (self.open(brackets[0], brackets[1])?, MOST_ENTRIES);
        while goes_on {
            room = room.checked_sub(1)?;
            entry(self)?;
            goes_on = self.next(brackets[1])?;
        }
        Some(())
    }

    /// A key with an escape could spell one that is known, so it is not expected.
    #[inline(always)]
    pub fn key(&mut self) -> Option<&'a str> {
        self.plain().filter(|_| self.eat(b":"))
    }

    /// A string without escapes.
    #[inline(always)]
    pub fn plain(&mut self) -> Option<&'a str> {
        if let Literal::Plain(text) = self.literal()? { Some(text) } else { None }
    }

    #[inline(always)]
    pub fn literal(&mut self) -> Option<Literal<'a>> {
        self.eat(b"\"").then_some(())?;
        let (bytes, mut end) = (self.json.as_bytes(), self.at);
        loop {
            let Marks { quotes, backslashes, controls } = Marks::of(bytes.get(end..)?);
            let first = (quotes | backslashes | controls).trailing_zeros();
            if first >= LANES as u32 {
                end += LANES;
            } else if quotes.trailing_zeros() == first {
                return self.end_string(end + first as usize).map(Literal::Plain);
            } else {
                return self.quoting(end);
            }
        }
    }

    #[inline(always)]
    fn end_string(&mut self, quote: usize) -> Option<&'a str> {
        let text = self.json.get(self.at..quote);
        self.at = quote + 1;
        text
    }

    /// Goes on from `end`, before which the string has no escape.
    fn quoting(&mut self, mut end: usize) -> Option<Literal<'a>> {
        const CHUNK: u32 = (1 << LANES) - 1;
        let mut carried = 0;
        loop {
            let Marks { quotes, backslashes, controls } = Marks::of(self.json.as_bytes().get(end..)?);
            let escaped = (backslashes << 1 | carried) & CHUNK;
            let (closing, unusual) = (quotes & !escaped, (escaped & !quotes) | controls);
            if unusual.trailing_zeros() < closing.trailing_zeros() {
                return self.escaped();
            } else if closing != 0 {
                return self.end_string(end + closing.trailing_zeros() as usize).map(Literal::Quoting);
            }
            (end, carried) = (end + LANES, backslashes >> (LANES - 1));
        }
    }

    fn escaped(&mut self) -> Option<Literal<'a>> {
        let (opening, mut end) = (self.at - 1, self.at);
        loop {
            match self.json.as_bytes().get(end)? {
                b'"' => break,
                b'\\' => end += 2,
                _ => end += 1,
            }
        }
        self.at = end + 1;
        self.json.get(opening..self.at).map(Literal::Escaped)
    }

    #[inline(always)]
    pub fn flag(&mut self) -> Option<bool> {
        if self.eat(b"true") { Some(true) } else { self.eat(b"false").then_some(false) }
    }

    /// A whole number from 0 up. What follows it is left to [`Scan::next`], which refuses a fraction.
    pub fn count(&mut self) -> Option<u32> {
        let digits = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        let text = self.json.get(self.at..self.at + digits).filter(|text| digits == 1 || !text.starts_with('0'))?;
        self.at += digits;
        text.parse().ok()
    }

    /// Passes over any value, which must be valid.
    pub fn skip(&mut self) -> Option<()> {
        self.skip_within(DEEPEST_SKIP)
    }

    fn skip_within(&mut self, depth: u32) -> Option<()> {
        match *self.rest().first()? {
            b'"' => self.skip_string(),
            opening @ (b'{' | b'[') => {
                let closing = if opening == b'{' { b'}' } else { b']' };
                let mut goes_on = self.open(opening, closing)?;
                while goes_on {
                    if opening == b'{' {
                        self.skip_string().filter(|()| self.eat(b":"))?;
                    }
                    self.skip_within(depth.checked_sub(1)?)?;
                    goes_on = self.next(closing)?;
                }
                Some(())
            }
            b't' | b'f' => self.flag().map(drop),
            b'n' => self.eat(b"null").then_some(()),
            _ => {
                self.eat(b"-");
                self.count().map(drop)
            }
        }
    }

    #[inline(always)]
    fn skip_string(&mut self) -> Option<()> {
        match self.literal()? {
            escaped @ Literal::Escaped(_) => escaped.text().map(drop),
            _ => Some(()),
        }
    }
}
