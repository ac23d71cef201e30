//! The filters of EC2's lists.

use crate::sandbox::Request;
use crate::sandbox::message::{Answer, refuse};
use crate::sandbox::world::Tags;

/// Each filter's name and values. As in EC2, `*` and `?` in a value are wildcards.
pub struct Filters(Vec<(String, Vec<String>)>);

impl Filters {
    pub fn of(request: &Request) -> Answer<Self> {
        let filter = |n| {
            Some((
                request.get(&format!("Filter.{n}.Name"))?.to_owned(),
                request.list(&format!("Filter.{n}.Value")),
            ))
        };
        let mut filters: Vec<_> = (1..).map_while(filter).collect();
        if filters
            .iter()
            .any(|(_, values)| values.is_empty() || values.len() > 200)
        {
            return refuse(400, "FilterLimitExceeded", "a filter takes 1 to 200 values");
        }
        for (parameter, name) in [
            ("NetworkInterfaceId", "network-interface-id"),
            ("GroupId", "group-id"),
            ("SubnetId", "subnet-id"),
            ("InstanceId", "instance-id"),
        ] {
            filters.extend(
                Some((name.to_owned(), request.list(parameter))).filter(|(_, ids)| !ids.is_empty()),
            );
        }
        Ok(Self(filters))
    }

    pub fn values(&self, name: &str) -> Option<&Vec<String>> {
        let found = self.0.iter().find(|(key, _)| key == name);
        found.map(|(_, values)| values)
    }

    /// The values of a filter that has no wildcard.
    pub fn exact(&self, name: &str) -> Option<&Vec<String>> {
        self.0
            .iter()
            .find(|(key, values)| {
                key == name && !values.iter().any(|value| value.contains(['*', '?']))
            })
            .map(|(_, values)| values)
    }

    pub fn pass(&self, fields: &[(&str, &str)], tags: &Tags) -> bool {
        self.0.iter().all(|(name, patterns)| {
            let own = fields
                .iter()
                .filter(|(field, _)| field == name)
                .map(|(_, value)| *value);
            let tagged = name
                .strip_prefix("tag:")
                .and_then(|key| tags.get(key))
                .into_iter()
                .chain(tags.keys().filter(|_| name == "tag-key"));
            own.chain(tagged.map(String::as_str))
                .any(|text| patterns.iter().any(|pattern| fits(pattern, text)))
        })
    }
}

/// Whether text fits a pattern in which `*` stands for any characters and `?` for one.
fn fits(mut pattern: &str, mut text: &str) -> bool {
    // What follows the latest `*`, and the text that this was last tried on.
    let mut retry = None;
    loop {
        let (mut wanted, mut found) = (pattern.chars(), text.chars());
        match (wanted.next(), found.next()) {
            (None, None) => return true,
            (Some('*'), _) => {
                pattern = wanted.as_str();
                retry = Some((pattern, text));
            }
            (Some(one), Some(other)) if one == '?' || one == other => {
                (pattern, text) = (wanted.as_str(), found.as_str());
            }
            _ => {
                let Some((rest, tried)) = retry else {
                    return false;
                };
                let mut shorter = tried.chars();
                if shorter.next().is_none() {
                    return false;
                }
                (pattern, text) = (rest, shorter.as_str());
                retry = Some((pattern, text));
            }
        }
    }
}
