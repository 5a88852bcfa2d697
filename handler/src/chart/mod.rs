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

const SHORTEST_SECRET_WORD: usize = 6;

pub(crate) struct ChartSource<'a> {
    invocation: &'a Invocation<'a>,
    model: &'a HelmRelease,
    release: &'a ReleaseName,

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
    /// Not even the properties are checked yet: a rollback must not depend on them.
    pub fn new(invocation: &'a Invocation<'a>, model: &'a HelmRelease, release: &'a ReleaseName) -> Self {
        Self { invocation, model, release, fetched: OnceCell::new() }
    }

    async fn fetch(&self, substitutions: &Substitutions) -> Result<Fetched, Failure> {
        let location = Location::of(self.model)?;
        let values_urls = self
            .model
            .values_urls
            .iter()
            .flatten()
            .map(|url| parse_url("each of ValuesUrls", url, &["https", "s3"]));
        let values_urls: Vec<Url> = values_urls.collect::<Result<_, _>>()?;
        let read = |text: &str, origin: &str| {
            read_values(text, substitutions).map_err(|problem| invalid(format!("{origin}, {problem}")))
        };
        let inline = read(self.model.values.as_deref().unwrap_or_default(), "Values")?;
        let sources =
            Sources::new(self.invocation, self.model.credentials_secret.as_deref(), location.url()).await?;
        let download = async {
            let mut values = Vec::new();
            for url in &values_urls {
                values.extend(read(&sources.get_text(url).await?, &shown(url))?);
            }
            Ok((values, location.download(&sources).await?))
        };
        let (mut values, archive) = download.await.map_err(|failure| sources.redact(failure))?;
        values.extend(inline);
        if let Some(expected) = &self.model.sha256 {
            source::check_sha256(&archive, expected, "Sha256")?;
        }
        let scratch = tempfile::tempdir().map_err(scratch_failure)?;
        let tree = Tree::unpack(&archive, scratch.path())
            .map_err(|failure| failure.within(&shown(location.url())))?;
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
}

impl Chart for Renderer<'_> {
    async fn definitions(&self) -> Result<String, Failure> {
        match self.helm().await? {
            (helm, Tree { definitions: Some(chart), .. }) => {
                helm.definitions(chart).await.map_err(|failure| self.redact(failure))
            }
            _ => Ok(String::new()),
        }
    }

    async fn render(&self, upgrade_from: Option<u32>) -> Result<String, Failure> {
        let (helm, tree) = self.helm().await?;
        helm.render(&tree.root, upgrade_from).await.map_err(|failure| self.redact(failure))
    }

    /// Until a chart has rendered, nobody knows which of its values are secret. A parser may also
    /// quote just a word of one.
    fn redact(&self, failure: Failure) -> Failure {
        let mut redactor = Redactor::default();
        for input in self.inputs() {
            let words =
                input.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() >= SHORTEST_SECRET_WORD);
            words.chain([input.as_str()]).for_each(|secret| redactor.add(secret.as_bytes()));
        }
        self.source.fetched.get().iter().for_each(|fetched| redactor.except(&fetched.tree.text()));
        Failure { cause: redactor.redact(&failure.cause), ..failure }
    }

    fn inputs(&self) -> Vec<String> {
        let mut inputs: Vec<String> =
            self.source.model.variables.iter().flat_map(|variables| variables.values().cloned()).collect();
        let mut open: Vec<&Value> =
            self.source.fetched.get().iter().flat_map(|fetched| &fetched.values).collect();
        while let Some(value) = open.pop() {
            match value {
                Value::String(text) => inputs.push(text.clone()),
                Value::Number(number) => inputs.push(number.to_string()),
                Value::Array(items) => open.extend(items),
                Value::Object(members) => open.extend(members.values()),
                _ => {}
            }
        }
        inputs
    }
}

fn scratch_failure(error: std::io::Error) -> Failure {
    Failure::new(FailureKind::Corrupt, format!("the handler cannot write to its scratch folder: {error}"))
}
