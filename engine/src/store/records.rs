//! Keeps a record in a Secret, written by compare-and-swap.
//!
//! The Secret has a section for the record and one for each revision, each gzipped JSON. A large
//! section lives in further Secrets (see `parts`).

use std::collections::BTreeMap;
use std::io::Write;
use std::rc::Rc;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use http::StatusCode;
use k8s_openapi::ByteString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::{Failure, FailureKind, Interruption, Lenient, json};
use crate::cluster::{ApiError, Cluster, Item, Path};
use crate::model::{
    Index, MANIFEST_LABEL, Metadata, Owner, Record, RecordKey, ResourceName, Revision, SecretsOfRevision,
    Stacks,
};

const FORMAT: &str = "2";
/// Format 2 only adds fields. But a release that ignored them would delete adopted objects.
const READABLE_FORMATS: [&str; 2] = ["1", FORMAT];
const FORMAT_ANNOTATION: &str = "cfn-eks/format";
const NAME_ANNOTATION: &str = "cfn-eks/name";
const TYPE_LABEL: &str = "cfn-eks/record";

/// On the record of a rollback that has had to leave something.
const UNRESTORED_LABEL: &str = "cfn-eks/unrestored";
const INDEX: &str = "index";
const RECORD: &str = "record";
/// Larger sections are not worth sending again with every write of the record.
const LARGEST_INLINE: usize = 128 << 10;

#[derive(Clone)]
pub(crate) struct Store {
    pub cluster: Cluster,
    pub key: RecordKey,
    pub stacks: Rc<dyn Stacks>,
}

/// A record and the version of the Secret that it came from.
#[derive(Clone)]
pub(crate) struct Stored {
    pub record: Record,
    pub(super) head: Head,
}

#[derive(Clone, Default)]
pub(super) struct Head {
    pub metadata: Metadata,
    pub index: Index,
    inline: BTreeMap<String, ByteString>,
}

#[derive(Deserialize)]
pub(crate) struct Secret {
    pub metadata: Metadata,
    #[serde(default)]
    pub data: BTreeMap<String, ByteString>,
}

impl Store {
    /// A store that refuses every write but a dry run.
    pub fn read_only(&self) -> Self {
        Self { cluster: self.cluster.read_only(), ..self.clone() }
    }

    pub async fn load(&self) -> Result<Option<Stored>, Interruption> {
        let secret: Option<Secret> =
            self.cluster.get(&self.path()).await.map_err(|error| self.about(error))?;
        let Some(Secret { metadata, data: mut inline }) = secret else { return Ok(None) };
        if let Some(format) =
            metadata.annotation(FORMAT_ANNOTATION).filter(|format| !READABLE_FORMATS.contains(format))
        {
            let cause = format!("{} has format {format}, which a later release wrote", self.key);
            return Err(Failure::new(FailureKind::Corrupt, cause)
                .advise("Make that release the type's default version again.")
                .into());
        }
        let index = inline.remove(INDEX).and_then(|index| serde_json::from_slice(&index.0).ok());
        let head = Head { metadata, index: index.ok_or_else(|| self.damaged())?, inline };
        Ok(Some(Stored { record: self.section(&head, RECORD).await?, head }))
    }

    /// The other resources of the state namespace whose rollback has had to leave something.
    pub async fn with_unrestored(&self) -> Result<Vec<Self>, Interruption> {
        let labelled = self.secrets().with("labelSelector", UNRESTORED_LABEL);
        let records = self.cluster.select(&labelled, |_| true).await.map_err(|error| self.about(error))?;
        let names =
            records.iter().filter_map(|record| record.annotation(NAME_ANNOTATION)).map(ResourceName::parse);
        let store = |name| Self { key: RecordKey { name, ..self.key.clone() }, ..self.clone() };
        Ok(names.filter(|name| *name != self.key.name).map(store).collect())
    }

    /// Whether nobody has written the record since `stored` was read.
    pub async fn is_current(&self, stored: &Stored) -> Result<bool, Interruption> {
        self.is_unchanged(&stored.head).await
    }

    /// The same as a step's precondition.
    pub async fn confirm(&self, stored: &Stored) -> Result<(), Interruption> {
        if self.is_current(stored).await? { Ok(()) } else { Err(Interruption::RecordChanged) }
    }

    /// `T` is a [`Revision`] or some of its fields.
    pub async fn revision<T: DeserializeOwned>(
        &self,
        stored: &Stored,
        number: u32,
    ) -> Result<T, Interruption> {
        self.section(&stored.head, &revision_section(number)).await
    }

