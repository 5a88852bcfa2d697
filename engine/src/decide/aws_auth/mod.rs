//! Merges into the ConfigMap `aws-auth`, which EKS and others write too, entry by entry.
//!
//! Who wants which entry, and what it was before, is in an annotation of the ConfigMap. So one write
//! changes both. If the annotation is lost, every entry counts as someone else's and stays.

mod list;
#[cfg(test)]
mod tests;

use serde_json::Value;

use self::list::List;
use crate::base::{Failure, FailureKind, Lenient, annotations};
use crate::model::{AuthClaim, AuthEntry, Holder};

/// Each list, and the field that identifies an entry. An account's entry is its ID.
const LISTS: [(&str, &str); 3] = [("mapRoles", "rolearn"), ("mapUsers", "userarn"), ("mapAccounts", "")];

/// Refuses a definition that cannot be merged.
pub(crate) fn check(wanted: &Value) -> Result<(), Failure> {
    let mut keys = wanted["data"].as_object().into_iter().flatten();
    if let Some((key, _)) =
        keys.find(|(key, value)| !value.is_string() || LISTS.iter().all(|(list, _)| list != key))
    {
        return Err(invalid(format!(
            "data.{key} cannot be merged; give mapRoles, mapUsers and mapAccounts, each as text after `|`"
        )));
    }
    merge(&mut Value::Null, "", Some(wanted)).map(drop)
}

/// Makes `live` have the entries of `wanted`, and takes back the others that `me` has set. Returns
/// what it has kept instead.
pub(crate) fn merge(live: &mut Value, me: &str, wanted: Option<&Value>) -> Result<Vec<String>, Failure> {
    let mut tracked = tracked_entries(live);
    let mut kept = Vec::new();
    let on_remove = wanted.map(|wanted| wanted["metadata"]["annotations"][annotations::ON_REMOVE].text());
    for (name, field) in LISTS {
        let given = keyed(name, field, wanted.unwrap_or(&Value::Null))?;
        let is_mine = |claimed: &AuthEntry| {
            claimed.list == name && claimed.claims.iter().any(|claim| claim.holder == me)
        };
        let dropped: Vec<String> =
            tracked.iter().filter(|claimed| is_mine(claimed)).map(|claimed| claimed.key.clone()).collect();
        let dropped = dropped.into_iter().filter(|key| given.iter().all(|(given, _)| given != key));
        let changes: Vec<_> = dropped
            .map(|key| (key, None))
            .chain(given.iter().map(|(key, entry)| (key.clone(), Some(entry))))
            .collect();
        if changes.is_empty() {
            continue;
        }
        let mut list = List::read(name, live["data"][name].text())
            .map_err(|failure| failure.within("in the cluster").advise("Mend it with `kubectl edit`."))?;
        let before: Vec<Value> = list.entries().cloned().collect();
        for (key, entry) in changes {
            let is_it = |entry: &Value| key_of(field, entry).as_ref() == Some(&key);
            let now = list.entries().rfind(|entry| is_it(entry)).cloned();
            let position = tracked
                .iter()
                .position(|claimed| claimed.list == name && claimed.key == key)
                .unwrap_or_else(|| {
                    tracked.push(AuthEntry {
                        list: name.into(),
                        key: key.clone(),
                        earlier: None,
                        forgotten_by: None,
                        claims: Vec::new(),
                    });
                    tracked.len() - 1
                });
            let next = match entry {
                Some(entry) => {
                    let claim = AuthClaim {
                        holder: me.into(),
                        entry: entry.clone(),
                        on_remove: on_remove.unwrap_or_default().into(),
                        overwritten: wanted.is_some_and(overwrites),
                    };
                    Some(tracked[position].join(claim, now)?)
                }
                None => tracked[position].leave(me, now, on_remove, &mut kept),
            };
            list.set(is_it, next.as_ref());
        }
        if !list.entries().eq(&before) {
            live["data"][name] = list.text().into();
        }
    }
    tracked.retain(|claimed| !claimed.claims.is_empty());
    set_metadata(live, wanted.unwrap_or(&Value::Null), &tracked);
    Ok(kept)
}

