//! Requests that can be shared.

use podplan_api::v1;
use podplan_tests::*;

const SECRET: &str = "hunter2";

fn masked(objects: &[Value]) -> TestResult<Vec<Value>> {
    let raw = |object: &Value| v1::Json { form: Some(v1::json::Form::Raw(object.to_string().into())) };
    let objects = Some(v1::Objects { items: objects.iter().map(raw).collect(), ..Default::default() });
    let read = |item: v1::Json| match item.form {
        Some(v1::json::Form::Raw(text)) => Ok(serde_json::from_slice(&text)?),
        _ => Err("an object is not raw".into()),
    };
    podplan_service::mask(&v1::MaskRequest { objects })?.items.into_iter().map(read).collect()
}

#[test]
fn annotations_and_messages_keep_no_secret() -> TestResult {
    let annotations = json!({
        "example.com/token": SECRET, "example.com/config": json!({SECRET: [SECRET, 271828]}).to_string(),
        "nginx.ingress.kubernetes.io/configuration-snippet": SECRET, "podplan/rebalance": "true",
    });
    let applied = json!({"metadata": {"annotations": annotations}}).to_string();
    let objects = [
        json!({"metadata": {"annotations": annotations}}),
        json!({"metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": applied}}}),
        json!({"status": {"conditions": [{"type": "Planned", "message": SECRET}, {"type": "Progressing", "message": "3"}]}}),
        json!({"status": {"containerStatuses": [{"lastState": {"terminated": {"message": SECRET}}}]}}),
        json!({"status": {"containerStatuses": [{"state": {"waiting": {"message": SECRET}}}]}}),
        json!({"status": {"conditions": [{"type": "ReplicaFailure", "message": SECRET}]}}),
        json!({"volumes": [{"csi": {"volumeAttributes": {"password": SECRET}}}, {"gitRepo": {"repository": SECRET}}]}),
        json!({"flexVolume": {"options": {"password": SECRET}}, "httpGet": {"path": format!("/health?token={SECRET}")}}),
    ];
    let masked = masked(&objects)?;
    assert!(!json!(masked).to_string().contains(SECRET), "{masked:?}");
    let kept = &masked[0]["metadata"]["annotations"];
    assert_eq!(
        (&kept["example.com/config"], &kept["podplan/rebalance"]),
        (&json!(r#"{"masked-1":["masked-1","masked-2"]}"#), &json!("true"))
    );
    assert_eq!(masked[2]["status"]["conditions"][1]["message"], "3");
    Ok(())
}

#[test]
fn an_annotation_that_is_json_stays_json() -> TestResult {
    for (value, expected) in [(r#"["a"]"#, json!(["masked-1"])), ("5", json!("masked-1")), ("true", json!(true))] {
        let masked = masked(&[json!({"annotations": {"example.com/merged": value}})])?;
        assert_eq!(masked[0]["annotations"]["example.com/merged"], expected.to_string());
    }
    Ok(())
}
