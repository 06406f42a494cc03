use serde_json::{Value, json};

use crate::podspec::{Shape, canonical, go_json_declared, go_json_sorted, revision_hash};

#[test]
fn a_revision_gets_the_name_that_openkruise_gives_it() {
    let template =
        json!({"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [{"name": "a", "image": "a:1"}]}});
    let mut template = canonical(Shape::PodTemplate, &template).unwrap();
    template["$patch"] = json!("replace");
    let data = go_json_sorted(&json!({"spec": {"template": template}}));
    assert_eq!(revision_hash(data.as_bytes(), 0), "584b45ff67");
    assert_eq!(revision_hash(data.as_bytes(), 1), "584b45ff66");
}

#[test]
fn zero_values_vanish_unless_go_can_tell_them_from_absent() {
    let container = json!({
        "args": [], "tty": false, "workingDir": "", "lifecycle": null, "future": {"zero": 0},
        "securityContext": {"runAsUser": 0, "privileged": false},
        "env": [{"name": "A", "value": "", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}],
        "livenessProbe": {"grpc": {"port": 80.0}, "periodSeconds": 0},
    });
    let expected = json!({
        "name": "", "resources": {}, "future": {"zero": 0},
        "securityContext": {"runAsUser": 0, "privileged": false},
        "env": [{"name": "A", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu", "divisor": "0"}}}],
        "livenessProbe": {"grpc": {"port": 80, "service": null}},
    });
    assert_eq!(canonical(Shape::Container, &container).unwrap(), expected);
    assert_eq!(canonical(Shape::Container, &expected).unwrap(), expected);
}

#[test]
fn quantities_are_stored_as_kubernetes_stores_them() {
    for (given, stored) in [
        (json!(0.5), "500m"),
        (json!(2.0), "2"),
        (json!(" 1024Mi "), "1Gi"),
        (json!("1.25"), "1250m"),
        (json!("1.250"), "1.250"),
        (json!("0.250"), "250m"),
        (json!("+1Gi"), "+1Gi"),
        (json!("+8Gi"), "8Gi"),
    ] {
        let volume = canonical(Shape::Volume, &json!({"emptyDir": {"sizeLimit": given}})).unwrap();
        assert_eq!(volume["emptyDir"]["sizeLimit"], stored);
    }
}

#[test]
fn errors_name_the_field_and_never_quote_a_string() {
    let problem = |container: Value| {
        let error = canonical(Shape::PodTemplate, &json!({"spec": {"containers": [container]}})).unwrap_err();
        error.to_string().strip_prefix("spec.containers[0]").unwrap().to_owned()
    };
    for (container, expected) in [
        (json!("secret"), " must be an object, not a string"),
        (json!({"env": [{}, {"value": 1}]}), ".env[1].value must be a string, not a number; put it in quotes"),
        (json!({"tty": "secret"}), ".tty must be true or false, not a string; leave out the quotes"),
        (
            json!({"ports": [{"hostPort": 1.5}]}),
            ".ports[0].hostPort must be a whole number from -2147483648 to 2147483647",
        ),
        (
            json!({"resources": {"limits": {"example.com/gpu\n": "secret"}}}),
            r#".resources.limits["example.com/gpu\n"] must be a quantity such as 500m, 1.5 or 2Gi"#,
        ),
    ] {
        assert_eq!(problem(container), expected);
    }
}

#[test]
fn declared_order_puts_openkruise_fields_after_the_container() {
    let sidecar = json!({
        "added": 1, "podInjectPolicy": "AfterAppContainer", "tty": true, "image": "log:1", "name": "log",
        "ports": [{"containerPort": 80, "name": "http"}],
    });
    assert_eq!(
        go_json_declared(Shape::SidecarContainer, &canonical(Shape::SidecarContainer, &sidecar).unwrap()),
        concat!(
            r#"{"name":"log","image":"log:1","ports":[{"name":"http","containerPort":80}],"resources":{},"tty":true,"#,
            r#""podInjectPolicy":"AfterAppContainer","upgradeStrategy":{},"shareVolumePolicy":{},"added":1}"#,
        )
    );
}

#[test]
fn strings_are_escaped_as_in_go() {
    let value = json!({"b": "x > y && é\u{2028}\u{2029}\n", "<": 1});
    assert_eq!(go_json_sorted(&value), r#"{"\u003c":1,"b":"x \u003e y \u0026\u0026 é\u2028\u2029\n"}"#);
}
