//! The service's complaints in the user's terms: files and flags.

use std::rc::Rc;

use podplan_api::v1::ObjectRef;
use podplan_service::InvalidRequest;

use crate::error::Error;

/// The files behind a request, to name the right one in an error.
#[derive(Default)]
pub struct Origins {
    pub items: Vec<(ObjectRef, Rc<str>)>,
    pub pod: Option<Rc<str>>,
    pub saved_request: Option<Rc<str>>,
}

impl Origins {
    pub fn explain(&self, mut invalid: InvalidRequest) -> Error {
        let file = self.file_of(&invalid);
        if let (None, Some((id, _))) = (&invalid.object, invalid.item.and_then(|item| self.items.get(item))) {
            invalid.object = Some(Box::new(id.clone()));
        }
        let hint = match invalid.field.as_str() {
            _ if invalid.object.is_some() => "",
            field if field.starts_with("objects.subject") => " (set it with --for KIND/NAME, and -n NAMESPACE)",
            field if field.starts_with("options") => " (set it with --option NAME=VALUE)",
            "max_operations" => " (set it with --max-operations)",
            _ => "",
        };
        match file {
            Some(file) => Error::at(file, format!("{invalid}{hint}")),
            None => Error::Input(format!("{invalid}{hint}")),
        }
    }

    fn file_of(&self, invalid: &InvalidRequest) -> Option<String> {
        if let Some((_, file)) = invalid.item.and_then(|item| self.items.get(item)) {
            return Some(file.to_string());
        }
        let object = invalid.object.as_deref();
        let is_meant = |id: &ObjectRef| {
            object.is_some_and(|it| {
                it.kind == id.kind && it.name == id.name && (it.namespace.is_empty() || it.namespace == id.namespace)
            })
        };
        let mut files: Vec<&str> = self.items.iter().filter(|(id, _)| is_meant(id)).map(|(_, file)| &**file).collect();
        files.dedup();
        let is_admitted =
            invalid.field.starts_with("pods[") || files.is_empty() && object.is_some_and(|it| it.kind == "Pod");
        match &self.pod {
            Some(file) if is_admitted => Some(file.to_string()),
            _ if files.is_empty() => self.saved_request.as_deref().map(str::to_owned),
            _ => Some(files.join(" and ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(kind: &str, name: &str) -> ObjectRef {
        ObjectRef { kind: kind.into(), namespace: "shop".into(), name: name.into(), group: String::new() }
    }

    fn explain(object: Option<ObjectRef>, item: Option<usize>, field: &str) -> String {
        let items = vec![(id("Pod", "web-1"), "pods.json".into()), (id("CloneSet", "web"), "web.yaml".into())];
        let origins = Origins { items, pod: Some("new.yaml".into()), saved_request: None };
        let invalid = InvalidRequest { object: object.map(Box::new), item, ..InvalidRequest::field(field, "is wrong") };
        origins.explain(invalid).to_string()
    }

    #[test]
    fn the_object_or_the_item_is_enough_to_name_the_file() {
        let expected = "web.yaml: CloneSet shop/web: spec.replicas is wrong";
        assert_eq!(explain(Some(id("CloneSet", "web")), None, "spec.replicas"), expected);
        assert_eq!(explain(None, Some(1), "spec.replicas"), expected);
    }

    #[test]
    fn the_admitted_pod_has_its_own_file() {
        assert_eq!(explain(None, None, "pods[0].pod"), "new.yaml: pods[0].pod is wrong");
        assert_eq!(explain(Some(id("Pod", "new")), None, "spec"), "new.yaml: Pod shop/new: spec is wrong");
    }

    #[test]
    fn a_field_of_the_request_names_its_flag() {
        assert_eq!(explain(None, None, "max_operations"), "max_operations is wrong (set it with --max-operations)");
    }
}
