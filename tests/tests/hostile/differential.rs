//! The reader of encoded requests, held to prost on mutated ones. `fuzz/` searches further.

use fastrand::Rng;
use podplan_service::{Rpc, reader_difference};

use crate::{corpus, mutate};

const ROUNDS: u64 = 3000;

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
