//! Where the pods of a Facts request lie in it.

use std::ops::Range;

use crate::{DEFAULT_MAX_PODS, InvalidRequest, Result};

const SHORT_POD_BYTES: usize = 32;

/// Encoded `PodFacts`. A stretch takes half the room of a slice, and a pod is hardly larger than a few of those.
#[derive(Debug, Default)]
pub struct Encoded<'a> {
    whole: &'a [u8],
    stretches: Vec<Range<u32>>,
}

impl<'a> Encoded<'a> {
    pub fn joined(pods: impl IntoIterator<Item: AsRef<[u8]>>, buffer: &'a mut Vec<u8>) -> Result<Self> {
        let mut append = |pod: &[u8]| {
            buffer.extend_from_slice(pod);
            stretch(buffer.len() - pod.len(), pod.len())
        };
        let stretches = pods.into_iter().map(|pod| append(pod.as_ref())).collect::<Result<_>>()?;
        Ok(Self { whole: buffer, stretches })
    }

    /// For pods that lie in `whole`.
    pub fn within(whole: &'a [u8]) -> Self {
        Self { whole, stretches: Vec::new() }
    }

    /// `pod` is a part of the whole.
    pub fn push(&mut self, pod: &[u8]) -> Result<()> {
        if self.stretches.capacity() == 0 {
            // Growing by steps would leave as much memory behind as it ends with.
            self.stretches.reserve((self.whole.len() / pod.len().max(SHORT_POD_BYTES)).min(DEFAULT_MAX_PODS) * 5 / 4);
        }
        self.stretches.push(stretch(pod.as_ptr().addr() - self.whole.as_ptr().addr(), pod.len())?);
        Ok(())
    }

    pub fn clear(&mut self) {
        self.stretches.clear();
    }

    pub fn len(&self) -> usize {
        self.stretches.len()
    }

    #[inline]
    pub fn get(&self, position: usize) -> &'a [u8] {
        let stretch = &self.stretches[position];
        &self.whole[stretch.start as usize..stretch.end as usize]
    }
}

#[inline]
fn stretch(start: usize, length: usize) -> Result<Range<u32>> {
    let end =
        u32::try_from(start + length).map_err(|_| InvalidRequest::field("facts.pods", "are above gRPC's 4 GiB"))?;
    Ok(start as u32..end)
}
