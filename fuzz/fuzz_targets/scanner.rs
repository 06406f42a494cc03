//! The JSON scanner reads a pod or an object as serde does, or not at all. Each line of the input is one document.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert_eq!(podplan_service::scanner_difference(text.lines()), None);
});
