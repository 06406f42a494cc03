//! kubectl command lines that are safe to paste into a POSIX shell.

use std::path::PathBuf;

use serde_json::Value;

use super::text_at;

pub struct Kubectl {
    /// Always spelt out, since the current context may be another by the time a command is pasted.
    pub context: String,
    pub kubeconfig: Option<PathBuf>,
}

impl Kubectl {
    pub fn command(&self, namespace: &str, words: &[&str]) -> String {
        let file = self.kubeconfig.as_ref().map(|file| file.to_string_lossy()).unwrap_or_default();
        let flags = [["--kubeconfig", &*file], ["--context", self.context.as_str()], ["-n", namespace]];
        let flags = flags.into_iter().filter(|[_, value]| !value.is_empty()).flatten();
        ["kubectl"].into_iter().chain(flags).chain(words.iter().copied()).map(quote).collect::<Vec<_>>().join(" ")
    }

    /// Names the object with its API version, which the paths of a patch depend on.
    pub fn on(&self, object: &Value, verb: &[&str], arguments: &[&str]) -> String {
        let (group, version) = text_at(object, "/apiVersion").split_once('/').unwrap_or_default();
        let kind = text_at(object, "/kind").to_lowercase();
        let name = format!("{kind}s.{version}.{group}/{}", text_at(object, "/metadata/name"));
        self.command(text_at(object, "/metadata/namespace"), &[verb, &[name.as_str()], arguments].concat())
    }

    /// Sets the field at a dotted path.
    pub fn set(&self, object: &Value, path: &str, value: impl Into<Value>) -> String {
        let patch = path.rsplit('.').fold(value.into(), |inner: Value, key| Value::from_iter([(key, inner)]));
        let patch = patch.to_string();
        let mut arguments = vec!["--type=merge", "-p", &patch];
        if path.starts_with("status.") {
            arguments.insert(0, "--subresource=status");
        }
        self.on(object, &["patch"], &arguments)
    }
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
        let set = serde_json::json!({"apiVersion": "a.io/v1", "kind": "SidecarSet", "metadata": {"name": "log"}});
        assert_eq!(
            kubectl.set(&set, "spec.paused", false),
            r#"kubectl --context 'it'\''s $HOME' patch sidecarsets.v1.a.io/log --type=merge -p '{"spec":{"paused":false}}'"#
        );
    }
}