    /// A revision's properties and secrets, without its other objects.
    pub async fn secrets_of(&self, stored: &Stored, number: u32) -> Result<Revision, Interruption> {
        self.revision::<SecretsOfRevision>(stored, number).await.map(Into::into)
    }

    /// Who has the resource now, or `None` if no stack has it. Stack refactoring moves a resource without calling us.
    pub async fn current_owner(
        &self,
        stored: &Stored,
    ) -> Result<Result<Option<Owner>, Failure>, Interruption> {
        #[derive(Deserialize)]
        struct Properties {
            properties: Value,
        }
        let cluster_name = match (&stored.record.current, &stored.record.reserved_for) {
            (Some(current), _) => {
                let Properties { properties } = self.revision(stored, current.number).await?;
                properties["ClusterName"].text().to_owned()
            }
            (None, Some(create)) => create.cluster_name.clone(),
            (None, None) => return Ok(Err(self.not_found())),
        };
        Ok(self.stacks.owner_of(&cluster_name, &self.key.name, &stored.record.owner).await)
    }

    /// Writes `record` in place of `base`, with `added` as its current revision. Returns `None` if
    /// someone else has written first.
    pub async fn save(
        &self,
        base: Option<&Stored>,
        record: Record,
        added: Option<&Revision>,
    ) -> Result<Option<Stored>, Interruption> {
        let mut head = base.map(|base| base.head.clone()).unwrap_or_default();
        let had_parts = !head.index.parts.is_empty();
        let kept: Vec<String> =
            record.revisions().map(|revision| revision_section(revision.number)).collect();
        head.index.generation += 1;
        head.index.parts.retain(|section, _| kept.contains(section));
        head.inline.retain(|section, _| kept.contains(section));

        let mut sections = vec![(RECORD.to_owned(), self.pack(&record)?)];
        if let (Some(revision), Some(section)) = (added, kept.into_iter().next()) {
            sections.push((section, self.pack(revision)?));
        }
        let mut new_parts = Vec::new();
        for (section, packed) in sections {
            if packed.len() <= LARGEST_INLINE {
                head.index.parts.remove(&section);
                head.inline.insert(section, ByteString(packed));
            } else {
                let parts = self.write_parts(&record.id, head.index.generation, &packed).await?;
                head.index.parts.insert(section, parts.iter().map(|part| part.name.clone()).collect());
                new_parts.extend(parts);
            }
        }

        match self.write_head(&head, &record, base.is_some()).await {
            Ok(written) => head.metadata = written.metadata,
            Err(error)
                if error.is(StatusCode::CONFLICT) || (base.is_some() && error.is(StatusCode::NOT_FOUND)) =>
            {
                self.delete_parts(&new_parts).await?;
                return Ok(None);
            }
            Err(error) => return Err(self.about(error)),
        }
        let stored = Stored { record, head };
        if had_parts || !new_parts.is_empty() {
            // The record is written, and that must be reported. The next write sweeps again.
            self.sweep_parts(&stored).await.ok();
        }
        Ok(Some(stored))
    }

    /// Deletes the record, last of all its Secrets. Returns false if someone else has written it.
    pub async fn erase(&self, stored: &Stored) -> Result<bool, Interruption> {
        self.leave_tombstone(&stored.record).await;
        self.erase_without_trace(stored).await
    }

    /// The same for a record whose tombstone is there already.
    pub async fn erase_without_trace(&self, stored: &Stored) -> Result<bool, Interruption> {
        let mut last = stored.clone();
        if !stored.head.index.parts.is_empty() {
            let mut emptied = Record { inventory: Vec::new(), current: None, previous: None, ..last.record };
            emptied.operation.plan.clear();
            let Some(saved) = self.save(Some(stored), emptied, None).await? else { return Ok(false) };
            last = saved;
        }
        if last.record.current.is_none() {
            self.sweep_parts(&last).await?;
        }
        match self.cluster.delete(&self.path(), &last.head.metadata).await {
            Err(error) if error.is(StatusCode::CONFLICT) => Ok(false),
            other => other.map(|_| true).map_err(|error| self.about(error)),
        }
    }

