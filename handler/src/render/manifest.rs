//! A manifest's objects: fetched and built at most once in a call.

use std::path::Path;

use cfn_eks_engine::manifest::{self, Written};
use cfn_eks_engine::{Failure, Owner, Rendered};
use cfn_eks_schema::{Manifest, non_empty};
use tokio::sync::OnceCell;

use super::field_rules::FieldPolicy;
use super::names::{LazyNames, Names};
use super::patches::Patcher;
use super::workspace::{SOURCE, Workspace};
use super::{cue, kustomize, plain};
use crate::aws::AwsContext;
use crate::base::files::children;
use crate::base::invalid;
use crate::base::scratch::Scratch;
use crate::eks::Connection;
use crate::source::archive::Unpacker;
use crate::source::{Content, Location, SCHEMES, Sources, parse_url, shown};

const SMALL_MANIFEST: usize = 64 << 10;

/// Where a manifest's objects come from.
pub(crate) enum Origin<'a> {
    Inline(&'a str),
    Url(&'a str),
    /// The resource only waits or reads.
    Nothing,
}

impl<'a> Origin<'a> {
    /// An empty `Manifest` or `Url` gives way to the other. Alone it is still the origin, and fails
    /// as one: taken for `Nothing`, a parameter that was left empty would prune every object.
    pub fn of(model: &'a Manifest) -> Result<Self, Failure> {
        match (non_empty(&model.manifest), non_empty(&model.url)) {
            (Some(_), Some(_)) => Err(invalid("give Manifest or Url, and not both")),
            (Some(text), None) => Ok(Self::Inline(text)),
            (None, Some(url)) => Ok(Self::Url(url)),
            (None, None) if model.manifest.is_some() => Ok(Self::Inline("")),
            (None, None) if model.url.is_some() => Ok(Self::Url("")),
            (None, None) => Ok(Self::Nothing),
        }
    }
}

pub(crate) struct ManifestSource {
    aws: AwsContext,
    model: Manifest,
    fields: FieldPolicy,
    names: LazyNames,
    /// An attempt that meets trouble in the cluster must not fetch again.
    rendered: OnceCell<Rendered>,
}

impl ManifestSource {
    pub fn new(aws: &AwsContext, owner: &Owner, model: Manifest, fields: FieldPolicy) -> Self {
        Self { aws: aws.clone(), model, fields, names: LazyNames::new(owner), rendered: OnceCell::new() }
    }

    pub async fn render(&self, connection: &Connection) -> Result<Rendered, Failure> {
        let names = self.names.resolve(&self.aws, self.model.common(), connection).await?;
        self.rendered.get_or_try_init(|| self.render_with(names)).await.cloned()
    }

    /// The objects, if rendering them takes no request, no program and hardly any time.
    pub async fn objects_at_hand(&self, connection: &Connection) -> Vec<Written> {
        let Manifest { manifest, url, lookups, patches, .. } = &self.model;
        let is_small = manifest.as_ref().is_some_and(|text| text.len() <= SMALL_MANIFEST);
        if is_small && url.is_none() && lookups.is_none() && patches.is_none() {
            self.render(connection).await.map(|rendered| rendered.objects).unwrap_or_default()
        } else {
            Vec::new()
        }
    }

    /// Hides what has been looked up as secret.
    pub fn redact_secrets(&self, failure: Failure) -> Failure {
        self.names.redact_secrets(failure)
    }

    async fn render_with(&self, names: &Names) -> Result<Rendered, Failure> {
        let common = self.model.common();
        let patcher = Patcher::new(common.patches, common.namespace, names)?;
        let written = match Origin::of(&self.model)? {
            Origin::Inline(text) => manifest::read(text, &names.substitutions)?,
            Origin::Url(url) => self.fetch_and_build(url, names).await?,
            Origin::Nothing => Vec::new(),
        };
        let mut slots: Vec<Option<Written>> = written.into_iter().map(Some).collect();
        patcher.apply(&mut slots).await?;
        let mut objects: Vec<Written> = slots.into_iter().flatten().collect();
        objects.iter_mut().for_each(|Written { object, .. }| object.rules = self.fields.rules_for(object));
        Ok(Rendered {
            objects,
            inputs: names.given().map(|(_, value)| value.clone()).collect(),
            secrets: names.secrets.clone(),
        })
    }

    async fn fetch_and_build(&self, url: &str, names: &Names) -> Result<Vec<Written>, Failure> {
        let common = self.model.common();
        let url = parse_url("Url", url, &SCHEMES)?;
        let location = Location::new(url, common.source_revision, common.path, common.sha256)?;
        let sources = Sources::new(&self.aws, common.credentials_secret, &location.url).await?;
        let workspace =
            Workspace { sources: &sources, names, scratch: &Scratch::new()?, unpacker: &Unpacker::default() };
        workspace.build(&location).await.map_err(|failure| sources.redact(failure))
    }
}

impl Workspace<'_> {
    async fn build(&self, location: &Location) -> Result<Vec<Written>, Failure> {
        let origin = shown(&location.url);
        let substitutions = &self.names.substitutions;
        let written =
            match location.fetch(self.sources, self.unpacker, &self.scratch.path().join(SOURCE)).await? {
                Content::File(content) => plain::file(&origin, content, substitutions)?,
                Content::Tree { root, chosen } => {
                    self.build_tree(&root, &chosen).await.map_err(|failure| failure.within(&origin))?
                }
            };
        if written.is_empty() {
            return Err(invalid(format!(
                "{origin} has no objects{}",
                location.path.as_ref().map(|path| format!(" in {path}")).unwrap_or_default()
            ))
            .advise("To remove them all, remove the resource from the template."));
        }
        Ok(written)
    }

    async fn build_tree(&self, root: &Path, chosen: &Path) -> Result<Vec<Written>, Failure> {
        let folder = chosen.parent().filter(|_| kustomize::is_kustomization(chosen)).unwrap_or(chosen);
        let files = children(folder);
        if files.iter().any(|file| kustomize::is_kustomization(file)) {
            return kustomize::build(self, root, folder).await;
        }
        self.unpacker.check_whole(chosen)?;
        if files.iter().any(|file| cue::is_source(file)) {
            cue::export(self, root, folder).await
        } else {
            plain::tree(root, chosen, &self.names.substitutions)
        }
    }
}
