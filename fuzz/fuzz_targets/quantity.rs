//! A quantity keeps its value when printed, and rounding moves it outwards by less than a thousandth.
#![no_main]

use podplan_kubernetes::podspec::Quantity;

const MILLI: u128 = 1_000_000;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(quantity) = text.parse::<Quantity>() else { return };
    assert_eq!(quantity.to_string().parse(), Ok(quantity));
    let (exact, rounded) = (quantity.nanos(), quantity.round_up_to_milli().nanos());
    assert_eq!(rounded.signum(), exact.signum());
    assert_eq!(rounded.unsigned_abs(), exact.unsigned_abs().next_multiple_of(MILLI));
});
