//! `$(NAME)` references between a container's variables. The kubelet expands only those to an earlier variable.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, BinaryHeap},
};

use serde_json::Value;

/// For each variable, the positions of some others.
type Edges = Vec<Vec<usize>>;

/// The names that a text refers to. `$$` is an escaped dollar sign, so `$$(NAME)` is no reference.
pub fn references(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        loop {
            let (_, rest) = text.split_once('$')?;
            if let Some(reference) = rest.strip_prefix('(') {
                let (name, rest) = reference.split_once(')')?;
                text = rest;
                return Some(name);
            }
            text = rest.strip_prefix('$').unwrap_or(rest);
        }
    })
}

/// How many references the values of a container's variables hold.
pub fn count_references(container: &Value) -> usize {
    container["env"].as_array().into_iter().flatten().map(|variable| references(value_of(variable)).count()).sum()
}

/// Moves each variable of the container behind those that it refers to, and otherwise keeps their order.
///
/// `written` is the container before admission added to it. A reference that already pointed forwards there is its
/// author's choice, since it may be meant for `envFrom`, and moves nothing. Nor do references that form a cycle.
pub fn order_variables(container: &mut Value, written: &Value) {
    let Some(env) = container.get_mut("env").and_then(Value::as_array_mut) else { return };
    if env.iter().all(|variable| references(value_of(variable)).next().is_none()) {
        return;
    }
    let needs = without_cycles(dependencies(env, written["env"].as_array().map_or(&[], Vec::as_slice)));
    *env = stable_order(&needs).into_iter().map(|position| env[position].take()).collect();
}

fn name_of(variable: &Value) -> &str {
    variable["name"].as_str().unwrap_or_default()
}

fn value_of(variable: &Value) -> &str {
    variable["value"].as_str().unwrap_or_default()
}

fn first_positions(env: &[Value]) -> BTreeMap<&str, usize> {
    let mut positions = BTreeMap::new();
    for (position, variable) in env.iter().enumerate() {
        positions.entry(name_of(variable)).or_insert(position);
    }
    positions
}

/// For each variable, by name and value, the later variables that it refers to.
fn forward_references(env: &[Value]) -> BTreeMap<(&str, &str), BTreeSet<&str>> {
    let first = first_positions(env);
    let of_variable = |(position, variable)| {
        let later = references(value_of(variable)).filter(|name| first.get(name).is_some_and(|&at| at > position));
        ((name_of(variable), value_of(variable)), later.collect())
    };
    env.iter().enumerate().map(of_variable).collect()
}

/// For each variable, those that must come before it.
fn dependencies(env: &[Value], written: &[Value]) -> Edges {
    let (first, intended) = (first_positions(env), forward_references(written));
    let mut latest = BTreeMap::new();
    let of_variable = |(position, variable)| {
        let intended = intended.get(&(name_of(variable), value_of(variable)));
        let mut needs: Vec<usize> = references(value_of(variable))
            .filter(|name| intended.is_none_or(|names| !names.contains(name)))
            .filter_map(|name| latest.get(name).or(first.get(name)).copied())
            .collect();
        // Of several entries with one name the last counts, so it must stay the last.
        needs.extend(latest.insert(name_of(variable), position));
        needs
    };
    env.iter().enumerate().map(of_variable).collect()
}

/// Within a cycle, keeps only the references that point backwards: those work as they are.
fn without_cycles(mut needs: Edges) -> Edges {
    let component = components(&needs);
    for (position, needed) in needs.iter_mut().enumerate() {
        needed.retain(|&other| other < position || component[other] != component[position]);
    }
    needs
}

/// Kosaraju's algorithm: variables get the same number if each depends on the other, directly or not.
fn components(needs: &Edges) -> Vec<usize> {
    let mut seen = vec![false; needs.len()];
    let finished: Vec<usize> = (0..needs.len()).flat_map(|root| post_order(needs, root, &mut seen)).collect();
    let (dependants, mut component) = (reversed(needs), vec![0; needs.len()]);
    seen.fill(false);
    for root in finished.into_iter().rev() {
        for member in post_order(&dependants, root, &mut seen) {
            component[member] = root;
        }
    }
    component
}

/// Depth first, without recursion: a chain of references can be as long as the list.
fn post_order(edges: &Edges, root: usize, seen: &mut [bool]) -> Vec<usize> {
    let (mut path, mut finished) = (Vec::new(), Vec::new());
    if !std::mem::replace(&mut seen[root], true) {
        path.push((root, edges[root].iter()));
    }
    while let Some((position, rest)) = path.last_mut() {
        if let Some(&next) = rest.find(|&&next| !seen[next]) {
            seen[next] = true;
            path.push((next, edges[next].iter()));
        } else {
            finished.push(*position);
            path.pop();
        }
    }
    finished
}

fn reversed(edges: &Edges) -> Edges {
    let mut reversed = vec![Vec::new(); edges.len()];
    for (from, targets) in edges.iter().enumerate() {
        targets.iter().for_each(|&to| reversed[to].push(from));
    }
    reversed
}

/// Always takes the earliest variable whose dependencies are placed. `needs` must have no cycle.
fn stable_order(needs: &Edges) -> Vec<usize> {
    let (dependants, mut order) = (reversed(needs), Vec::with_capacity(needs.len()));
    let mut unplaced: Vec<usize> = needs.iter().map(Vec::len).collect();
    let mut ready: BinaryHeap<_> = (0..needs.len()).filter(|&position| unplaced[position] == 0).map(Reverse).collect();
    while let Some(Reverse(position)) = ready.pop() {
        order.push(position);
        for &dependant in &dependants[position] {
            unplaced[dependant] -= 1;
            if unplaced[dependant] == 0 {
                ready.push(Reverse(dependant));
            }
        }
    }
    order
}
