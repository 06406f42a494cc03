//! The two hand-written readers, held to serde and prost on mutated requests. `fuzz/` searches further.

use fastrand::Rng;
use podplan_api::v1;
use podplan_service::{Rpc, reader_difference, scanner_difference};
use podplan_tests::TestResult;

use crate::{
    corpus::{self, Request},
    mutate::{self, pick},
};

const ROUNDS: u64 = 3000;

fn documents(mut request: Request) -> Vec<Vec<u8>> {
    let raw =
        |json: &v1::Json| if let Some(v1::json::Form::Raw(text)) = &json.form { Some(text.to_vec()) } else { None };
    request.parts().0.map_or_else(Vec::new, |objects| objects.items.iter().filter_map(raw).collect())
}

#[test]
fn the_scanner_reads_json_as_serde_does() -> TestResult {
    let mut originals: Vec<Vec<u8>> = corpus::record()?.into_values().flatten().flat_map(documents).collect();
    originals.sort();
    originals.dedup();
    for seed in 0..ROUNDS {
        let rng = &mut Rng::with_seed(seed);
        let original = pick(rng, &originals);
        let mut mutated = original.clone();
        mutate::bytes(rng, &mut mutated);
        // The original comes first, so that the scanner has something to recognise.
        let texts = [original, &mutated].map(|bytes| String::from_utf8_lossy(bytes));
        assert_eq!(scanner_difference(texts.iter().map(AsRef::as_ref)), None, "seed {seed}");
    }
    Ok(())
}

#[test]
fn the_reader_in_place_reads_protobuf_as_prost_does() {
    let original = corpus::update_request(corpus::update_facts());
    assert_eq!(original.rpc(), Rpc::PlanUpdate);
    for seed in 0..ROUNDS {
        let (rng, mut mutated) = (&mut Rng::with_seed(seed), original.encode());
        if rng.bool() {
            mutate::bytes(rng, &mut mutated)
        } else {
            mutate::protobuf(rng, &mut mutated)
        }
        assert_eq!(reader_difference(&mutated), None, "seed {seed}");
    }
}

#[test]
fn the_odd_corners_of_protobuf_are_read_as_prost_reads_them() {
    let overlong_number = [&[0x60][..], &[0xff; 9], &[0x7f]].concat();
    let time_in_two_parts = vec![0x22, 2, 0x08, 5, 0x22, 2, 0x10, 1];
    let seconds_as_text = vec![0x22, 2, 0x0a, 0];
    let unknown_group = vec![0xa3, 0x01, 0x08, 1, 0xa4, 0x01];
    for pod in [overlong_number, time_in_two_parts, seconds_as_text, unknown_group] {
        let length = u8::try_from(pod.len()).unwrap();
        assert_eq!(reader_difference(&[&[0x22, length + 2, 0x62, length][..], &pod].concat()), None);
    }
}
