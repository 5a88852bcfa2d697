//! From a manifest's properties to its objects: fetch, substitute, build, patch.

mod cue;
mod kustomize;
pub(crate) mod patches;
mod plain;

use std::path::Path;

use cfn_eks_engine::manifest::{self, Written};
use cfn_eks_engine::{Failure, Rendered};
use cfn_eks_schema::Manifest;

use self::patches::Patcher;
use crate::invocation::Invocation;
use crate::program::Scratch;
use crate::source::archive::{Unpacker, children};
use crate::source::{Content, Location, SCHEMES, Sources, invalid, parse_url, shown};
use crate::substitution::Names;

/// What a build works with.
struct Workshop<'a> {
    sources: &'a Sources<'a>,
    names: &'a Names,
    scratch: &'a Scratch,
    unpacker: &'a Unpacker,
}

pub(crate) async fn manifest(
    invocation: &Invocation<'_>,
    model: &Manifest,
    namespace: &str,
    names: &Names,
) -> Result<Rendered, Failure> {
    let patcher = Patcher::new(model.patches.as_deref(), namespace, names)?;
    let written = match (&model.manifest, &model.url) {
        (Some(text), _) => manifest::read(text, &names.substitutions)?,
        (None, Some(url)) => {
            let url = parse_url("Url", url, &SCHEMES)?;
            let location = Location::new(
                url,
                model.source_revision.as_deref(),
                model.path.as_deref(),
                model.sha256.as_deref(),
            )?;
            let sources =
                Sources::new(invocation, model.credentials_secret.as_deref(), &location.url).await?;
            let workshop = Workshop {
                sources: &sources,
                names,
                scratch: &Scratch::new()?,
                unpacker: &Unpacker::default(),
            };
            workshop.build(&location).await.map_err(|failure| sources.redact(failure))?
        }
        (None, None) => Vec::new(),
    };
    let mut slots: Vec<Option<Written>> = written.into_iter().map(Some).collect();
    patcher.apply(&mut slots).await?;
    let objects = slots.into_iter().flatten().collect();
    Ok(Rendered {
        objects,
        inputs: names.given().map(|(_, value)| value.clone()).collect(),
        secrets: names.secrets.clone(),
    })
}

impl Workshop<'_> {
    async fn build(&self, location: &Location) -> Result<Vec<Written>, Failure> {
        let (origin, substitutions) = (shown(&location.url), &self.names.substitutions);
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
                location.path.iter().map(|path| format!(" in {path}")).collect::<String>()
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

/// The folder in the scratch folder that the source goes to. Its name is cut out of messages.
const SOURCE: &str = "cfn-eks-source";

/// A path as the user knows it.
fn relative(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).display().to_string()
}
