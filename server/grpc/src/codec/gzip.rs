//! A compressed message, whose size is known before it is inflated.

use std::io::Read;

use bytes::Bytes;
use flate2::bufread::GzDecoder;

use crate::failure::Failure;

const BROKEN: Failure = Failure::Malformed("the request is marked as compressed, and is not one gzip stream");
/// Empty blocks inflate to nothing, so a look at the start must also bound what it reads.
const MOST_READ_FOR_HEAD: usize = 16 << 10;

pub struct Gzip {
    stream: Bytes,
    /// The inflated size, as the stream's trailer states it.
    pub length: usize,
}

impl Gzip {
    pub fn new(stream: Bytes) -> Result<Self, Failure> {
        let length = u32::from_le_bytes(*stream.last_chunk().ok_or(BROKEN)?) as usize;
        Ok(Self { stream, length })
    }

    pub fn largest_size(&self) -> usize {
        self.length.max(self.stream.len())
    }

    /// Up to so many of the first inflated bytes.
    pub fn head(&self, bytes: usize) -> Vec<u8> {
        let (start, mut head) = (&self.stream[..self.stream.len().min(MOST_READ_FOR_HEAD)], Vec::new());
        // A broken stream is reported when it is inflated.
        let _ = GzDecoder::new(start).take(bytes as u64).read_to_end(&mut head);
        head
    }

    /// It stops at the stated size, whatever the stream holds.
    pub fn inflate(self) -> Result<Bytes, Failure> {
        let (mut decoder, mut message) = (GzDecoder::new(&self.stream[..]), super::buffer(self.length)?);
        decoder.by_ref().take(self.length as u64).read_to_end(&mut message).map_err(|_| BROKEN)?;
        // Reading on checks the trailer.
        let is_whole = matches!(decoder.read(&mut [0]), Ok(0)) && decoder.into_inner().is_empty();
        if is_whole { Ok(message.into()) } else { Err(BROKEN) }
    }
}
