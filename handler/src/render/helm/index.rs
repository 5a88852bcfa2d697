//! Finds one chart in a repository's index. An index can have tens of megabytes, so it is read as
//! a stream of events and no tree is built.

use granit_parser::{Event, Parser, ScanError};

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Index {
    /// The names of all charts in the repository.
    pub names: Vec<String>,
    pub versions: Vec<Listed>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Listed {
    pub version: String,
    /// The first of its URLs, which may be relative to the index.
    pub url: Option<String>,
}

/// Where the parser is inside one collection.
enum Level {
    Sequence,
    AtKey,
    Under(String),
}

/// If the chart is found, `names` may lack the others.
pub(super) fn read(text: &str, chart: &str) -> Result<Index, ScanError> {
    let alone = section(text, chart).and_then(|section| parse(&format!("entries:{section}"), chart).ok());
    alone.filter(|index| !index.versions.is_empty()).map_or_else(|| parse(text, chart), Ok)
}

/// The chart's own lines, if the index is laid out as Helm writes it. They are a small part of a large one.
fn section<'a>(text: &'a str, chart: &str) -> Option<&'a str> {
    let heading = format!("\n  {chart}:\n");
    let start = text.find(&heading)?;
    let is_inside =
        |line: &&str| line.starts_with("   ") || line.starts_with("  - ") || line.trim().is_empty();
    let mut lines = text[start + heading.len()..].split_inclusive('\n');
    let length: usize = lines.clone().take_while(is_inside).map(str::len).sum();
    // Anything but the next key, such as a comment, may have more of the chart after it.
    let next = lines.find(|line| !is_inside(line)).unwrap_or("end:");
    let is_key = next.trim_start().split_once(':').is_some_and(|(key, _)| !key.contains([' ', '#']));
    is_key.then(|| &text[start..start + heading.len() + length])
}

fn parse(text: &str, chart: &str) -> Result<Index, ScanError> {
    use Level::{AtKey, Sequence, Under};
    let mut index = Index::default();
    let mut path = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, _) = event?;
        let in_entries = matches!(path.first(), Some(Under(key)) if key == "entries");
        let in_chart = in_entries && matches!(path.get(1), Some(Under(name)) if name == chart);
        let value = match event {
            Event::MappingStart { .. } => {
                index.versions.extend((in_chart && path.len() == 3).then(Listed::default));
                path.push(AtKey);
                continue;
            }
            Event::SequenceStart { .. } => {
                path.push(Sequence);
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                path.pop();
                None
            }
            Event::Scalar { value, .. } => Some(value.into_owned()),
            Event::Alias { .. } => None,
            _ => continue,
        };
        match (path.as_slice(), index.versions.last_mut(), &value) {
            ([_, AtKey], _, Some(name)) if in_entries => index.names.push(name.clone()),
            ([_, _, Sequence, Under(key)], Some(listed), Some(version)) if in_chart && key == "version" => {
                listed.version.clone_from(version)
            }
            ([_, _, Sequence, Under(key), Sequence], Some(listed), Some(url))
                if in_chart && key == "urls" =>
            {
                listed.url.get_or_insert_with(|| url.clone());
            }
            _ => {}
        }
        match path.last_mut() {
            Some(level @ AtKey) => *level = Under(value.unwrap_or_default()),
            Some(level @ Under(_)) => *level = AtKey,
            _ => {}
        }
    }
    Ok(index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_versions_of_the_chart_itself_are_read_from_yaml_or_json() {
        let yaml = "\u{feff}apiVersion: v1\r\nentries:\r\n  other: [{version: 9.0.0, urls: [o]}]\r\n  app:\r\n  \
                    - {dependencies: [{name: db, version: 5.0.0}], urls: [a.tgz, mirror], version: 1.10}\r\n  - {version: 2.0.0}\r\n";
        let json = r#"{"entries":{"other":[],"app":[{"annotations":{"version":"x"},"version":"1.10","urls":["a.tgz"]},{"version":"2.0.0"}]}}"#;
        let versions = vec![
            Listed { version: "1.10".into(), url: Some("a.tgz".into()) },
            Listed { version: "2.0.0".into(), url: None },
        ];
        let expected = Index { names: vec!["other".into(), "app".into()], versions };
        assert_eq!([&read(yaml, "app").unwrap(), &read(json, "app").unwrap()], [&expected; 2]);
    }

    #[test]
    fn the_charts_own_lines_give_what_the_whole_index_gives() {
        let listed = |version| {
            format!(
                "  - description: |\n      a\n\n      b\n    urls:\n    - {version}.tgz\n    version: {version}\n"
            )
        };
        let (one, two, other) = (listed("1.0.0"), listed("2.0.0"), listed("9.0.0"));
        for (entries, is_cut_out) in [
            (format!("  a:\n{other}  app:\n{one}{two}  b:\n{other}"), true),
            (format!("  app:\n{one}\n{two}generated: now\n"), true),
            (format!("  app:\n{one}{two}"), true),
            (format!("  app:\n{one}# note: older\n{two}"), false),
            (format!("  app:\n{one}  -\n    version: 2.0.0\n"), false),
            (format!("  'app':\n{one}{two}"), false),
        ] {
            let text = format!("entries:\n{entries}");
            let found = read(&text, "app").unwrap().versions;
            assert_eq!((found.len(), section(&text, "app").is_some()), (2, is_cut_out), "{text}");
            assert_eq!(found, parse(&text, "app").unwrap().versions);
        }
    }
}
