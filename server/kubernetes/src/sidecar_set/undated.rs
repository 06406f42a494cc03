//! Reading an annotation once for all the pods in which it differs only by its dates.

use crate::input::{
    Annotations, Pod, Spelling,
    stencil::{Stencil, Stencils, starts_with_date},
};

const ALIKE_KEPT: usize = 24;

/// What was made of the last few spellings of one annotation. It must not depend on a timestamp or a container's id.
#[derive(Debug)]
pub struct Undated<'p, T> {
    key: &'static str,
    /// By all of a pod's annotations, where the reader has found them alike. That needs no look at the text.
    alike: Vec<(&'p Annotations<'p>, T)>,
    known: Stencils<Known<T>>,
}

#[derive(Debug)]
struct Known<T> {
    has_escaped_quotes: bool,
    meaning: T,
}

fn stencil_of(Spelling { text, has_escaped_quotes }: Spelling<'_>) -> Stencil {
    let opening = if has_escaped_quotes { r#"\"updateTimestamp\":\""# } else { r#""updateTimestamp":""# };
    let places = text.match_indices(opening).map(|(at, _)| at + opening.len());
    Stencil::new(text.as_bytes(), places.filter(|&at| starts_with_date(&text.as_bytes()[at..])).collect())
}

impl<'p, T: Clone> Undated<'p, T> {
    pub fn new(key: &'static str) -> Self {
        Self { key, alike: Vec::new(), known: Stencils::default() }
    }

    /// What `read` makes of this pod, or has made of one with the same annotation.
    pub fn get(&mut self, pod: &'p Pod<'p>, read: impl FnOnce() -> T) -> T {
        let among = &pod.meta.annotations;
        if let Some((_, meaning)) = self.alike.iter().find(|(known, _)| known.is_known_alike(among)) {
            return meaning.clone();
        }
        let meaning = self.by_spelling(among, read);
        if self.alike.len() < ALIKE_KEPT {
            self.alike.push((among, meaning.clone()));
        }
        meaning
    }

    fn by_spelling(&mut self, among: &'p Annotations<'p>, read: impl FnOnce() -> T) -> T {
        let spelling = among.spelling(self.key).unwrap_or(Spelling { text: "", has_escaped_quotes: false });
        let Spelling { text, has_escaped_quotes } = spelling;
        let fits = |stencil: &Stencil, known: &Known<T>| {
            (stencil.len(), known.has_escaped_quotes) == (text.len(), has_escaped_quotes)
                && stencil.fits_start_of(text.as_bytes())
        };
        if let Some((_, known)) = self.known.find(fits) {
            return known.meaning.clone();
        }
        let meaning = read();
        self.known.add(|| (stencil_of(spelling), Known { has_escaped_quotes, meaning: meaning.clone() }));
        meaning
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_dates_of_updates_are_overlooked() {
        let note = |date: &str, hash: &str| {
            let text = format!(r#"{{"log":{{"updateTimestamp":"{date}","hash":"{hash}"}}}}"#);
            json!({"metadata": {"annotations": {"note": text}}}).to_string()
        };
        let (early, late) = ("2026-01-02T03:04:05Z", "2027-11-12T13:14:15Z");
        let texts = [note(early, early), note(late, early), note(early, late), note("2026-01-02T03:04:0xZ", early)];
        let pods = texts.each_ref().map(|json| Pod::parse(json).unwrap());
        let mut undated = Undated::new("note");
        let first_alike: Vec<usize> = pods.iter().enumerate().map(|(index, pod)| undated.get(pod, || index)).collect();
        assert_eq!(first_alike, [0, 0, 2, 3]);
    }
}
