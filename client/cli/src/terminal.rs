//! Writing to the terminal. Names, labels and messages come from users, and must stay text there.

use std::{
    fmt::Write as _,
    io::{self, Write as _},
};

use crate::error::Error;

/// Control characters, and those that break or reorder a line.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, keep: impl Fn(char) -> bool) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) && !keep(c) {
            let _ = write!(safe, "\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe
}

/// `text` as one harmless line.
pub fn line(text: &str) -> String {
    escape(text, |_| false)
}

/// The same JSON document, harmless. Tabs and line ends can only be white space there; the rest can only be inside
/// strings, where the escape means the same.
pub fn json(text: &str) -> String {
    escape(&text.replace('\r', ""), |c| matches!(c, '\n' | '\t')) + "\n"
}

/// Prints a result. A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: &str) -> Result<(), Error> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::failed("cannot print the result", error)),
        _ => Ok(()),
    }
}

/// Prints a message on standard error. If that is closed there is nobody left to tell.
pub fn tell(level: &str, message: &str) {
    let _ = writeln!(io::stderr(), "{level}: {}", line(message));
}
