//! Mutated objects never cause a panic in `Kinds`, and what can be converted comes back whole.

use std::collections::BTreeMap;

use fastrand::Rng;
use podplan_api::v1;
use podplan_service::{convert, mask, review};
use podplan_simulator::{decode, encode};
use podplan_tests::*;

use crate::{corpus, mutate};

fn alone(object: &Value) -> Option<v1::Objects> {
    let answer_encoding = v1::Encoding::Raw.into();
    Some(v1::Objects { items: vec![encode(object)], answer_encoding, ..Default::default() })
}

fn converted(object: &Value, version: &str) -> Option<Value> {
    let answer = convert(&v1::ConvertRequest { version: version.into(), objects: alone(object) }).ok()?;
    decode(answer.items.first()).ok()
}

/// Each object of a custom kind in the corpus, with the objects around it.
fn custom_objects() -> TestResult<Vec<(Value, v1::Objects)>> {
    let mut found = BTreeMap::new();
    for mut request in corpus::record()?.into_values().flatten() {
        let Some(objects) = request.parts().0 else { continue };
        for object in objects.items.iter().filter_map(|item| decode(Some(item)).ok()) {
            if object["apiVersion"].as_str().is_some_and(|version| version.contains("kruise.io/")) {
                found.entry(object["spec"].to_string()).or_insert_with(|| (object, objects.clone()));
            }
        }
    }
    Ok(found.into_values().collect())
}

#[test]
fn mutated_objects_are_reviewed_masked_and_converted_without_panic_or_loss() -> TestResult {
    let samples = custom_objects()?;
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        let (stored, objects) = mutate::pick(&mut rng, &samples).clone();
        let mut object = stored.clone();
        (0..rng.u8(1..3)).for_each(|_| mutate::json(&mut rng, &mut object["spec"]));

        let masked = mask(&v1::MaskRequest { objects: alone(&object) });
        assert!(masked.is_err() || masked?.items.len() == 1, "seed {seed}");
        let is_beta = stored["apiVersion"].as_str().unwrap().ends_with("v1beta1");
        let (own, other) = if is_beta { ("v1beta1", "v1alpha1") } else { ("v1alpha1", "v1beta1") };
        let returned = converted(&object, other).and_then(|there| converted(&there, own));
        let request = v1::ReviewRequest {
            objects: Some(objects),
            object: Some(encode(&object)),
            old_object: rng.bool().then(|| encode(&stored)),
            ..Default::default()
        };
        if review(&request).is_ok_and(|answer| answer.refusal.is_none()) {
            assert_eq!(returned.unwrap()["spec"], object["spec"], "seed {seed}");
            accepted += 1;
        } else {
            refused += 1;
        }
    }
    assert!(accepted > 100 && refused > 100, "{accepted} accepted, {refused} refused");
    Ok(())
}
