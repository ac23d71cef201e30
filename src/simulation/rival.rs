//! Terraform and its users, who know nothing of mountlink.

use super::dice::Dice;
use super::picture::{Picture, RESULT};
use super::setup::{MOST_GROUPS, Setup};

/// Makes the rival's change with this number.
pub fn act(picture: &mut Picture, number: usize, setup: Setup, dice: &mut Dice) {
    let endpoint = dice.pick(&Vec::from_iter(picture.endpoints.keys().cloned()));
    match dice.below(6) {
        0 | 1 => {
            let groups = &mut picture.endpoint_mut(&endpoint).groups;
            if groups.len() < MOST_GROUPS {
                groups.insert(setup.group(&format!("rival{}", number % 3)));
            }
        }
        2 => apply(picture, &endpoint),
        3 | 4 => drop(
            picture
                .storage_tags_mut()
                .insert("mountlink:cluster".into(), "dev prod".into()),
        ),
        _ => drop(
            picture
                .storage_tags_mut()
                .insert(format!("note{number}"), "theirs".into()),
        ),
    }
}

/// Restores an endpoint's declared list, and on AWS strips the file system's undeclared tags.
pub fn apply(picture: &mut Picture, endpoint: &str) {
    picture
        .endpoint_mut(endpoint)
        .groups
        .retain(|group| group.contains("default") || group.contains("rival"));
    if let Some(tags) = &mut picture.file_system_tags {
        tags.retain(|key, _| !key.starts_with(RESULT));
    }
}
