//! Names resources. A name depends on nothing but its own resource, so it is the same in every run and selection.

use crate::core::short_hash;

const LONGEST_LABEL: usize = 40;

/// What people call the resource, if anything, and then what sets it apart: an AWS id, or the hash of any other.
pub fn of(label: &str, id: &str) -> String {
    let is_plain = |part: &str| {
        !part.is_empty()
            && part
                .bytes()
                .all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
    };
    let suffix = match id.split_once('-') {
        Some((service, rest)) if is_plain(service) && is_plain(rest) => format!("{service}_{rest}"),
        // The end of a File Storage OCID is the same across an availability domain, so it would not do.
        _ => short_hash(id, 6),
    };
    let kept = label
        .chars()
        .filter(|c| c.is_ascii() || !c.is_alphabetic())
        .take(LONGEST_LABEL);
    let label = kept.collect::<String>().to_ascii_lowercase();
    let words = label
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let name = crate::core::join(words.chain([suffix.as_str()]), "_");
    if name.starts_with(|c: char| c.is_ascii_digit()) {
        format!("_{name}")
    } else {
        name
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LABEL: &str = r"(fs|a|0|_|-|(?s:.)){0,6}";
    const ID: &str = r"f(s|smt)-[0aA_-]{1,3}|ocid1\.export\.[a0._-]{1,3}sameendingforall";

    proptest! {
        #[test]
        fn a_name_is_an_ascii_identifier(label in ".{0,300}", id in ".*") {
            let name = of(&label, &id);
            prop_assert!(name.is_ascii() && hcl_edit::Ident::try_new(name).is_ok());
        }

        #[test]
        fn two_resources_never_share_a_name(label in LABEL, other_label in LABEL, id in ID, other in ID) {
            prop_assume!(id != other);
            prop_assert_ne!(of(&label, &id), of(&label, &other));
            prop_assert_ne!(of(&label, &id), of(&other_label, &other));
        }
    }

    /// People's states hold these names, so a new release must not change them.
    #[test]
    fn names_stay_as_they_are() {
        assert_eq!(of("", "fs-0a1b"), "fs_0a1b");
        assert_eq!(of("Prod: données", "fs-0a1b"), "prod_donnes_fs_0a1b");
        assert_eq!(of("/2024", "abc"), "_2024_ba7816bf8f01");
    }
}
