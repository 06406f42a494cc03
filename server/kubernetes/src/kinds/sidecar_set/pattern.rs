//! Users' regular expressions, which are matched against names of containers and annotations.
//!
//! As in Go, `\w` and its like are ASCII. Unicode tables would make a short expression take seconds to compile.

use regex_lite::{Regex, RegexBuilder};

const LONGEST: usize = 1024;
const LARGEST_COMPILED: usize = 64 << 10;
/// An annotation's key: a prefix of 253, a slash, and 63 more.
const LONGEST_NAME: usize = 317;

#[derive(Debug)]
pub struct Pattern(Regex);

impl Pattern {
    /// The error is the rest of a sentence that starts with the expression's field.
    pub fn new(text: &str) -> Result<Self, String> {
        if text.len() > LONGEST {
            return Err(format!("must be a regular expression of at most {LONGEST} bytes"));
        }
        RegexBuilder::new(text).size_limit(LARGEST_COMPILED).build().map(Self).map_err(|error| {
            if error.to_string().contains("size limit") {
                "must be a simpler regular expression".to_owned()
            } else {
                format!("must be a regular expression, such as \"^app-.*\" ({error})")
            }
        })
    }

    /// Roughly how large it is once compiled. A counted repeat is compiled as so many copies.
    pub fn bytes(&self) -> usize {
        const STATE_BYTES: usize = 32;
        let counts = self.0.as_str().split('{').skip(1).map(|rest| {
            let bounds = rest.split('}').next().unwrap_or_default().split(',');
            bounds.filter_map(|bound| bound.trim().parse::<usize>().ok()).max().unwrap_or(1).max(1)
        });
        counts.fold((self.0.as_str().len() + 1) * STATE_BYTES, usize::saturating_mul).min(LARGEST_COMPILED)
    }

    /// Of a name that it is matched against, at worst.
    pub fn steps_for_each_byte(&self) -> usize {
        self.bytes() / 8
    }

    /// Its scratch space goes when it is dropped, so that of many patterns does not add up.
    pub fn matcher(&self) -> impl Fn(&str) -> bool + use<> {
        let regex = self.0.clone();
        move |name| name.len() <= LONGEST_NAME && regex.is_match(name)
    }
}
