//! Reading protobuf in place. A request's pods are nearly all of it, and decoding them would copy every string.

use prost::encoding::{DecodeContext, WireType, decode_varint, encode_key, encode_varint, skip_field};

use crate::InvalidRequest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
    /// Of a fixed width, or a group. No field that is read in place is either.
    Other,
}

impl<'a> Value<'a> {
    pub fn number(self) -> Option<u64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    pub fn bytes(self) -> Option<&'a [u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    pub fn text(self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }
}

/// The fields of an encoded message that have not been read yet.
#[derive(Clone, Copy, Debug)]
pub struct Fields<'a>(pub &'a [u8]);

pub fn malformed(field: impl Into<String>) -> InvalidRequest {
    InvalidRequest::field(field, "is not the protobuf message that podplan.v1 defines for it")
}

impl<'a> Fields<'a> {
    /// The next field's number and value. `None` if there is none, or it is malformed.
    #[inline]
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

    fn skip_group(&mut self, number: u32) -> Option<()> {
        skip_field(WireType::StartGroup, number, &mut self.0, DecodeContext::default()).ok()
    }

    /// As [`Fields::read`], with the whole field as it is encoded.
    pub fn read_whole(&mut self) -> Option<(u32, Value<'a>, &'a [u8])> {
        let before = self.0;
        let (number, value) = self.read()?;
        Some((number, value, before.get(..before.len() - self.0.len())?))
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        self.varint().and_then(|length| self.take(usize::try_from(length).ok()?))
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        let (taken, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some(taken)
    }

    #[inline]
    fn varint(&mut self) -> Option<u64> {
        decode_varint(&mut self.0).ok()
    }
}

pub fn write_message(number: u32, content: &[u8], out: &mut Vec<u8>) {
    encode_key(number, WireType::LengthDelimited, out);
    encode_varint(content.len() as u64, out);
    out.extend_from_slice(content);
}
