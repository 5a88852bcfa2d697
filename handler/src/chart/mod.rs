//! A release's chart and values: fetched at most once in a call, and rendered by Helm.

mod helm;
mod index;
mod location;
mod tree;
mod versions;

use cfn_eks_engine::manifest::{Substitutions, read_values};
use cfn_eks_engine::{Chart, Failure, FailureKind, Redactor, ReleaseName};
use cfn_eks_schema::HelmRelease;
use serde_json::Value;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use self::helm::Helm;
use self::location::Location;
use self::tree::Tree;
use crate::eks::Connection;
use crate::invocation::Invocation;
use crate::source::{self, Sources, Url, invalid, parse_url, shown};
use crate::substitution;

pub(crate) struct ChartSource<'a> {
    invocation: &'a Invocation<'a>,
    model: &'a HelmRelease,
    release: &'a ReleaseName,
    location: Location,
    values_urls: Vec<Url>,
    fetched: OnceCell<Fetched>,
}

struct Fetched {
    scratch: TempDir,
    tree: Tree,
    values: Vec<Value>,
}

/// A chart source, and the cluster that it is rendered for.
pub(crate) struct Renderer<'a> {
    pub source: &'a ChartSource<'a>,
    pub connection: &'a Connection,
}

impl<'a> ChartSource<'a> {
    /// Checks the properties, and fetches nothing yet.
    pub fn new(
        invocation: &'a Invocation<'a>,
        model: &'a HelmRelease,
        release: &'a ReleaseName,
    ) -> Result<Self, Failure> {
        let values_urls = model
            .values_urls
            .iter()
            .flatten()
            .map(|url| parse_url("each of ValuesUrls", url, &["https", "s3"]));
        let values_urls = values_urls.collect::<Result<_, _>>()?;
        Ok(Self {
            invocation,
            model,
            release,
            location: Location::of(model)?,
            values_urls,
            fetched: OnceCell::new(),
        })
    }

    async fn fetch(&self, substitutions: &Substitutions) -> Result<Fetched, Failure> {
        let read = |text: &str, origin: &str| {
            read_values(text, substitutions).map_err(|problem| invalid(format!("{origin}, {problem}")))
        };
        let inline = read(self.model.values.as_deref().unwrap_or_default(), "Values")?;
        let sources =
            Sources::new(self.invocation, self.model.credentials_secret.as_deref(), self.location.url())
                .await?;
        let download = async {
            let mut values = Vec::new();
            for url in &self.values_urls {
                values.extend(read(&sources.get_text(url).await?, &shown(url))?);
            }
            Ok((values, self.location.download(&sources).await?))
        };
        let (mut values, archive) = download.await.map_err(|failure| redacted(failure, sources.secrets()))?;
        values.extend(inline);
        if let Some(expected) = &self.model.sha256 {
            source::check_sha256(&archive, expected, "Sha256")?;
        }
        let scratch = tempfile::tempdir().map_err(scratch_failure)?;
        let tree = Tree::unpack(&archive, scratch.path())
            .map_err(|failure| failure.within(&shown(self.location.url())))?;
        Ok(Fetched { scratch, tree, values })
    }
}

impl Renderer<'_> {
    async fn helm(&self) -> Result<(Helm<'_>, &Tree), Failure> {
        let ChartSource { invocation, model, release, fetched, .. } = self.source;
        let substitutions = substitution::for_call(
            invocation.request,
            self.connection,
            model.substitution,
            model.variables.as_ref(),
        );
        let fetched = fetched.get_or_try_init(|| self.source.fetch(&substitutions)).await?;
        Ok((
            Helm {
                scratch: fetched.scratch.path(),
                connection: self.connection,
                release,
                values: &fetched.values,
            },
            &fetched.tree,
        ))
    }

    /// Until a chart has rendered, nobody knows which of its values are secret.
    fn without_inputs(&self, failure: Failure) -> Failure {
        let inputs = self.inputs();
        // The names of the chart and the release are in the paths of the templates.
        let is_public = |input: &&String| {
            self.source.model.chart.ends_with(*input) || **input == self.source.release.name
        };
        redacted(failure, inputs.iter().filter(|input| !is_public(input)).map(String::as_str))
    }
}

impl Chart for Renderer<'_> {
    async fn definitions(&self) -> Result<String, Failure> {
        match self.helm().await? {
            (helm, Tree { definitions: Some(chart), .. }) => {
                helm.definitions(chart).await.map_err(|failure| self.without_inputs(failure))
            }
            _ => Ok(String::new()),
        }
    }

    async fn render(&self, upgrade_from: Option<u32>) -> Result<String, Failure> {
        let (helm, tree) = self.helm().await?;
        helm.render(&tree.root, upgrade_from).await.map_err(|failure| self.without_inputs(failure))
    }

    fn inputs(&self) -> Vec<String> {
        let mut inputs: Vec<String> =
            self.source.model.variables.iter().flat_map(|variables| variables.values().cloned()).collect();
        let mut open: Vec<&Value> =
            self.source.fetched.get().iter().flat_map(|fetched| &fetched.values).collect();
        while let Some(value) = open.pop() {
            match value {
                Value::String(text) => inputs.push(text.clone()),
                Value::Array(items) => open.extend(items),
                Value::Object(members) => open.extend(members.values()),
                _ => {}
            }
        }
        inputs
    }
}

fn redacted<'a>(failure: Failure, secrets: impl Iterator<Item = &'a str>) -> Failure {
    let mut redactor = Redactor::default();
    secrets.for_each(|secret| redactor.add(secret.as_bytes()));
    Failure { cause: redactor.redact(&failure.cause), ..failure }
}

fn scratch_failure(error: std::io::Error) -> Failure {
    Failure::new(FailureKind::Corrupt, format!("the handler cannot write to its scratch folder: {error}"))
}
