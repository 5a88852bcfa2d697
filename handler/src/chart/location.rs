//! Where a chart is, and how its archive is got from there.

use cfn_eks_engine::Failure;
use cfn_eks_schema::{HelmRelease, closest};

use super::index;
use super::versions::Wanted;
use crate::source::{Sources, Url, below, invalid, oci, parse_url, shown};

const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

pub(super) enum Location {
    Archive(Url),
    Indexed { repository: Url, chart: String, wanted: Wanted },
    Registry(Url, Wanted),
}

impl Location {
    pub fn of(model: &HelmRelease) -> Result<Self, Failure> {
        let wanted = Wanted::parse(model.version.as_deref())?;
        let schemes = ["https", "s3", "oci"];
        let url = match (&model.repository, model.chart.contains("://")) {
            (None, true) => parse_url("Chart", &model.chart, &schemes)?,
            (None, false) => return Err(invalid("Chart is not a URL, so it needs a Repository")),
            (Some(_), true) => return Err(invalid("Chart is a URL, so it cannot have a Repository")),
            (Some(repository), false) => {
                let repository = parse_url("Repository", repository, &schemes)?;
                if repository.scheme() != "oci" {
                    return Ok(Self::Indexed { repository, chart: model.chart.clone(), wanted });
                }
                below(&repository, model.chart.split('/'))
            }
        };
        let names_version = url.scheme() != "oci" || oci::split_reference(&url).1.is_some();
        if names_version && model.version.is_some() {
            return Err(invalid("Chart names one archive, so it cannot have a Version"));
        }
        Ok(if url.scheme() == "oci" { Self::Registry(url, wanted) } else { Self::Archive(url) })
    }

    pub fn url(&self) -> &Url {
        match self {
            Self::Archive(url) | Self::Indexed { repository: url, .. } | Self::Registry(url, _) => url,
        }
    }

    pub async fn download(&self, sources: &Sources<'_>) -> Result<Vec<u8>, Failure> {
        match self {
            Self::Archive(url) => sources.get(url).await,
            Self::Indexed { repository, chart, wanted } => {
                sources.get(&look_up(sources, repository, chart, wanted).await?).await
            }
            Self::Registry(url, wanted) => pull(sources, url, wanted).await,
        }
    }
}

async fn look_up(
    sources: &Sources<'_>,
    repository: &Url,
    chart: &str,
    wanted: &Wanted,
) -> Result<Url, Failure> {
    let url = below(repository, ["index.yaml"]);
    let not_an_index = || invalid(format!("{} is not the index of a chart repository", shown(&url)));
    let index = index::read(&sources.get_text(&url).await?, chart)
        .ok()
        .filter(|index| !index.names.is_empty())
        .ok_or_else(not_an_index)?;
    if index.versions.is_empty() {
        let bare = chart.rsplit('/').next().unwrap_or(chart);
        let hint = closest(bare, index.names.iter().map(String::as_str))
            .map(|name| format!("; did you mean {name}?"));
        return Err(invalid(format!(
            "{} has no chart named {chart}{}",
            shown(repository),
            hint.unwrap_or_default()
        )));
    }
    let versions: Vec<&str> = index.versions.iter().map(|listed| listed.version.as_str()).collect();
    let listed = index.versions[wanted.choose(chart, &versions)?].url.as_deref();
    // An index on the web must not make us read from S3 with the execution role.
    let archive = listed
        .and_then(|listed| url.join(listed).ok())
        .filter(|archive| ["https", url.scheme()].contains(&archive.scheme()));
    archive.ok_or_else(|| invalid(format!("{} has no HTTPS URL for that version of {chart}", shown(&url))))
}

async fn pull(sources: &Sources<'_>, url: &Url, wanted: &Wanted) -> Result<Vec<u8>, Failure> {
    let mut repository = oci::Repository::new(sources, url)?;
    let reference = oci::split_reference(url).1;
    // A tag cannot have a plus sign, so Helm writes an underscore.
    if let Some(exact) = reference.or(wanted.exact())
        && let Some(archive) = repository.layer(&exact.replace('+', "_"), CHART_LAYER).await?
    {
        return Ok(archive);
    }
    let missing = || invalid(format!("the registry has no chart {}", shown(url)));
    let tags = repository.tags().await?;
    let versions: Vec<String> = tags.iter().map(|tag| tag.replace('_', "+")).collect();
    let named = reference.map(|tag| Wanted::parse(Some(tag)).map_err(|_| missing())).transpose()?;
    if tags.is_empty() {
        return Err(missing());
    }
    let place = named
        .as_ref()
        .unwrap_or(wanted)
        .choose(&shown(url), &versions.iter().map(String::as_str).collect::<Vec<_>>())?;
    repository.layer(&tags[place], CHART_LAYER).await?.ok_or_else(missing)
}
