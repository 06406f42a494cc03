//! Command lines of kubectl and podplan that are safe to paste into a POSIX shell.

use std::path::PathBuf;

use podplan_api::v1::{Cure, ObjectRef, cure::Action};
use serde_json::Value;

use crate::{json::text_at, kinds, protojson};

pub struct Kubectl {
    /// Always spelt out, since the current context may be another by the time a command is pasted.
    pub context: String,
    pub kubeconfig: Option<PathBuf>,
}

impl Kubectl {
    pub fn command(&self, namespace: &str, words: &[&str]) -> String {
        format!("kubectl {} {}", self.flags(namespace), quote_all(words.iter().copied()))
    }

    /// One of podplan's verbs, under the name that this program was started by.
    pub fn podplan(&self, verb: &str, subject: &ObjectRef, flags: &[String]) -> String {
        let program = if crate::command::is_plugin() { "kubectl podplan" } else { "podplan" };
        let name = kinds::spell(subject);
        let words = quote_all([verb, &name].into_iter().chain(flags.iter().map(String::as_str)));
        format!("{program} {words} {}", self.flags(&subject.namespace))
    }

    fn flags(&self, namespace: &str) -> String {
        let file = self.kubeconfig.as_ref().map(|file| file.to_string_lossy()).unwrap_or_default();
        let flags = [["--kubeconfig", &*file], ["--context", self.context.as_str()], ["-n", namespace]];
        quote_all(flags.into_iter().filter(|[_, value]| !value.is_empty()).flatten())
    }

    pub fn describe(&self, object: &Value) -> String {
        let resource = format!("{}s", text_at(object, "/kind").to_lowercase());
        let name = versioned(&resource, text_at(object, "/apiVersion"), text_at(object, "/metadata/name"));
        self.command(text_at(object, "/metadata/namespace"), &["describe", &name])
    }

    pub fn cure(&self, cure: &Cure) -> Option<String> {
        let target = cure.target.as_ref()?;
        if let [verb, flags @ ..] = &cure.command[..] {
            return Some(self.podplan(verb, target, flags));
        }
        let name = &versioned(&cure.resource, &cure.api_version, &target.name);
        let command = |words: &[&str]| self.command(&target.namespace, words);
        let patch = |format, body| {
            let part = format!("--subresource={}", cure.subresource);
            let part = if cure.subresource.is_empty() { vec![] } else { vec![&*part] };
            Some(command(&[&["patch", name], &part[..], &[format, "-p", protojson::text(body).ok()?]].concat()))
        };
        match cure.action.as_ref()? {
            Action::MergePatch(body) => patch("--type=merge", body),
            Action::JsonPatch(body) => patch("--type=json", body),
            Action::Delete(_) => Some(command(&["delete", &target.kind.to_lowercase(), &target.name])),
            Action::UndoToRevision(number) => {
                Some(command(&["rollout", "undo", name, &format!("--to-revision={number}")]))
            }
        }
    }
}

/// Names an object with its API version, which the paths of a patch depend on.
fn versioned(resource: &str, api_version: &str, name: &str) -> String {
    let (group, version) = api_version.split_once('/').unwrap_or_default();
    format!("{resource}.{version}.{group}/{name}")
}

fn quote_all<'w>(words: impl Iterator<Item = &'w str>) -> String {
    words.map(quote).collect::<Vec<_>>().join(" ")
}

pub fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=@,".contains(c);
    if !word.is_empty() && !word.starts_with('=') && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_names_the_version_and_quotes_for_the_shell() {
        let kubectl = Kubectl { context: "it's $HOME".into(), kubeconfig: None };
        let patch = serde_json::value::RawValue::from_string(r#"{"spec":{"paused":false}}"#.into()).unwrap();
        let cure = Cure {
            target: Some(podplan_api::v1::ObjectRef { name: "log".into(), ..Default::default() }),
            api_version: "a.io/v1".into(),
            resource: "sidecarsets".into(),
            action: Some(Action::MergePatch(protojson::raw(&patch))),
            ..Default::default()
        };
        assert_eq!(
            kubectl.cure(&cure).unwrap(),
            r#"kubectl --context 'it'\''s $HOME' patch sidecarsets.v1.a.io/log --type=merge -p '{"spec":{"paused":false}}'"#
        );
    }
}
