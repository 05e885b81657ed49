//! `skill_find`, which tells a model of the tools that its list leaves out.

use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde::Deserialize;
use serde_json::json;
use thenar_core::text::fold;
use thenar_core::{Error, Result};

use super::call::{Call, arguments};
use super::result;
use super::tools::{self, NamedTool};

const MAX_MATCHES: usize = 8;
const MAX_QUERY_BYTES: usize = 1_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    query: String,
}

fn words(text: &str) -> Vec<String> {
    fold(text)
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(Into::into)
        .collect()
}

/// A word of the name counts for more than one of the description, and a whole word for more than
/// a part of one.
fn fit(wanted: &String, name: &[String], description: &[String]) -> usize {
    let fit_in = |words: &[String]| {
        if words.contains(wanted) {
            return 2;
        }
        usize::from(wanted.len() > 3 && words.iter().any(|word| word.contains(wanted)))
    };
    3 * fit_in(name) + fit_in(description)
}

/// One score for each tool. A word counts for less the more tools have it.
fn scores(query: &[String], tools: &[NamedTool]) -> Vec<f64> {
    let texts: Vec<_> = tools
        .iter()
        .map(|one| (words(&one.name), words(one.tool.description.as_deref().unwrap_or_default())))
        .collect();
    let mut scores: Vec<f64> =
        texts.iter().map(|(name, _)| if name == query { f64::INFINITY } else { 0.0 }).collect();
    for wanted in query {
        let fits: Vec<_> =
            texts.iter().map(|(name, description)| fit(wanted, name, description)).collect();
        let holders = fits.iter().filter(|fit| **fit > 0).count().max(1);
        for (score, fit) in scores.iter_mut().zip(fits) {
            *score += fit as f64 / holders as f64;
        }
    }
    scores
}

pub(super) fn find(call: &Call<'_>, request: &CallToolRequestParams) -> Result<CallToolResult> {
    let Arguments { query } = arguments(request)?;
    if query.len() > MAX_QUERY_BYTES {
        return Err(Error::invalid(format!("the query is longer than {MAX_QUERY_BYTES} bytes")));
    }
    let query = words(&query);
    if query.is_empty() {
        return Err(Error::invalid("the query has no word in it"));
    }
    let reachable = tools::reachable(&call.shared.machine, call.options.access)?;
    let mut matches: Vec<_> = scores(&query, &reachable).into_iter().zip(&reachable).collect();
    matches.retain(|(score, _)| *score > 0.0);
    matches.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    let skills: Vec<_> = matches
        .iter()
        .take(MAX_MATCHES)
        .map(|(_, NamedTool { name, tool, .. })| {
            json!({"skill": name, "description": tool.description, "input": tool.input_schema})
        })
        .collect();
    Ok(result::data(json!({"skills": skills, "more": matches.len() - skills.len()})))
}
