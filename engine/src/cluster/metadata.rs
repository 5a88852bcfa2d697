//! Reading only the metadata of objects, which is all that ownership needs, and is small.

use std::collections::HashMap;
use std::rc::Rc;

use futures_util::TryStreamExt;
use futures_util::future::try_join;
use serde::Deserialize;

use super::client;
use super::client::{Cluster, Item, METADATA, METADATA_LIST, concurrently};
use super::error::ApiError;
use super::path::Path;
use crate::base::{Interruption, ObjectId};
use crate::model::{ApiKind, Kinds, Metadata};

const PAGE_SIZE: usize = 250;
/// A page of a list is worth its cost in place of about this many single reads.
const READS_PER_PAGE: usize = 16;

#[derive(Default, Deserialize)]
#[serde(default)]
struct List {
    metadata: ListMetadata,
    items: Option<Vec<Item>>,
}

#[derive(Default, Deserialize)]
struct ListMetadata {
    r#continue: Option<String>,
}

pub(crate) struct MetadataPage {
    pub items: Vec<Metadata>,
    pub next: Option<String>,
}

impl Cluster {
    pub(crate) async fn metadata(&self, path: &Path) -> Result<Option<Metadata>, ApiError> {
        Ok(client::found(self.fetch::<Item>(path, METADATA).await)?.map(|item| item.metadata))
    }

    pub(crate) async fn metadata_page(
        &self,
        collection: &Path,
        size: usize,
        from: Option<&str>,
    ) -> Result<MetadataPage, ApiError> {
        let path =
            collection.clone().with("limit", &size.to_string()).with("continue", from.unwrap_or_default());
        let list = client::found(self.fetch::<List>(&path, METADATA_LIST).await)?.unwrap_or_default();
        Ok(MetadataPage {
            items: list.items.into_iter().flatten().map(|item| item.metadata).collect(),
            next: list.metadata.r#continue.filter(|next| !next.is_empty()),
        })
    }

    /// The items of a collection that `wanted` picks, read a page at a time.
    pub(crate) async fn select(
        &self,
        collection: &Path,
        wanted: impl Fn(&Metadata) -> bool,
    ) -> Result<Vec<Metadata>, ApiError> {
        let mut selected = Vec::new();
        let mut from = None;
        loop {
            let page = self.metadata_page(collection, PAGE_SIZE, from.as_deref()).await?;
            selected.extend(page.items.into_iter().filter(&wanted));
            from = page.next;
            if from.is_none() {
                return Ok(selected);
            }
        }
    }

    /// The metadata of those of `objects` that exist, by their number. Many objects of one
    /// collection are listed; a few, or a few among very many, are read one by one.
    pub(crate) async fn observe<'a>(
        &self,
        kinds: &Kinds,
        objects: impl IntoIterator<Item = (usize, (&'a ObjectId, &'a str))>,
    ) -> Result<HashMap<usize, Metadata>, Interruption> {
        let mut collections = HashMap::new();
        for (number, (id, version)) in objects {
            // A kind that is not served has no objects.
            let Some(kind) = kinds.any_version(id, version) else { continue };
            let collection = collections.entry((id.group_kind(), id.namespace.as_deref()));
            collection.or_insert((kind, Names::new())).1.insert(&id.name, (number, id));
        }
        let (many, few): (Vec<_>, Vec<_>) =
            collections.into_iter().partition(|(_, (_, names))| names.len() >= READS_PER_PAGE);
        let lists = concurrently(many, async |((_, namespace), (kind, mut unseen))| {
            let seen = self.list_some(&kind.collection(namespace), &mut unseen).await;
            let seen = seen.map_err(|error| error.about(format_args!("listing {}", kind.plural)))?;
            Ok::<_, Interruption>((seen, (kind, unseen)))
        });
        let few = self.read_each(few.into_iter().map(|(_, unread)| unread).collect());
        let ((seen, unseen), mut observed): ((Vec<_>, _), _) = try_join(lists.try_collect(), few).await?;
        observed.extend(seen.into_iter().flatten());
        observed.extend(self.read_each(unseen).await?);
        Ok(observed)
    }

    async fn read_each(
        &self,
        collections: Vec<(Rc<ApiKind>, Names<'_>)>,
    ) -> Result<HashMap<usize, Metadata>, Interruption> {
        let objects =
            collections.iter().flat_map(|(kind, names)| names.values().map(move |named| (kind, named)));
        let reads = concurrently(objects, async |(kind, &(number, id))| {
            let metadata = self.metadata(&kind.path(id)).await.map_err(|error| error.about(id))?;
            Ok::<_, Interruption>(metadata.map(|metadata| (number, metadata)))
        });
        Ok(reads.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
    }

    /// Lists for as long as that pays, and leaves in `unseen` the names that it has not settled.
    async fn list_some(
        &self,
        collection: &Path,
        unseen: &mut Names<'_>,
    ) -> Result<Vec<(usize, Metadata)>, ApiError> {
        let mut seen = Vec::new();
        let mut from = None;
        for _ in 0..unseen.len() / READS_PER_PAGE {
            let page = self.metadata_page(collection, PAGE_SIZE, from.as_deref()).await?;
            seen.extend(
                page.items.into_iter().filter_map(|item| Some((unseen.remove(item.name.as_str())?.0, item))),
            );
            from = page.next;
            if from.is_none() || unseen.is_empty() {
                unseen.clear();
                break;
            }
        }
        Ok(seen)
    }
}

type Names<'a> = HashMap<&'a str, (usize, &'a ObjectId)>;
