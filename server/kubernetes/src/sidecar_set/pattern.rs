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

    /// Its scratch space goes when it is dropped, so that of many patterns does not add up.
    pub fn matcher(&self) -> impl Fn(&str) -> bool + use<> {
        let regex = self.0.clone();
        move |name| name.len() <= LONGEST_NAME && regex.is_match(name)
    }
}
