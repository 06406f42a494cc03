//! The commonest of Kubernetes' rules for a pod. The API server would refuse every pod that breaks one, and by then a
//! rollout has taken pods that it cannot replace. No message quotes a variable's value.

use std::collections::BTreeSet;

use podplan_planner::names::{LONGEST_LABEL, label_value};

use super::launch;
use crate::{Result, input::Field, podspec::Quantity};

const CONTAINER_LISTS: [&str; 2] = ["spec.initContainers", "spec.containers"];
const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];
const HANDLERS: [&str; 4] = ["exec", "httpGet", "tcpSocket", "grpc"];
const LONGEST_PORT_NAME: usize = 15;

/// The rules that hold whatever a webhook adds to the pod.
pub fn check_template(template: &Field<'_>) -> Result<()> {
    let labels = template.get("metadata.labels");
    if let Some((key, _)) = labels.pairs()?.into_iter().find(|(_, value)| label_value(value) != *value) {
        return Err(labels.key(key).mistaken("must be at most 63 letters, digits, \"-\", \"_\" and \".\""));
    }
    let containers = containers_of(template)?;
    containers.iter().try_for_each(check_container)?;
    check_distinct(&containers, "name")?;
    check_volumes(&template.get("spec.volumes"))?;
    choice(&template.get("spec.dnsPolicy"), &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"])?;
    template.get("spec.tolerations").items()?.iter().try_for_each(|toleration| {
        choice(&toleration.get("operator"), &["Equal", "Exists", "Lt", "Gt"])?;
        choice(&toleration.get("effect"), &["NoSchedule", "PreferNoSchedule", "NoExecute"])
    })
}

/// What is asked besides of a workload's template when it is applied. `claims` become volumes too.
pub fn check_complete<'v>(template: &Field<'v>, claims: impl Iterator<Item = &'v str>) -> Result<()> {
    let deadline = template.get("spec.activeDeadlineSeconds");
    if deadline.is_set() {
        return Err(deadline.invalid("must be left out, because these pods are meant to keep running"));
    }
    let order = template.get("metadata.annotations").key(launch::ANNOTATION);
    if order.text()? != launch::ORDERED && order.text()?.eq_ignore_ascii_case(launch::ORDERED) {
        return Err(order.mistaken(format!("must be {}", launch::ORDERED)));
    }
    let own = template.get("spec.volumes").items()?;
    let volumes: BTreeSet<&str> =
        own.iter().map(|it| it.get("name").text()).chain(claims.map(Ok)).collect::<Result<_>>()?;
    for container in containers_of(template)? {
        if container.value().is_some_and(|container| launch::stated_priority(container).is_none()) {
            return Err(container
                .get("env")
                .key(launch::PRIORITY)
                .invalid("must have a whole number in quotes as its value"));
        }
        for name in container.get("volumeMounts").items()?.iter().map(|mount| mount.get("name")) {
            if !volumes.contains(name.text()?) {
                return Err(name.mistaken("must name a volume or a claim template"));
            }
        }
    }
    Ok(())
}

/// What is asked of claim templates when they are applied.
pub fn check_claims(templates: &Field<'_>) -> Result<()> {
    for template in templates.items()? {
        for mode in template.get("spec.accessModes").items()? {
            choice(&mode, &["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"])?;
        }
    }
    Ok(())
}

fn containers_of<'v>(template: &Field<'v>) -> Result<Vec<Field<'v>>> {
    Ok([template.get(CONTAINER_LISTS[0]).items()?, template.get(CONTAINER_LISTS[1]).items()?].concat())
}

pub fn check_container(container: &Field<'_>) -> Result<()> {
    check_name(&container.get("name"), LONGEST_LABEL)?;
    choice(&container.get("imagePullPolicy"), &["Always", "IfNotPresent", "Never"])?;
    choice(&container.get("terminationMessagePolicy"), &["File", "FallbackToLogsOnError"])?;
    container.get("ports").items()?.iter().try_for_each(check_port)?;
    PROBES.iter().try_for_each(|key| check_probe(&container.get(key)))?;
    let mounts = container.get("volumeMounts").items()?;
    mounts.iter().try_for_each(|mount| mount.get("mountPath").required_text().map(drop))?;
    check_distinct(&mounts, "mountPath")?;
    check_resources(&container.get("resources"))?;
    // There may be very many, and a field for each would cost a path.
    let variables = container.get("env").value().and_then(|list| list.as_array()).into_iter().flatten();
    let has_both = |variable: &serde_json::Value| {
        variable["valueFrom"].is_object() && variable["value"].as_str().is_some_and(|value| !value.is_empty())
    };
    variables.into_iter().position(has_both).map_or(Ok(()), |index| {
        Err(container.get(&format!("env[{index}]")).invalid("must have value or valueFrom, not both"))
    })
}

pub fn check_volumes(list: &Field<'_>) -> Result<()> {
    let volumes = list.items()?;
    volumes.iter().try_for_each(|volume| check_name(&volume.get("name"), LONGEST_LABEL))?;
    check_distinct(&volumes, "name")
}

pub fn check_name(field: &Field<'_>, longest: usize) -> Result<()> {
    let name = field.required_text()?;
    let is_plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    if is_plain && name.len() <= longest && name.trim_matches('-') == name {
        return Ok(());
    }
    Err(field
        .mistaken(format!("must be at most {longest} lower-case letters and digits, with \"-\" only between them")))
}

fn check_distinct(entries: &[Field<'_>], key: &str) -> Result<()> {
    let mut seen = BTreeSet::new();
    for field in entries.iter().map(|entry| entry.get(key)) {
        if !seen.insert(field.text()?) {
            return Err(field.mistaken("must differ from the others"));
        }
    }
    Ok(())
}

fn choice(field: &Field<'_>, words: &[&str]) -> Result<()> {
    field.one_of(&Vec::from_iter(words.iter().map(|word| (*word, ())))).map(drop)
}

fn check_port(port: &Field<'_>) -> Result<()> {
    let (number, name) = (port.get("containerPort"), port.get("name"));
    if !number.integer()?.is_some_and(|number| (1..=65_535).contains(&number)) {
        return Err(number.mistaken("must be from 1 to 65535"));
    }
    if !name.text()?.is_empty() {
        check_name(&name, LONGEST_PORT_NAME)?;
    }
    choice(&port.get("protocol"), &["TCP", "UDP", "SCTP"])
}

fn check_probe(probe: &Field<'_>) -> Result<()> {
    if probe.is_set() && HANDLERS.iter().filter(|key| probe.get(key).is_set()).count() != 1 {
        return Err(probe.invalid(format!("must have exactly one of {}", HANDLERS.join(", "))));
    }
    choice(&probe.get("httpGet.scheme"), &["HTTP", "HTTPS"])
}

fn check_resources(resources: &Field<'_>) -> Result<()> {
    let (requests, limits) = (resources.get("requests"), resources.get("limits"));
    let amount = |field: &Field<'_>| Quantity::from_json(field.value()?).ok().map(Quantity::nanos);
    for name in requests.keys()? {
        let request = requests.key(name);
        if amount(&request).zip(amount(&limits.key(name))).is_some_and(|(request, limit)| request > limit) {
            return Err(request.mistaken("must not be above its limit"));
        }
    }
    Ok(())
}
