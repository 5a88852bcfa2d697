//! Holds an operation still between its record and most of its objects.

use crate::World;
use crate::yaml::{NAMESPACE, with_metadata};

/// An object that is being deleted. A manifest that has [`Gate::OBJECT`] waits until it has gone.
pub struct Gate<'a>(&'a World);

impl<'a> Gate<'a> {
    pub const OBJECT: &'static str = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: gate}}";

    pub fn close(world: &'a World) -> Self {
        if !world.exists("namespace/@") {
            world.create_foreign(&[NAMESPACE]);
        }
        world.create_foreign(&[&with_metadata(Self::OBJECT, "finalizers: [example.com/gate]")]);
        world.kubectl("delete serviceaccount/gate --wait=false", "");
        Self(world)
    }

    pub fn open(self) {
        self.0.kubectl(
            r#"patch serviceaccount/gate --type=merge --patch={"metadata":{"finalizers":null}}"#,
            "",
        );
    }
}
