//! The `podplan.v1` contract, generated from `proto/`. The comments there are the API reference.

/// Messages, clients and servers of `podplan.v1`.
#[allow(clippy::large_enum_variant, clippy::too_many_lines, reason = "generated code")]
pub mod v1 {
    tonic::include_proto!("podplan.v1");
}

/// The number of each field, such as `numbers::objects::ITEMS`, for code that reads an encoded message in place.
pub mod numbers {
    include!(concat!(env!("OUT_DIR"), "/numbers.rs"));
}

/// The contract and its imports as an encoded `FileDescriptorSet`, for reflection and protobuf JSON.
pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
