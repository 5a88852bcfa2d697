//! What the planner answers.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::base::{Failure, Interruption, Object, ObjectId};
use crate::decide::revision::RevisionSource;
use crate::decide::standing;
use crate::model::{Call, Hook, Metadata, Record, Revision};
use crate::store::Stored;

pub(crate) enum Planned {
    /// An earlier call has put the operation in the record.
    Resume(Box<Stored>),
    /// This very operation has deleted the resource.
    AlreadyDeleted,
    /// A create finds its name in use.
    NameTaken(Failure),
    /// There is no such resource, or a `helm` command is at work on it.
    Blocked(Interruption),
    First(Prerequisite),
    Ready(Box<Draft>),
}

/// A write that must come before the plan. A run performs it and plans again, and a preview assumes it.
pub(crate) enum Prerequisite {
    /// Leaves a trace of an adoption. If the create fails before it has a record, a delete would
    /// otherwise take the release for an imported one.
    NoteAdoption,
    /// Gives a release that Helm has installed its first record.
    RecordImport(Box<Record>, Box<Revision>),
    /// Helm installs a chart's CRDs before it renders, because charts ask which kinds are served.
    CreateCrds(Vec<Object>),
    /// The first resource with `RestartOnChange` makes the key of its digests.
    CreateRestartKey,
}

/// What has been read of objects that are yet to be written, by position. `None` is an absent one.
pub(crate) type Observed = HashMap<usize, Option<Metadata>>;

/// The same for objects that have no positions yet.
pub(super) type Foreseen = HashMap<ObjectId, Option<Metadata>>;

/// A planned operation that is not in the record yet.
pub(crate) struct Draft {
    /// The record so far.
    pub base: Option<Stored>,
    /// A reservation, or the record of a retained resource that a create adopts. It goes just before the new one is written.
    pub retained: Option<Stored>,
    /// The record that puts the operation in charge, with its steps.
    pub record: Record,
    /// The content of the wanted revision, whose objects have the positions of their entries. A delete has none.
    pub revision: Option<Revision>,
    pub source: RevisionSource,
    pub observed: Observed,
    pub(super) foreseen: Foreseen,
    /// The positions of the objects that are taken from someone else.
    pub adopted: HashSet<usize>,
    /// The operation's hooks, at the positions that the plan's hook steps name.
    pub hooks: Vec<Hook>,
    pub objections: Objections,
}

/// Why an operation must not begin. A run stops at the first, and a preview shows them all.
#[derive(Default)]
pub(crate) struct Objections {
    /// An object is of a kind that is not served. Another resource may be about to define it.
    pub unserved_kind: Option<Failure>,
    /// Why objects cannot be had, by position.
    pub objects: BTreeMap<usize, Failure>,
    /// A hook has the name of someone else's object.
    pub hook: Option<Failure>,
}

impl Draft {
    /// An operation with nothing to do yet. `earlier` are the operations that the name has had.
    pub fn new(call: &Call, base: Option<Stored>, earlier: Vec<String>) -> Self {
        Self {
            record: standing::successor(call, base.as_ref().map(|base| &base.record), earlier),
            base,
            retained: None,
            revision: None,
            source: RevisionSource::Render,
            observed: Observed::new(),
            foreseen: Foreseen::new(),
            adopted: HashSet::new(),
            hooks: Vec::new(),
            objections: Objections::default(),
        }
    }

    pub fn base_record(&self) -> Option<&Record> {
        self.base.as_ref().map(|base| &base.record)
    }

    pub fn objects(&self) -> &[Object] {
        self.revision.as_ref().map_or(&[], |revision| &revision.objects)
    }
}

impl Objections {
    pub fn first(&self) -> Option<&Failure> {
        self.unserved_kind.as_ref().or(self.objects.values().next()).or(self.hook.as_ref())
    }
}
