//! Files as people have them give the same request as a clean one, or a message that names the cause.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::{SHOP, complaint, items, request, run};

fn read(content: impl AsRef<[u8]>) -> Value {
    request("update -f in", &[("in", content)])
}

fn shop_as_json() -> String {
    format!("{:#}", json!({"apiVersion": "v1", "kind": "List", "items": items(&read(SHOP))}))
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let clean = read(SHOP);
    for text in [SHOP.to_owned(), shop_as_json()] {
        let windows = text.replace('\n', "\r\n");
        let marked = format!("\u{feff}{windows}");
        let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
        for (name, variant) in [
            ("CRLF", windows.clone().into_bytes()),
            ("byte-order mark", marked.clone().into_bytes()),
            ("UTF-16LE", utf16(&marked, u16::to_le_bytes)),
            ("UTF-16BE", utf16(&marked, u16::to_be_bytes)),
            ("no final line end", text.trim_end().into()),
            ("blank lines and trailing spaces", format!("\n\n{}", text.replace('\n', "  \n\n")).into_bytes()),
            ("a comment", format!("# exported\n{text}").into_bytes()),
        ] {
            assert_eq!(read(variant), clean, "{name}");
        }
    }
}

#[test]
fn ways_of_writing_yaml_change_nothing() {
    let clean = read(SHOP);
    for variant in [
        format!("---\n{}---\n", SHOP.replace("---\n", "---\n# nothing\n---\n\n---\n")),
        SHOP.replace("---\n", "\u{feff}---\n"),
        SHOP.replace("matchLabels:", "matchLabels: &app").replace("labels:\n        app: web", "labels: *app"),
        SHOP.replace("matchLabels:", "matchLabels: &app").replace("labels:\n        app: web", "labels: {<<: *app}"),
        SHOP.replace("420", "0644"),
        SHOP.replace("false", "No"),
        SHOP.replace("replicas: 2", "replicas: 2.0 # two"),
        SHOP.replace("\"2026-01-31T09:00:00Z\"", "2026-01-31T09:00:00Z"),
    ] {
        assert_ne!(variant, SHOP);
        assert_eq!(read(&variant), clean, "{variant}");
    }
}

#[test]
fn lists_of_every_shape_are_opened() {
    let clean = read(SHOP);
    let [set, pod] = <[Value; 2]>::try_from(items(&clean)).unwrap();
    let bare = json!({"metadata": pod["metadata"], "spec": pod["spec"]});
    for variant in [
        format!("{set}\n{pod}"),
        format!("{set}\n---\n{pod}"),
        json!([set, pod]).to_string(),
        json!({"kind": "List", "items": [set, {"apiVersion": "v1", "kind": "PodList", "items": [bare]}]}).to_string(),
        format!("{set}{pod}{}", json!({"kind": "PodList", "metadata": {}, "items": null})),
    ] {
        assert_eq!(read(&variant), clean, "{variant}");
    }
}

#[test]
fn a_folder_gives_its_manifests_in_order() {
    let (set, pod) = SHOP.split_once("---\n").unwrap();
    let files = [("b.YML", pod), ("a.yaml", set), ("README.md", "# Shop"), (".a.yaml", "{")];
    assert_eq!(request("update -f .", &files), read(SHOP));
}

#[test]
fn integers_of_64_bits_stay_exact() {
    for number in ["9007199254740993", "-9223372036854775808", "18446744073709551615"] {
        for text in [format!("kind: Pod\nsize: {number}\n"), format!(r#"{{"kind":"Pod","size":{number}}}"#)] {
            let raw = STANDARD.decode(read(&text)["objects"]["items"][0]["raw"].as_str().unwrap()).unwrap();
            assert_eq!(String::from_utf8(raw).unwrap(), format!(r#"{{"kind":"Pod","size":{number}}}"#));
        }
    }
}

#[test]
fn a_dump_beyond_the_parsers_own_limits_is_read() {
    assert_eq!(items(&read("kind: Pod\n---\n".repeat(1500))).len(), 1500);
}

#[test]
fn what_cannot_be_read_names_the_file_and_the_cause() {
    let aliases: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    for (text, cause) in [
        (format!("```yaml\n{SHOP}```\n"), "line 1 is a Markdown fence"),
        (format!("// exported\n{}", shop_as_json()), "line 1 is a comment"),
        (SHOP.replace(": ", ":\u{a0}"), "line 1 has a no-break space"),
        (SHOP.replace("  ", "\t"), "tabs"),
        (SHOP.replace("  replicas: 2\n", "  replicas: 2\n  replicas: 3\n"), "duplicate"),
        (shop_as_json()[..100].to_owned(), "not valid JSON"),
        (SHOP.replace("kind: Pod", "kind: pod"), "document 2: pod other: kind must be written Pod"),
        (SHOP.replace("kind: Pod", "kind: Pod."), "kind must be ASCII letters"),
        (SHOP.replace("kind: Pod\n", ""), "document 2: kind is missing"),
        (SHOP.replace("namespace: shop", "namespace: Shop"), "metadata.namespace must be lower-case"),
        ("NAME READY\nweb 1/1\n".to_owned(), "expected a Kubernetes object"),
        (format!("a0: &a0 x\n{aliases}"), "not valid YAML"),
        ("[".repeat(100_000) + &"]".repeat(100_000), "nested"),
    ] {
        let message = complaint("update -f in.yaml", &[("in.yaml", text)]);
        assert!(message.starts_with("error: in.yaml") && message.contains(cause), "{cause}: {message}");
    }
    assert!(complaint("update -f in", &[("in", b"kind: Pod\nname: Zo\xeb\n")]).contains("line 2 is not UTF-8"));
    assert!(complaint("update -f in", &[("in", b"k\0i\0n\0d\0")]).contains("line 1 is not UTF-8"));
    assert!(complaint("update -f gone\u{1b}.yaml", &[("in", "")]).starts_with("error: gone\\u001b.yaml: "));
}

#[test]
fn an_empty_file_or_one_page_of_a_list_gets_a_warning() {
    let page = r#"{"kind":"PodList","metadata":{"continue":"abc"},"items":[]}"#;
    let output = run("update -f a b -o request", &[("a", ""), ("b", page)]);
    let expected = "warning: a is empty\nwarning: b is one page of a longer list; give all the pages\n";
    assert_eq!(String::from_utf8(output.stderr).unwrap(), expected);
}
