//! Reading protobuf in place. A request's pods are nearly all of it, and decoding them would copy every string.

use prost::encoding::{DecodeContext, WireType, encode_key, encode_varint, skip_field};

use crate::InvalidRequest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
    /// Of a fixed width, or a group. No field that is read in place is either.
    Other,
}

/// The fields of an encoded message that have not been read yet.
#[derive(Clone, Copy, Debug)]
pub struct Fields<'a>(pub &'a [u8]);

pub fn malformed(field: impl Into<String>) -> InvalidRequest {
    InvalidRequest::field(field, "is not the protobuf message that podplan.v1 defines for it")
}

impl<'a> Fields<'a> {
    /// The next field's number and value. `None` if there is none, or it is malformed.
    #[inline(always)]
    pub fn read(&mut self) -> Option<(u32, Value<'a>)> {
        let key = u32::try_from(self.varint()?).ok().filter(|key| key >> 3 != 0)?;
        let value = match key & 7 {
            0 => Value::Number(self.varint()?),
            2 => Value::Bytes(self.bytes()?),
            1 => self.take(8).map(|_| Value::Other)?,
            3 => self.skip_group(key >> 3).map(|()| Value::Other)?,
            5 => self.take(4).map(|_| Value::Other)?,
            _ => return None,
        };
        Some((key >> 3, value))
    }

    #[cold]
    fn skip_group(&mut self, number: u32) -> Option<()> {
        skip_field(WireType::StartGroup, number, &mut self.0, DecodeContext::default()).ok()
    }

    /// As [`Fields::read`], with the whole field as it is encoded.
    #[inline(always)]
    pub fn read_whole(&mut self) -> Option<(u32, Value<'a>, &'a [u8])> {
        let before = self.0;
        let (number, value) = self.read()?;
        Some((number, value, before.get(..before.len() - self.0.len())?))
    }

    /// The next field, if it has this number and is a string or a message. `None` if it is malformed.
    #[inline(always)]
    pub fn bytes_of(&mut self, number: u8) -> Option<Option<&'a [u8]>> {
        if self.eat_key(number, WireType::LengthDelimited) { self.bytes().map(Some) } else { Some(None) }
    }

    /// As [`Fields::bytes_of`], for a number.
    #[inline(always)]
    pub fn number_of(&mut self, number: u8) -> Option<Option<u64>> {
        if self.eat_key(number, WireType::Varint) { self.varint().map(Some) } else { Some(None) }
    }

    /// For field numbers below 32.
    #[inline(always)]
    fn eat_key(&mut self, number: u8, wire_type: WireType) -> bool {
        let key = number << 3 | wire_type as u8;
        let rest = if key < 0x80 { self.0.strip_prefix(&[key]) } else { self.0.strip_prefix(&[key, 1]) };
        rest.map(|rest| self.0 = rest).is_some()
    }

    #[inline(always)]
    fn bytes(&mut self) -> Option<&'a [u8]> {
        self.varint().and_then(|length| self.take(usize::try_from(length).ok()?))
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let (taken, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some(taken)
    }

    #[inline(always)]
    fn varint(&mut self) -> Option<u64> {
        if let Some((&small @ ..0x80, rest)) = self.0.split_first() {
            self.0 = rest;
            return Some(small.into());
        }
        let (number, rest) = self.long_varint()?;
        self.0 = rest;
        Some(number)
    }

    fn long_varint(mut self) -> Option<(u64, &'a [u8])> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let (&byte, rest) = self.0.split_first()?;
            (number, self.0) = (number | u64::from(byte & 0x7f) << shift, rest);
            if byte < 0x80 {
                // The tenth byte has room for one bit.
                return (shift < u64::BITS - 1 || byte <= 1).then_some((number, rest));
            }
        }
        None
    }
}

pub fn write_message(number: u32, content: &[u8], out: &mut Vec<u8>) {
    encode_key(number, WireType::LengthDelimited, out);
    encode_varint(content.len() as u64, out);
    out.extend_from_slice(content);
}
