//! Container image references.

/// Whether two references name the same image once a container runtime has spelled them out in full.
///
/// Digests decide where both have one. A reference pinned to a digest equals one without only if it also gives the tag.
pub fn same_image(a: &str, b: &str) -> bool {
    if a == b {
        return true;
    }
    let (a, b) = (Reference::parse(a), Reference::parse(b));
    match (a.digest, b.digest) {
        (Some(a), Some(b)) => a == b,
        _ => (a.registry, a.repository, a.tag) == (b.registry, b.repository, b.tag),
    }
}

/// Whether the reference has the tag `latest`, written or implied.
pub(super) fn is_latest(image: &str) -> bool {
    let reference = Reference::parse(image);
    !reference.repository.is_empty() && reference.tag == Some("latest")
}

const DEFAULT_REGISTRY: &str = "docker.io";

struct Reference<'a> {
    registry: &'a str,
    repository: &'a str,
    tag: Option<&'a str>,
    digest: Option<&'a str>,
}

impl<'a> Reference<'a> {
    fn parse(text: &'a str) -> Self {
        let text = text.split_once("://").map_or(text, |(_scheme, rest)| rest);
        let (name, digest) = match text.split_once('@') {
            Some((name, digest)) => (name, Some(digest)),
            None if is_bare_digest(text) => ("", Some(text)),
            None => (text, None),
        };
        let (registry, path) = match name.split_once('/') {
            Some(("index.docker.io", path)) => (DEFAULT_REGISTRY, path),
            Some((host, path)) if host == "localhost" || host.contains(['.', ':']) => (host, path),
            _ => (DEFAULT_REGISTRY, name),
        };
        let (repository, tag) = match path.split_once(':') {
            Some((repository, tag)) => (repository, Some(tag)),
            None => (path, digest.is_none().then_some("latest")),
        };
        let official =
            repository.strip_prefix("library/").filter(|short| registry == DEFAULT_REGISTRY && !short.contains('/'));
        Self { registry, repository: official.unwrap_or(repository), tag, digest }
    }
}

/// A runtime reports an image that has no tag by its id alone.
fn is_bare_digest(text: &str) -> bool {
    text.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
