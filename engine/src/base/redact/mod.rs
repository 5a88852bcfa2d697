//! Keeps Secret values out of text that others wrote: server errors, events and pod logs.
//!
//! A secret is held once, as it is. The text is decoded in each way that it may have been spelt, so memory grows with
//! the secrets' size alone, and the time for a text hardly grows with them.

mod needles;
mod readings;

use std::collections::HashSet;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use bytes::Bytes;
use serde_json::Value;

use self::needles::{Needles, SHORTEST_PART};
use super::failure::{Failure, FailureKind};
use super::json::Lenient;
use super::object::{Object, ObjectId, SECRET};

pub(crate) const MASK: &str = "***";

const MOST_MEMORY: usize = 24 << 20;
const SHORTEST_WORD: usize = 6;
/// The limit of Secrets Manager.
const LARGEST_JSON: usize = 64 << 10;
/// In the name of a member of a JSON secret, these show that it is no mere host or user name.
const SECRET_WORDS: [&str; 6] = ["auth", "key", "pass", "pwd", "secret", "token"];

/// Knows secrets, and masks them in text in their usual spellings.
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    needles: Arc<Needles>,
    /// Those that no exception applies to.
    certain: Arc<Needles>,
    /// Those of `needles` that are in plain sight, and are hidden only in base64.
    public: HashSet<Bytes>,
    leaves_members: bool,
}

/// The values of the Secrets among `objects`, one Secret at a time.
pub(crate) fn secret_values<'a>(
    objects: impl IntoIterator<Item = &'a Object>,
) -> impl Iterator<Item = Vec<u8>> {
    let secrets = objects.into_iter().filter(|object| object.id.group_kind() == SECRET);
    let decode = |value: &Value| BASE64_STANDARD_NO_PAD.decode(value.text().trim_end_matches('=')).ok();
    secrets.flat_map(move |secret| {
        let forms = [secret.body(), secret.restore().unwrap_or_default()];
        forms
            .iter()
            .filter_map(|form| form["data"].as_object())
            .flat_map(|data| data.values())
            .filter_map(decode)
            .collect::<Vec<_>>()
    })
}

/// The variables that went into a Secret, such as the password in a connection string.
pub(crate) fn secret_parts(objects: &[Object], variables: &[String]) -> Vec<String> {
    let mut needles = Needles::default();
    let candidates = variables.iter().filter(|variable| variable.len() >= SHORTEST_PART);
    candidates.clone().for_each(|variable| needles.insert(Bytes::copy_from_slice(variable.as_bytes())));
    let mut found = HashSet::new();
    for value in secret_values(objects.iter().filter(|_| !needles.is_empty())) {
        found.extend(needles.all_in(&value).map(|(_, needle)| needle.clone()));
    }
    candidates.filter(|variable| found.contains(variable.as_bytes())).cloned().collect()
}

/// Refuses Secrets whose masking would take too much memory. Those of two revisions are masked at once.
pub(crate) fn check_size(objects: &[Object]) -> Result<(), Failure> {
    let secrets = objects.iter().filter(|object| object.id.group_kind() == SECRET);
    // Nothing takes sixteen times its size.
    if secrets.map(Object::size).sum::<usize>() < MOST_MEMORY / 16 {
        return Ok(());
    }
    let mut redactor = Redactor::default();
    for value in secret_values(objects) {
        redactor.add(&value);
        if redactor.needles.memory > MOST_MEMORY {
            let cause = "the Secrets exceed the limit of 24 MiB, in which each line counts 64 bytes more";
            return Err(
                Failure::new(FailureKind::Invalid, cause).advise("Split them over several resources.")
            );
        }
    }
    Ok(())
}

/// Hides the values of the Secrets among `objects`.
pub fn redact_secrets<'a>(failure: Failure, objects: impl IntoIterator<Item = &'a Object>) -> Failure {
    let mut redactor = Redactor::default();
    secret_values(objects).for_each(|value| redactor.add(&value));
    redactor.redact_failure(failure)
}

impl Redactor {
    /// One that does not look into JSON, whose host and user names are often meant to be seen.
    pub(crate) fn of_whole_values() -> Self {
        Self { leaves_members: true, ..Self::default() }
    }