/// Makes `me` the holder of what a lost record of its name has claimed.
pub(crate) fn take_up(live: &mut Value, me: &Holder) {
    let mut tracked = tracked_entries(live);
    let claims = tracked.iter_mut().flat_map(|claimed| &mut claimed.claims);
    claims.filter(|claim| me.is_namesake(&claim.holder)).for_each(|claim| claim.holder = me.to_string());
    set_metadata(live, &Value::Null, &tracked);
}

/// A rollback to a definition without `overwrite` brings back what `me` has forgotten under it.
pub(crate) fn remember(live: &mut Value, me: &str, wanted: &Value) {
    let mut tracked = tracked_entries(live);
    let forgotten =
        tracked.iter_mut().filter_map(|claimed| claimed.forgotten_by.take_if(|holder| holder == me));
    if forgotten.count() > 0 && !overwrites(wanted) {
        set_metadata(live, &Value::Null, &tracked);
    }
}

fn overwrites(wanted: &Value) -> bool {
    wanted["metadata"]["annotations"][annotations::ON_EXISTING] == annotations::OVERWRITE
}

/// The entries of `wanted` that are missing or changed, unless a later claim has changed them.
pub(crate) fn drift(live: &Value, wanted: &Value) -> Result<Vec<String>, Failure> {
    let tracked = tracked_entries(live);
    let mut drifted = Vec::new();
    for (name, field) in LISTS {
        for (key, entry) in keyed(name, field, wanted)? {
            let claimed = tracked.iter().find(|claimed| claimed.list == name && claimed.key == key);
            let list = List::read(name, live["data"][name].text()).ok();
            let now = list
                .iter()
                .flat_map(List::entries)
                .rfind(|entry| key_of(field, entry).as_ref() == Some(&key));
            if now != Some(&entry) && !claimed.is_some_and(|claimed| claimed.is_in_force(now)) {
                drifted.push(format!("data.{name}[{key}]"));
            }
        }
    }
    Ok(drifted)
}

impl AuthEntry {
    fn is_in_force(&self, now: Option<&Value>) -> bool {
        now.is_some() && self.claims.last().map(|claim| &claim.entry) == now
    }

    fn join(&mut self, mut claim: AuthClaim, now: Option<Value>) -> Result<Value, Failure> {
        let is_ours =
            self.is_in_force(now.as_ref()) && self.claims.iter().all(|other| other.holder == claim.holder);
        // What someone has made of an entry that we list is drift, and must not come back later.
        if !self.is_in_force(now.as_ref()) && (self.claims.is_empty() || is_node_role(now.as_ref())) {
            self.earlier.clone_from(&now);
        }
        let of_others = self.earlier.iter().chain(now.iter().filter(|_| !is_ours));
        let demotes_own =
            is_node_role(now.as_ref()) && !is_node_role(Some(&claim.entry)) && claim.on_remove != "delete";
        if demotes_own
            || of_others
                .filter(|entry| is_node_role(Some(entry)))
                .any(|entry| !grants_all_of(&claim.entry, entry))
        {
            let cause = format!(
                "nodes log in as {}, and its entry would change their username or take a group such as system:nodes away",
                self.key
            );
            return Err(invalid(cause).advise("Keep those as they are, or leave the entry out."));
        }
        if let Some(first) = self.claims.iter().find(|other| other.holder == claim.holder) {
            if claim.overwritten && !first.overwritten && self.earlier.is_some() {
                self.forgotten_by.get_or_insert_with(|| claim.holder.clone());
            }
            claim.overwritten = first.overwritten;
        }
        let entry = claim.entry.clone();
        self.claims.retain(|other| other.holder != claim.holder);
        self.claims.push(claim);
        Ok(entry)
    }

