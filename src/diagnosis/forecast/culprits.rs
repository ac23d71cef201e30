//! Which of a plan's many changes do some harm: the fewest without which it is gone.

use std::collections::BTreeSet;

use crate::core::model::inventory::Evidence;

/// More would not help whoever reads the finding.
pub const MOST: usize = 5;

/// `is_harmed` judges the plan without some changes. It must be false for all the suspects together.
pub fn among(
    suspects: &[usize],
    is_harmed: impl Fn(BTreeSet<usize>) -> Evidence<bool>,
) -> Evidence<BTreeSet<usize>> {
    let (mut found, mut rest) = (BTreeSet::new(), suspects);
    while !rest.is_empty() && (found.is_empty() || is_harmed(found.clone())?) {
        if found.len() == MOST {
            return Ok(found);
        }
        // Leaving out the first `enough` as well ends the harm, and leaving out the first `too_few` does not.
        let (mut too_few, mut enough) = (0, rest.len());
        while enough - too_few > 1 {
            let middle = too_few.midpoint(enough);
            match is_harmed(found.iter().chain(&rest[..middle]).copied().collect())? {
                true => too_few = middle,
                false => enough = middle,
            }
        }
        found.insert(rest[too_few]);
        rest = &rest[..too_few];
    }
    // A change that another one makes up for looks harmful while that other is left out.
    for suspect in found.clone() {
        let others = &found - &BTreeSet::from([suspect]);
        if !others.is_empty() && !is_harmed(others.clone())? {
            found = others;
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_each_change_that_does_harm_and_none_that_is_made_up_for() {
        let all = Vec::from_iter(0..40);
        let two = among(&all, |without| {
            Ok(!(without.contains(&3) && without.contains(&31)))
        });
        assert_eq!(two, Ok([3, 31].into()));
        // 30 deletes a rule that 10 brings back.
        let moved = among(&all, |without| {
            Ok(!without.contains(&2) || without.contains(&10) && !without.contains(&30))
        });
        assert_eq!(moved, Ok([2].into()));
    }
}