    /// Hides it even where it looks public.
    pub(crate) fn add_certain(&mut self, secret: &str) {
        Arc::make_mut(&mut self.certain).add(secret.as_bytes());
        self.add_members(secret.as_bytes(), true);
    }

    /// Learns a secret, unless it is too short to be told from ordinary text. If it is JSON, its values are secrets too.
    pub fn add(&mut self, secret: &[u8]) {
        Arc::make_mut(&mut self.needles).add(secret);
        self.add_members(secret, false);
    }

    fn add_members(&mut self, secret: &[u8], is_certain: bool) {
        let may_be_json = !self.leaves_members && secret.len() <= LARGEST_JSON;
        let Some(Ok(json)) = may_be_json.then(|| serde_json::from_slice::<Value>(secret)) else { return };
        let mut open = vec![(false, &json)];
        while let Some((is_named_secret, value)) = open.pop() {
            let text = match value {
                Value::Array(items) => {
                    open.extend(items.iter().map(|item| (is_named_secret, item)));
                    continue;
                }
                Value::Object(members) => {
                    let is_secret =
                        |name: &str| SECRET_WORDS.iter().any(|word| name.to_lowercase().contains(word));
                    open.extend(members.iter().map(|(name, member)| (is_secret(name), member)));
                    continue;
                }
                Value::String(text) => text.clone(),
                Value::Number(number) => number.to_string(),
                Value::Bool(_) | Value::Null => continue,
            };
            if is_named_secret && is_certain {
                Arc::make_mut(&mut self.certain).add(text.as_bytes());
            } else if is_named_secret || text.len() >= SHORTEST_PART {
                Arc::make_mut(&mut self.needles).add(text.as_bytes());
            }
        }
    }

