//! Writing to the terminal. Names, labels and messages come from users, and must stay text there.

use std::io::{self, Write as _};

use podplan_service::printable;

use crate::error::Error;

/// `text` as one harmless line.
pub fn line(text: &str) -> String {
    printable(text).into_owned()
}

/// The same JSON document, harmless. Tabs and line ends can only be white space there; the rest can only be inside
/// strings, where the escape means the same.
pub fn json(text: &str) -> String {
    let harmless = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t") + "\n";
    text.replace('\r', "").split('\n').map(harmless).collect()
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

/// Prints a question on standard error, and leaves the line open for the answer.
pub fn prompt(question: &str) {
    let _ = write!(io::stderr(), "{} ", line(question));
}
