use serde_json::json;

use crate::podspec::{Format, Quantity, QuantityError};

fn quantity(text: &str) -> Quantity {
    text.parse().unwrap()
}

#[test]
fn prints_with_the_largest_exact_suffix() {
    for (text, printed) in [
        ("0.5", "500m"),
        ("2000m", "2"),
        ("1000", "1k"),
        ("1.250", "1250m"),
        ("-.1", "-100m"),
        ("0Gi", "0"),
        ("1.5Gi", "1536Mi"),
        ("2048Ki", "2Mi"),
        ("0.5Ki", "512"),
        ("1.1Ki", "1126400m"),
        ("0.0001Ki", "102400u"),
        ("16Ei", "9223372036854775807"),
        ("1E", "1E"),
        ("1E4", "10e3"),
        ("10e-1", "1"),
        ("0.1n", "1n"),
        ("-1.0000000001", "-1000000001n"),
    ] {
        assert_eq!(quantity(text).to_string(), printed, "{text}");
    }
}

#[test]
fn refuses_what_is_not_a_quantity() {
    for text in ["", "m", ".", "1K", "1GB", "1 Gi", "1e", "1e1.5", "1.2.3", "--1", "1mi", "١"] {
        assert_eq!(text.parse::<Quantity>(), Err(QuantityError::Syntax), "{text}");
    }
    assert_eq!(Quantity::from_json(&json!(true)), Err(QuantityError::Syntax));
}

#[test]
fn extremes_neither_overflow_nor_expand() {
    for text in ["1000E", "1e9223372036854775807", &"9".repeat(100_000)] {
        assert_eq!(text.parse::<Quantity>(), Err(QuantityError::TooLarge));
    }
    assert_eq!(quantity("0e9223372036854775807").nanos(), 0);
    assert_eq!(quantity("1.5e-9223372036854775808").nanos(), 1);
    assert_eq!(quantity(&format!("1.{}1", "0".repeat(100_000))).nanos(), 1_000_000_001);
    for nanos in [i128::MIN, i128::MAX] {
        assert_eq!(Quantity::from_nanos(nanos, Format::Binary).round_up_to_milli().to_string(), format!("{nanos}n"));
    }
}

#[test]
fn compares_by_value() {
    assert_eq!(quantity("1Ki"), quantity("1.024k"));
    assert!(quantity("1G") < quantity("1Gi"));
    assert_eq!(Quantity::from_json(&json!(0.1)), Ok(quantity("100m")));
}

#[test]
fn rounds_away_from_zero() {
    for (text, rounded) in [("1n", "1m"), ("1001u", "2m"), ("-1001u", "-2m"), ("2m", "2m"), ("0", "0")] {
        assert_eq!(quantity(text).round_up_to_milli().to_string(), rounded);
    }
}
