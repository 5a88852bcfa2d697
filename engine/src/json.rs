//! Reading Kubernetes objects as untyped JSON.

use serde::Deserialize;
use serde_json::Value;

/// serde_json stops at 128 levels, and manifests may nest deeper.
pub(crate) fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> serde_json::Result<T> {
    let mut deserializer = serde_json::Deserializer::from_slice(bytes);
    deserializer.disable_recursion_limit();
    T::deserialize(&mut deserializer)
}

/// Lenient views of a value, for fields that Kubernetes omits when they are empty.
pub(crate) trait Lenient {
    fn text(&self) -> &str;
    fn count(&self) -> i64;
    fn items(&self) -> &[Value];
    fn time(&self) -> Option<jiff::Timestamp>;
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn count(&self) -> i64 {
        self.as_i64().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map(Vec::as_slice).unwrap_or_default()
    }

    fn time(&self) -> Option<jiff::Timestamp> {
        self.text().parse().ok()
    }
}
