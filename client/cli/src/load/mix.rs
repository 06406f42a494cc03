//! The requests of a run, each encoded once, and whose turn it is.

use bytes::Bytes;
use http::uri::PathAndQuery;
use prost::Message;

use crate::{error::Error, request::Request};

/// Requests that are reported together. They take turns.
pub struct Group {
    pub name: String,
    pub weight: u32,
    pub requests: Vec<Request>,
}

/// A request as it goes on the wire. Clones share the bytes.
#[derive(Clone)]
pub struct Encoded {
    pub path: PathAndQuery,
    pub message: Bytes,
}

impl Encoded {
    fn of(request: Request) -> Result<Self, Error> {
        let path = format!("/podplan.v1.Planner/{}", request.rpc().method());
        let message = match request {
            Request::Update(message) => message.encode_to_vec(),
            Request::Injection(message) => message.encode_to_vec(),
            Request::Spread(message) => message.encode_to_vec(),
        };
        let path = path.parse().map_err(|error| Error::failed("cannot encode a request", error))?;
        Ok(Self { path, message: message.into() })
    }
}

pub struct Turn {
    pub kind: usize,
    /// How many calls of this kind came before. Replicas are chosen by it, so that each gets its share of every kind.
    pub number: usize,
    pub request: Encoded,
}

struct Entry {
    name: String,
    weight: i64,
    credit: i64,
    turns: usize,
    requests: Vec<Encoded>,
}

pub struct Mix(Vec<Entry>);

impl Mix {
    pub fn new(groups: Vec<Group>) -> Result<Self, Error> {
        let entry = |group: Group| {
            let requests = group.requests.into_iter().map(Encoded::of).collect::<Result<_, _>>()?;
            Ok(Entry { name: group.name, weight: group.weight.into(), credit: 0, turns: 0, requests })
        };
        groups.into_iter().map(entry).collect::<Result<_, _>>().map(Self)
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|entry| entry.name.clone()).collect()
    }

    /// Smooth weighted round-robin: exact shares, with each kind's calls spaced evenly.
    pub fn next(&mut self) -> Turn {
        let (mut kind, mut most, mut total) = (0, i64::MIN, 0);
        for (position, entry) in self.0.iter_mut().enumerate() {
            entry.credit += entry.weight;
            total += entry.weight;
            if entry.credit > most {
                (kind, most) = (position, entry.credit);
            }
        }
        let entry = &mut self.0[kind];
        let number = entry.turns;
        entry.credit -= total;
        entry.turns += 1;
        Turn { kind, number, request: entry.requests[number % entry.requests.len()].clone() }
    }
}
