//! A result is a whole number of bytes or thousandths of a CPU, and dividing and multiplying by 7 loses nothing.
#![no_main]

use podplan_kubernetes::ResourceExpression;
use podplan_kubernetes::podspec::Quantity;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for (variable, value, step) in [("cpu", "1300m", 1_000_000), ("memory", "3Gi", 1_000_000_000)] {
        let value: Quantity = value.parse().unwrap();
        let result = |text: &str| ResourceExpression::parse(text, variable)?.evaluate(value);
        let Ok(amount) = result(text) else { continue };
        assert!(amount.nanos() >= 0 && amount.nanos() % step == 0);
        assert_eq!(amount.to_string().parse(), Ok(amount));
        // The longer text may pass a limit on length, depth or size.
        if let Ok(again) = result(&format!("({text})/7*7")) {
            assert_eq!(again, amount);
        }
    }
});
