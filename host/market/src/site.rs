//! The static catalogue. `maud` escapes all that authors wrote, and the pages allow no inline
//! script.

use std::path::{Path, PathBuf};

use maud::{DOCTYPE, Markup, html};
use thenar_core::Result;
use thenar_core::text::word;
use url::Url;

use crate::index::Index;
use crate::signature::fingerprint;
use crate::{Listing, files, newest};

/// What the keeper says of where things are.
pub struct SiteLinks {
    /// Where the market is. Without it, a page takes the address that it was loaded from.
    pub market: Option<Url>,
    /// A page from which thenar can be had.
    pub thenar: Option<Url>,
}

/// The first two steps, which every page has.
fn first_steps(key: &str, links: &SiteLinks) -> Markup {
    html! {
        li {
            @match &links.thenar {
                Some(page) => { "Get thenar from " a href=(page) { (page) } "." },
                None => {
                    "Get thenar. In a clone of its source, with Rust installed, run:"
                    pre { "cargo install --locked --path host/cli" }
                },
            }
        }
        li {
            "Add this market, unless you have already. The key is the one that signs its list."
            pre {
                "thenar market add "
                @match &links.market {
                    Some(address) => { "'" (address.as_str().replace('\'', "%27")) "'" },
                    None => span.address { "ADDRESS" },
                }
                " --key " (fingerprint(key))
            }
        }
    }
}

fn all_steps(index: &Index, listing: &Listing, first_steps: &Markup) -> Markup {
    html! {
        ol {
            (first_steps)
            li {
                "Install the package. thenar checks it, shows its permissions and asks you."
                pre { "thenar skill install " (listing.name) " --market " (index.name) }
            }
            @if let Some(skill) = listing.skills.first() {
                li {
                    "See which inputs it takes."
                    pre { "thenar skill show " (skill.name) }
                }
                li {
                    "Plug in a phone with USB debugging on, and run it with each input as NAME=VALUE. Add "
                    code { "--device virtual" } " to try it with no phone."
                    pre { "thenar run " (skill.name) }
                }
            }
        }
    }
}

fn page(title: &str, root: &str, market: &str, main: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; script-src 'self'; style-src 'self'; \
                             base-uri 'none'";
                title { (title) }
                link rel="stylesheet" href={ (root) "site.css" };
            }
            body {
                header {
                    a href={ (root) "index.html" } { (market) } " · a market of thenar skills"
                }
                main { (main) }
                script src={ (root) "address.js" } {}
            }
        }
    };
    page.into_string()
}

fn badges(listing: &Listing) -> Markup {
    let checks: std::collections::BTreeSet<&String> =
        listing.warnings.iter().map(|finding| &finding.check).collect();
    html! {
        @if listing.revoked.is_some() { span.badge.bad { "revoked" } }
        @for check in checks { " " span.badge { (check) } }
    }
}

fn front_page(index: &Index, first_steps: &Markup, offered: &[&Listing]) -> Markup {
    html! {
        h1 { "Skills for Android phones" }
        p {
            "Each is signed by its publisher, and can do only what its page says." }
        ol { (first_steps) li { "Choose a package below. Its page has the other steps." } }
        input #search type="search" aria-label="Search"
            placeholder="Search by name, purpose or app" autofocus;
        p #count role="status" { "Packages: " (offered.len()) }
        ul #packages {
            @for listing in offered {
                li data-words=(listing.words()) {
                    a href={ "packages/" (listing.name) "/index.html" } { (listing.name) }
                    " " small { (listing.version) } " " (badges(listing))
                    p dir="auto" { (listing.summary()) }
                }
            }
        }
        small { "Index " (index.serial) ", valid until " (index.expires_at.strftime("%F")) }
        script src="site.js" {}
    }
}

fn package_page(
    index: &Index,
    listing: &Listing,
    versions: &[&Listing],
    first_steps: &Markup,
) -> Markup {
    let keys = index.publishers.get(listing.publisher()).into_iter().flatten();
    html! {
        h1 { (listing.name) " " small { (listing.version) } }
        p dir="auto" { (listing.description) }
        @match &listing.revoked {
            Some(reason) => p.bad { "Revoked: " bdi { (reason) } },
            None => { h2 { "Use it" } (all_steps(index, listing, first_steps)) },
        }
        h2 { "Permissions" }
        @for skill in &listing.skills {
            section {
                h3 { (skill.name) }
                p dir="auto" { (skill.description) }
                dl { @for (heading, items) in skill.lines() { dt { (heading) } dd { (items) } } }
            }
        }
        h2 { "Audit" }
        p {
            "Passed when published. An audit reads the package and never runs it; \
             a heuristic finding is a guess. "
            a href={ "../../../" (listing.report_path()) } { "Full report" }
        }
        ul { @for finding in &listing.warnings {
            li {
                span.badge { (finding.check) } " " (finding.message) " "
                small { (word(finding.basis)) }
            }
        } }
        h2 { "Origin" }
        dl {
            dt { "publisher" }
            dd { (listing.publisher()) @for key in keys { br; code { (fingerprint(key)) } } }
            dt { "sha256" } dd { code { (listing.digest) } }
            @if let Some(license) = &listing.license { dt { "licence" } dd { (license) } }
            @if let Some(address) = &listing.repository {
                dt { "source" }
                dd {
                    @if address.starts_with("https://") {
                        a href=(address) rel="nofollow ugc noreferrer" { (address) }
                    } @else {
                        (address)
                    }
                }
            }
        }
        h2 { "Versions" }
        dl { @for one in versions {
            dt { (one.version) }
            dd {
                (one.published_at.strftime("%F")) ", " (one.size.div_ceil(1024)) " KiB, "
                a href={ "../../../" (one.report_path()) } { "report" }
                @if let Some(reason) = &one.revoked {
                    " " span.badge.bad { "revoked" } " " bdi { (reason) }
                }
            }
        } }
    }
}

pub(crate) fn write(index: &Index, key: &str, links: &SiteLinks, folder: &Path) -> Result<PathBuf> {
    let write = |path: &str, bytes: &[u8]| files::write_unsynced(&folder.join(path), bytes);
    let first_steps = first_steps(key, links);
    let mut offered = Vec::new();
    for (name, mut versions) in index.by_name() {
        versions.sort_by(|one, other| other.version.cmp(&one.version));
        let Some(listing) = newest(versions.iter().copied()) else { continue };
        let html = page(
            name,
            "../../../",
            &index.name,
            package_page(index, listing, &versions, &first_steps),
        );
        write(&format!("packages/{name}/index.html"), html.as_bytes())?;
        offered.push(listing);
    }
    write("address.js", include_bytes!("../site/address.js"))?;
    write("site.css", include_bytes!("../site/site.css"))?;
    write("site.js", include_bytes!("../site/site.js"))?;
    write(
        "index.html",
        page(&index.name, "", &index.name, front_page(index, &first_steps, &offered)).as_bytes(),
    )?;
    Ok(folder.join("index.html"))
}
