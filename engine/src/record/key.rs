//! Where a record lives.

use std::fmt;

use crate::digest::digest;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordKey {
    /// The namespace of the record, not of the objects.
    pub state_namespace: String,
    /// The resource's `Name`.
    pub name: String,
}

impl RecordKey {
    /// The start of the name is for people. The digest keeps `Web` and `web` apart.
    pub(crate) fn secret_name(&self) -> String {
        let readable: String = self.name.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
        format!("cfn-eks.manifest.{}-{}", readable.to_lowercase(), &digest(&self.name)[..12])
    }
}

impl fmt::Display for RecordKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the record in Secret {}/{}", self.state_namespace, self.secret_name())
    }
}