    async fn write_head(&self, head: &Head, record: &Record, exists: bool) -> Result<Item, ApiError> {
        let mut data = json!(head.inline);
        data[INDEX] = json!(ByteString(json!(head.index).to_string().into_bytes()));
        let mut labels = json!({TYPE_LABEL: self.key.type_label()});
        if record.held().any(|entry| entry.unrestored) {
            labels[UNRESTORED_LABEL] = "true".into();
        }
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "cfn-eks/record",
            "metadata": {
                "name": self.key.secret_name(),
                "uid": head.metadata.uid,
                "resourceVersion": head.metadata.resource_version,
                "labels": labels,
                "annotations": {FORMAT_ANNOTATION: FORMAT, NAME_ANNOTATION: self.key.name.to_string()},
            },
            "data": data,
        });
        if exists {
            self.cluster.replace(&self.path(), &secret).await
        } else {
            self.cluster.create(&self.secrets(), &secret).await
        }
    }

    async fn is_unchanged(&self, head: &Head) -> Result<bool, Interruption> {
        let now = self.cluster.metadata(&self.path()).await.map_err(|error| self.about(error))?;
        Ok(now.is_some_and(|now| now.resource_version == head.metadata.resource_version))
    }

    async fn section<T: DeserializeOwned>(&self, head: &Head, name: &str) -> Result<T, Interruption> {
        let packed = match head.index.parts.get(name) {
            Some(parts) => self.read_parts(parts).await?,
            None => head.inline.get(name).map(|packed| packed.0.clone()),
        };
        let Some(packed) = packed else {
            return Err(if self.is_unchanged(head).await? {
                self.damaged().into()
            } else {
                Interruption::RecordChanged
            });
        };
        Ok(json::read(GzDecoder::new(packed.as_slice())).map_err(|_| self.damaged())?)
    }

    fn pack(&self, section: &impl Serialize) -> Result<Vec<u8>, Failure> {
        let pack = || {
            let mut text = std::io::BufWriter::new(GzEncoder::new(Vec::new(), Compression::fast()));
            serde_json::to_writer(&mut text, section)?;
            text.flush()?;
            text.into_inner()?.finish()
        };
        pack().map_err(|_| Failure::new(FailureKind::Corrupt, format!("{} cannot be encoded", self.key)))
    }

    pub(super) fn secrets(&self) -> Path {
        Path::core(&self.key.state_namespace, "secrets")
    }

    fn path(&self) -> Path {
        self.secrets().join(&self.key.secret_name())
    }

    pub(super) fn about(&self, error: ApiError) -> Interruption {
        match error {
            // These are about the cluster, and naming the record would only distract.
            ApiError::Transport(_) => error.about("the cluster"),
            _ if error.is(StatusCode::UNAUTHORIZED) => error.about("the cluster"),
            _ => error.about(&self.key),
        }
    }

    pub fn not_found(&self) -> Failure {
        Failure::new(FailureKind::NotFound, format!("the cluster has no resource named {}", self.key.name))
    }

    fn damaged(&self) -> Failure {
        Failure::new(FailureKind::Corrupt, format!("{} is damaged", self.key))
            .advise("Restore it from a backup, or delete that Secret. The objects stay, and the stack's next update of the resource takes them up again.")
    }
}

fn revision_section(number: u32) -> String {
    format!("revision-{number}")
}

/// One part of a list.
pub struct Page<T> {
    /// May be empty although there is more.
    pub items: Vec<T>,
    /// What to pass for the next part. `None` after the last.
    pub next: Option<String>,
}

/// The names of the manifests.
pub async fn list_manifests(
    cluster: &Cluster,
    state_namespace: &str,
    size: usize,
    from: Option<&str>,
) -> Result<Page<String>, Failure> {
    let records = Path::core(state_namespace, "secrets")
        .with("labelSelector", &format!("{TYPE_LABEL}={MANIFEST_LABEL}"));
    let page = cluster
        .metadata_page(&records, size, from)
        .await
        .map_err(|error| error.about("listing the records"))?;
    let items =
        page.items.iter().filter_map(|record| record.annotation(NAME_ANNOTATION)).map(Into::into).collect();
    Ok(Page { items, next: page.next })
}

/// The names of all that have a record, of both types.
pub async fn list_records(cluster: &Cluster, state_namespace: &str) -> Result<Vec<ResourceName>, Failure> {
    let records = Path::core(state_namespace, "secrets").with("labelSelector", TYPE_LABEL);
    let records =
        cluster.select(&records, |_| true).await.map_err(|error| error.about("listing the records"))?;
    Ok(records
        .iter()
        .filter_map(|record| record.annotation(NAME_ANNOTATION))
        .map(ResourceName::parse)
        .collect())
}
