//! The reader of protobuf in place reads a `PlanUpdateRequest` as prost does.
#![no_main]

libfuzzer_sys::fuzz_target!(|encoded: &[u8]| {
    assert_eq!(podplan_service::reader_difference(encoded), None);
});
