//! Bytes to text: UTF-8, or UTF-16 with the byte-order mark that PowerShell writes.

pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    // No manifest holds a NUL, while every other wide encoding of one does.
    let is_wrong = |line: &str| line.contains('\0') || (is_malformed && line.contains(char::REPLACEMENT_CHARACTER));
    if let Some(line) = text.lines().position(is_wrong) {
        return Err(format!("line {} is not {} text; save the file as UTF-8", line + 1, encoding.name()));
    }
    // Files that were joined keep their marks, each at the start of a line.
    Ok(text.split_inclusive('\n').map(|line| line.trim_start_matches('\u{feff}')).collect())
}
