//! The rows that say which members of a cloud's reply are which arguments of a resource.
//!
//! Providers name nearly every argument after its member, so names are compared without case or underscores.

use serde_json::Value as Json;

use super::hcl::{Block, Value};

pub type Table = &'static [Row];

pub enum Row {
    /// Arguments, with spaces between them. `ids[]` is a list, and `size=Cache.SizeGiB` gives the member's path.
    Take(&'static str),
    /// A number that the reply leaves out when it is 0, and for which the provider has another default.
    OrZero(&'static str),
    /// The rows, on this member of the reply.
    Within(&'static str, Table),
    /// An inner block for the member, or for each of its items. It is named as in `Take`.
    Blocks(&'static str, Table),
    /// The rows, if the member is one of these words.
    If(&'static str, &'static [&'static str], Table),
    /// The rows, unless the member is one of these words.
    Unless(&'static str, &'static [&'static str], Table),
    /// The rows, if the reply lacks this member.
    Without(&'static str, Table),
}

/// What is at a dotted path. A list stands for each of its items, and null and empty text for nothing.
fn members<'a>(reply: &'a Json, path: &str) -> Vec<&'a Json> {
    path.split('.').fold(vec![reply], |found, name| {
        let name = name.replace('_', "");
        let entries = found.into_iter().filter_map(Json::as_object).flatten();
        let named = entries
            .filter(|(key, _)| key.eq_ignore_ascii_case(&name))
            .map(|(_, member)| member);
        let items = named.flat_map(|member| {
            member
                .as_array()
                .map_or(std::slice::from_ref(member), Vec::as_slice)
        });
        items
            .filter(|item| !item.is_null() && *item != "")
            .collect()
    })
}

/// An argument's name, its member's path, and whether it is a list.
fn parse(word: &'static str) -> (&'static str, &'static str, bool) {
    let (marked, path) = word
        .split_once('=')
        .map_or((word, None), |(name, path)| (name, Some(path)));
    let name = marked.trim_end_matches("[]");
    (name, path.unwrap_or(name), name != marked)
}

fn scalar(member: &Json) -> Option<Value> {
    match member {
        Json::String(text) => Some(text.as_str().into()),
        Json::Bool(value) => Some((*value).into()),
        Json::Number(number) => number
            .as_i64()
            .map(Into::into)
            .or_else(|| hcl_edit::Number::from_f64(number.as_f64()?).map(Value::Number)),
        _ => None,
    }
}

/// Adds to a block what the table finds in the reply.
pub fn fill(block: Block, table: Table, reply: &Json) -> Block {
    let is = |path, words: &[&str]| {
        members(reply, path)
            .iter()
            .any(|member| words.iter().any(|word| *member == word))
    };
    let values = |path| members(reply, path).into_iter().filter_map(scalar);
    table.iter().fold(block, |block, row| match *row {
        Row::Take(words) => {
            words
                .split_whitespace()
                .map(parse)
                .fold(block, |block, (name, path, is_list)| {
                    match values(path).next() {
                        Some(_) if is_list => block.set(name, Value::from_iter(values(path))),
                        Some(value) => block.set(name, value),
                        None => block,
                    }
                })
        }
        Row::OrZero(name) => block.set(name, values(name).next().unwrap_or(0.into())),
        Row::Within(path, rows) => members(reply, path)
            .into_iter()
            .fold(block, |block, inner| fill(block, rows, inner)),
        Row::Blocks(word, rows) => {
            let (name, path, _) = parse(word);
            let blocks = members(reply, path)
                .into_iter()
                .map(|inner| fill(Block::new(name, &[]), rows, inner));
            blocks
                .filter(|inner| !inner.is_empty())
                .fold(block, Block::block)
        }
        Row::If(path, words, rows) if is(path, words) => fill(block, rows, reply),
        Row::Unless(path, words, rows) if !is(path, words) => fill(block, rows, reply),
        Row::Without(path, rows) if members(reply, path).is_empty() => fill(block, rows, reply),
        Row::If(..) | Row::Unless(..) | Row::Without(..) => block,
    })
}

/// The names of all the members that a table reads, at any depth.
pub fn member_names(table: Table) -> Vec<&'static str> {
    let of_row = |row: &Row| {
        let (words, rows): (_, Table) = match *row {
            Row::Take(words) | Row::OrZero(words) => (words, &[]),
            Row::Within(words, rows)
            | Row::Blocks(words, rows)
            | Row::If(words, _, rows)
            | Row::Unless(words, _, rows)
            | Row::Without(words, rows) => (words, rows),
        };
        let paths = words.split_whitespace().map(|word| parse(word).1);
        paths
            .flat_map(|path| path.split('.'))
            .chain(member_names(rows))
    };
    table.iter().flat_map(of_row).collect()
}