    /// `on_remove` is that of the definition, or `None` if the whole of it is going.
    fn leave(
        &mut self,
        me: &str,
        now: Option<Value>,
        on_remove: Option<&str>,
        kept: &mut Vec<String>,
    ) -> Option<Value> {
        let mine = self.claims.iter().position(|claim| claim.holder == me);
        let was_in_force = self.is_in_force(now.as_ref()) && mine == Some(self.claims.len() - 1);
        let recorded = mine.map(|mine| self.claims.remove(mine).on_remove).unwrap_or_default();
        let earlier =
            self.earlier.as_ref().filter(|entry| self.forgotten_by.is_none() || is_node_role(Some(entry)));
        let next = self.claims.last().map(|claim| &claim.entry).or(earlier);
        let reason = match on_remove.unwrap_or(&recorded) {
            _ if !was_in_force || (next == now.as_ref() && !self.claims.is_empty()) => return now,
            _ if next == now.as_ref() => "it was there before, so only `kubectl edit` removes it",
            "keep" if on_remove.is_none() && next.is_none() => "it is annotated keep",
            // EKS adds no entry for a node group whose role is there already.
            policy if policy != "delete" && is_node_role(now.as_ref()) && !is_node_role(next) => {
                "nodes may log in with it"
            }
            _ => return next.cloned(),
        };
        kept.push(format!("Kept {} in aws-auth: {reason}", self.key));
        now
    }
}

fn keyed(name: &str, field: &str, object: &Value) -> Result<Vec<(String, Value)>, Failure> {
    let mut keyed: Vec<(String, Value)> = Vec::new();
    for entry in List::read(name, object["data"][name].text())?.entries() {
        let lacking = || {
            invalid(format!(
                "an entry of {name} has no {}",
                if field.is_empty() { "account ID" } else { field }
            ))
        };
        let key = key_of(field, entry).ok_or_else(lacking)?;
        if keyed.iter().any(|(known, _)| *known == key) {
            return Err(invalid(format!("{name} has {key} twice")));
        }
        keyed.push((key, entry.clone()));
    }
    Ok(keyed)
}

/// The authenticator ignores the case of field names and of ARNs.
fn key_of(field: &str, entry: &Value) -> Option<String> {
    let key = if field.is_empty() { entry } else { member(entry, field)? };
    key.as_str().filter(|key| !key.is_empty()).map(str::to_lowercase)
}

fn member<'a>(entry: &'a Value, field: &str) -> Option<&'a Value> {
    entry.as_object()?.iter().find(|(name, _)| name.eq_ignore_ascii_case(field)).map(|(_, value)| value)
}

fn is_node_role(entry: Option<&Value>) -> bool {
    entry
        .and_then(|entry| member(entry, "groups"))
        .is_some_and(|groups| groups.items().contains(&"system:nodes".into()))
}

fn grants_all_of(entry: &Value, other: &Value) -> bool {
    let [groups, needed] =
        [entry, other].map(|entry| member(entry, "groups").map_or(&[][..], Lenient::items));
    member(entry, "username") == member(other, "username")
        && needed.iter().all(|group| groups.contains(group))
}

fn tracked_entries(live: &Value) -> Vec<AuthEntry> {
    serde_json::from_str(live["metadata"]["annotations"][annotations::ENTRIES].text()).unwrap_or_default()
}

fn set_metadata(live: &mut Value, wanted: &Value, tracked: &[AuthEntry]) {
    for map in ["labels", "annotations"] {
        let given = wanted["metadata"][map].as_object().into_iter().flatten();
        for (key, value) in given.filter(|(key, _)| !key.starts_with(annotations::PREFIX)) {
            live["metadata"][map][key] = value.clone();
        }
    }
    if !tracked.is_empty() {
        live["metadata"]["annotations"][annotations::ENTRIES] = serde_json::json!(tracked).to_string().into();
    } else if let Some(Value::Object(marks)) = live.pointer_mut("/metadata/annotations") {
        marks.remove(annotations::ENTRIES);
    }
}

fn invalid(cause: String) -> Failure {
    Failure::new(FailureKind::Invalid, cause)
}
