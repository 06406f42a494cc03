//! The table of kinds as the contract's messages.

use podplan_api::v1;
use podplan_kubernetes::{
    kinds::{AdmissionRole, DRIVEN, Entry, Reach, Relation, Right, Rpc, TABLE, launching_pod},
    resources::{self, Kind, PodOwner},
};

use crate::{VERSION, answer, json};

/// Answers `Kinds/Describe`.
pub fn describe(request: &v1::DescribeRequest) -> v1::DescribeResponse {
    let described = |kind: &&Kind| match TABLE.iter().find(|entry| entry.kind == *kind) {
        Some(entry) => {
            let definition = request.with_definitions.then(|| entry.custom_resource_definition()).flatten();
            v1::Kind { definition: definition.map(|it| json::encode(&it, v1::Encoding::Raw)), ..subject(entry) }
        }
        None => other(kind),
    };
    v1::DescribeResponse { kinds: resources::ALL.iter().map(described).collect(), planner_version: VERSION.to_owned() }
}

fn other(kind: &Kind) -> v1::Kind {
    let mut described = resource(kind);
    if DRIVEN.iter().any(|driven| driven.kind == kind) {
        described.push_admissions(v1::AdmissionRole::IsHeld);
    }
    if kind.is_borrowed() {
        described.push_admissions(v1::AdmissionRole::IsBorrowed);
    }
    if *kind == resources::POD {
        described.set_rpc(v1::PlanningRpc::Update);
        described.rights = launching_pod::RIGHTS.iter().map(right).collect();
        launching_pod::MARK.clone_into(&mut described.subject_mark);
    }
    described
}

fn resource(kind: &Kind) -> v1::Kind {
    v1::Kind {
        group: kind.group().to_owned(),
        kind: kind.kind.to_owned(),
        resource: kind.resource.to_owned(),
        versions: texts(&kind.versions()),
        namespaced: kind.is_namespaced,
        fields: texts(kind.fields),
        only_name: kind.only_name.to_owned(),
        pod_owner: kind.pod_owner.map(|owner| match owner {
            PodOwner::Itself => reference(kind),
            PodOwner::Through(between) => reference(between),
        }),
        ..v1::Kind::default()
    }
}

fn subject(entry: &Entry) -> v1::Kind {
    let role = entry.admission.map(|role| match role {
        AdmissionRole::InjectsPods => v1::AdmissionRole::InjectsPods,
        AdmissionRole::PlacesPods => v1::AdmissionRole::PlacesPods,
        AdmissionRole::HoldsEdits => v1::AdmissionRole::HoldsEdits,
        AdmissionRole::GuardsPods => v1::AdmissionRole::GuardsPods,
    });
    v1::Kind {
        short_names: texts(entry.short_names),
        rpc: i32::from(match entry.rpc {
            Rpc::Update => v1::PlanningRpc::Update,
            Rpc::Spread => v1::PlanningRpc::Spread,
        }),
        native: entry.is_native,
        rights: entry.rights().map(right).collect(),
        reach: Some(reach(entry.reach)).filter(|reach| *reach != v1::Reach::default()),
        admissions: role
            .into_iter()
            .chain(entry.is_held().then_some(v1::AdmissionRole::IsHeld))
            .chain(entry.is_reviewed().then_some(v1::AdmissionRole::IsReviewed))
            .map(i32::from)
            .collect(),
        ..resource(entry.kind)
    }
}

fn reach(reach: Reach) -> v1::Reach {
    v1::Reach {
        pod_selector: reach.pod_selector.to_owned(),
        namespace: reach.namespace.to_owned(),
        namespace_selector: reach.namespace_selector.to_owned(),
        targets: texts(reach.targets),
        disabled: reach.disabled.to_owned(),
    }
}

fn right(right: &Right) -> v1::Right {
    let (relation, label) = match right.relation {
        Relation::Itself => (v1::Relation::Itself, ""),
        Relation::Owned => (v1::Relation::Owned, ""),
        Relation::Orphan => (v1::Relation::Orphan, ""),
        Relation::Selected => (v1::Relation::Selected, ""),
        Relation::Target => (v1::Relation::Target, ""),
        Relation::Descendant => (v1::Relation::Descendant, ""),
        Relation::Member => (v1::Relation::Member, ""),
        Relation::Labelled(label) => (v1::Relation::Labelled, label),
    };
    v1::Right {
        kind: Some(reference(right.kind)),
        relation: relation.into(),
        verbs: right.verbs.iter().copied().map(answer::verb).collect(),
        subresources: texts(right.subresources),
        label: label.to_owned(),
    }
}

fn reference(kind: &Kind) -> v1::KindRef {
    v1::KindRef { group: kind.group().to_owned(), kind: kind.kind.to_owned() }
}

fn texts(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}
