//! Bytes to text: UTF-8, or UTF-16 as PowerShell writes it.

pub fn decode(bytes: Vec<u8>) -> Result<String, String> {
    // A manifest starts with an ASCII character, so a zero byte gives away UTF-16 that has no byte-order mark.
    let text = match bytes.as_slice() {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, ..] | [_, 0, 0, 0, ..] => {
            return Err("not UTF-8 or UTF-16 text; save it as UTF-8".into());
        }
        [0xff, 0xfe, ..] | [_, 0, ..] => utf16(&bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, _, ..] => utf16(&bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| {
            let valid = error.as_bytes().iter().take(error.utf8_error().valid_up_to());
            format!(
                "line {} is not UTF-8 text; save the file as UTF-8",
                valid.filter(|byte| **byte == b'\n').count() + 1
            )
        })?,
    };
    if !text.contains('\u{feff}') {
        return Ok(text);
    }
    // Files that were joined keep their marks, each at the start of a line.
    Ok(text.split_inclusive('\n').map(|line| line.trim_start_matches('\u{feff}')).collect())
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, odd) = bytes.as_chunks();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
    text.ok().filter(|_| odd.is_empty()).ok_or_else(|| "broken UTF-16 text; save the file as UTF-8".into())
}