    /// Also learns each word of the secret, because a parser may quote just one.
    pub fn add_with_words(&mut self, secret: &str) {
        let words = secret.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() >= SHORTEST_WORD);
        words.chain([secret]).for_each(|part| self.add(part.as_bytes()));
    }

    /// A value that is also part of an object's name, such as `postgres`, is in plain sight, and
    /// masking it would hide which object a message is about.
    pub fn except(&mut self, public: &str) {
        self.public.extend(self.needles.all_in(public.as_bytes()).map(|(_, needle)| needle.clone()));
    }

    /// The text with `***` in place of each secret.
    pub fn redact(&self, text: &str) -> String {
        self.redact_from(0, text)
    }

    /// Masks the cause. The advice is our own text.
    pub fn redact_failure(&self, failure: Failure) -> Failure {
        Failure { cause: self.redact(&failure.cause), ..failure }
    }

    pub(crate) fn redact_looked_up(&self, text: &str) -> String {
        self.redact_from(usize::MAX, text)
    }

    /// Masks only long secrets. It is for names of fields and other values, where a short secret such as `data` is mere chance.
    pub(crate) fn redact_long(&self, text: &str) -> String {
        self.redact_from(SHORTEST_PART, text)
    }

    pub(crate) fn redact_id(&self, id: &mut ObjectId) {
        id.namespace.iter_mut().chain([&mut id.name]).for_each(|part| *part = self.redact_looked_up(part));
    }

    fn redact_from(&self, shortest: usize, text: &str) -> String {
        let has_ordinary = shortest <= text.len() && !self.needles.is_empty();
        if !has_ordinary && self.certain.is_empty() {
            return text.to_owned();
        }
        let mut hidden = vec![false; text.len()];
        readings::each(text, |reading| {
            let ordinary = self.needles.all_in(if has_ordinary { &reading.bytes } else { &[] });
            let ordinary = ordinary.filter(|(_, needle)| reading.is_base64 || !self.public.contains(*needle));
            let span = |(at, needle): (usize, &Bytes)| reading.origin(at..at + needle.len());
            let long = ordinary.map(span).filter(|span| span.len() >= shortest);
            long.chain(self.certain.all_in(&reading.bytes).map(span))
                .for_each(|span| hidden[span].fill(true));
        });
        let mut redacted = String::with_capacity(text.len());
        for (at, character) in text.char_indices() {
            if !hidden[at] {
                redacted.push(character);
            } else if at == 0 || !hidden[at - 1] {
                redacted.push_str(MASK);
            }
        }
        redacted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redactor(secrets: &[&str]) -> Redactor {
        let mut redactor = Redactor::default();
        secrets.iter().for_each(|secret| redactor.add(secret.as_bytes()));
        redactor
    }

    #[test]
    fn a_value_is_hidden_plain_escaped_and_encoded() {
        let redactor = redactor(&["p\"a&s s\nwörd"]);
        for spelling in [
            "p\"a&s s\nwörd",
            r#"p\"a&s s\nwörd"#,
            r#"p\"a\u0026s s\nwörd"#,
            "p%22a%26s+s%0Aw%C3%B6rd",
            "cCJhJnMgcwp3w7ZyZA",
        ] {
            assert_eq!(redactor.redact(&format!("got <{spelling}>")), "got <***>");
        }
    }

    #[test]
    fn a_value_is_hidden_inside_longer_base64() {
        let redactor = redactor(&["correct-horse-battery"]);
        for user in ["a:", "ab:", "abc:"] {
            let redacted =
                redactor.redact(&BASE64_STANDARD_NO_PAD.encode(format!("{user}correct-horse-battery")));
            assert!(redacted.contains("***") && redacted.len() <= 14, "{redacted}");
        }
    }

    #[test]
    fn overlapping_values_and_single_lines_leave_nothing_and_short_values_hide_nothing() {
        let redactor = redactor(&["abcdef", "defghi", "first line\nsecond line\n", "1"]);
        assert_eq!(redactor.redact("1 abcdefghi, second line."), "1 ***, ***.");
    }

    #[test]
    fn every_escape_of_go_and_json_is_seen_through_also_when_quoted_twice() {
        let redactor = redactor(&["Pass\u{a0}Wo\u{7}rd\u{1f511}/+"]);
        for spelling in [
            r"Pass\u00a0Wo\ard\U0001f511/+",
            r"Pass\xc2\xa0Wo\x07rd\xf0\x9f\x94\x91/+",
            r"Pass\u00A0Wo\u0007rd\ud83d\udd11\/+",
            r"Pass\\u00a0Wo\\ard\\U0001f511/+",
            "Pass%c2%a0Wo%07rd%f0%9f%94%91/+",
        ] {
            assert_eq!(redactor.redact(&format!("é \\ <{spelling}> %")), "é \\ <***> %");
        }
    }

    #[test]
    fn a_value_is_hidden_without_the_spaces_around_it_and_where_it_is_no_text() {
        let mut redactor = redactor(&["pasted-word\u{a0}"]);
        redactor.add(b"Latin\xe4one");
        assert_eq!(redactor.redact("pasted-word Latin\u{fffd}one TGF0aW7kb25l"), "*** *** ***");
    }

    #[test]
    fn the_values_in_json_are_hidden_and_only_a_password_also_in_names() {
        let mut redactor = Redactor::default();
        redactor.add_certain(
            r#"{"engine": "postgres", "port": 5432, "db": {"Password": "a\"b-c", "host": "db.internal"}}"#,
        );
        redactor.except("StatefulSet shop/postgres");
        assert_eq!(
            redactor.redact("postgres at db.internal:5432 refuses a\"b-c"),
            "postgres at ***:5432 refuses ***"
        );
        assert_eq!(redactor.redact_looked_up("db.internal a\"b-c"), "db.internal ***");
    }

    #[test]
    fn a_value_in_plain_sight_hides_no_shorter_one_and_stays_hidden_in_base64() {
        let mut redactor = redactor(&["postgres", "post", "postgres-password"]);
        redactor.except("shop/xpostgres");
        assert_eq!(redactor.redact("postgres postgres-password cG9zdGdyZXM="), "postgres *** ***=");
    }

    #[test]
    fn any_text_is_masked_where_a_plain_search_finds_a_secret() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut text = |length| -> String {
            (0..rng.usize(4..length)).map(|_| ["a", "b", "é", "\\", "%", "u"][rng.usize(..6)]).collect()
        };
        for _ in 0..300 {
            let secrets = [(); 20].map(|()| text(7));
            let redacted = redactor(&secrets.each_ref().map(String::as_str)).redact(&text(200));
            assert!(secrets.iter().all(|secret| !redacted.contains(secret)), "{redacted}");
        }
    }
}
