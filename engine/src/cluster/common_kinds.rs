//! The kinds that every supported server has, so that most operations need no discovery. A test compares them with
//! what the server says.

use std::collections::HashMap;
use std::rc::Rc;

use crate::base::split_api_version;
use crate::model::{ApiKind, KindKey};

pub(super) fn all() -> HashMap<KindKey, Rc<ApiKind>> {
    include_str!("common_kinds.txt").lines().filter_map(parse).map(|kind| (kind.key(), kind.into())).collect()
}

fn parse(line: &str) -> Option<ApiKind> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let (&[api_version, kind, plural], traits) = words.split_first_chunk()?;
    let (group, version) = split_api_version(api_version);
    Some(ApiKind {
        group: group.into(),
        version: version.into(),
        kind: kind.into(),
        plural: plural.into(),
        namespaced: traits.contains(&"namespaced"),
        has_status: traits.contains(&"status"),
        has_scale: traits.contains(&"scale"),
    })
}
