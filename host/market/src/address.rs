//! From what a person pastes to the address of a market.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use url::Url;

/// The end of the address of a market's index, or of a page of its catalogue.
static PAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(/packages/[^/]+/[^/]+/index\.html|/index\.html|/index\.json)?/*$")
        .expect("the pattern is valid")
});

/// The first page of a repository at a well-known host.
static REPOSITORY: LazyLock<Regex> = LazyLock::new(|| {
    let hosts = r"github\.com|gitlab\.com|codeberg\.org|bitbucket\.org";
    let branch = "/(?:-/)?tree/[^/]+|/src/(?:branch/)?[^/]+";
    Regex::new(&format!(r"^(?:https://)?(?:www\.)?((?:{hosts})/[^/]+/[^/]+)(?:{branch})?$"))
        .expect("the pattern is valid")
});

/// The market's address, if this may be a package's page at a host that leaves `index.html` out.
pub(crate) fn above_package_page(source: &str) -> Option<&str> {
    let (market, package) = source.rsplit_once("/packages/")?;
    if package.split('/').count() == 2 { Some(market) } else { None }
}

pub(crate) fn git_address(source: &str) -> Option<&str> {
    if let Some(address) = source.strip_prefix("git+") {
        return Some(address);
    }
    let is_git = source.ends_with(".git")
        || ["git@", "git://", "ssh://"].iter().any(|start| source.starts_with(start));
    if is_git { Some(source) } else { None }
}

pub(crate) fn is_web(source: &str) -> bool {
    source.starts_with("https://") || source.starts_with("http://")
}

/// Whether it names the same place on any machine.
pub(crate) fn is_remote(source: &str) -> bool {
    !Path::new(git_address(source).unwrap_or(source)).is_absolute()
}

fn absolute(place: &str) -> Option<String> {
    Some(dunce::canonicalize(Path::new(place)).ok()?.display().to_string())
}

/// The form of a source to store, which does not depend on the current folder.
pub(crate) fn canonical(source: &str) -> String {
    let source = source.trim();
    if let Some(address) = git_address(source) {
        return format!(
            "git+{}",
            absolute(address).unwrap_or(address.trim_end_matches('/').into())
        );
    }
    let place = match Url::parse(source) {
        Ok(url) if is_web(source) => url[..url::Position::AfterPath].to_owned(),
        Ok(url) if url.scheme() == "file" => {
            url.to_file_path().unwrap_or_default().display().to_string()
        }
        _ => source.into(),
    };
    let place = PAGE.replace(&place, "");
    if let Some(folder) = absolute(&place) {
        return folder;
    }
    match REPOSITORY.captures(&place) {
        Some(found) => format!("git+https://{}", &found[1]),
        None => place.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pasted_address_becomes_the_markets() {
        for (pasted, source) in [
            ("https://github.com/a/b", "git+https://github.com/a/b"),
            (" github.com/a/b/ ", "git+https://github.com/a/b"),
            (
                "https://github.com/a/b/tree/main?tab=readme-ov-file#top",
                "git+https://github.com/a/b",
            ),
            ("https://gitlab.com/a/b/-/tree/main", "git+https://gitlab.com/a/b"),
            ("https://github.com/a/b/raw/main", "https://github.com/a/b/raw/main"),
            ("git@github.com:a/b.git", "git+git@github.com:a/b.git"),
            ("https://a.github.io/b/index.html#q=wifi", "https://a.github.io/b"),
            ("https://example.com/packages/a/b/index.html", "https://example.com"),
            ("https://example.com/b/index.json", "https://example.com/b"),
            ("https://me:word@example.com/", "https://me:word@example.com"),
        ] {
            assert_eq!(canonical(pasted), source);
        }
    }
}
