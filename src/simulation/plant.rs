//! Faults that the checker must catch. Each is planted on the wire, so that the cloud sees a handler that has it.

use super::setup;
use crate::core::model::Cloud;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Plant {
    /// The list that is sent has only the chosen groups.
    ReplaceForUnion,
    /// `pending` reaches the cloud only after the list does.
    AttachBeforeRecord,
    /// The list is not read again just before it is replaced.
    NoSecondRead,
    /// `prod-2` passes for `prod`.
    LooseMatch,
    /// `held` is never recognised, so every run writes it.
    WritesEveryTime,
    NoIfMatch,
    /// The PUT has only mountlink's tags.
    ReplacesTags,
}

impl Plant {
    /// Each with the breach that it must be caught as.
    pub const ALL: [(Self, &str); 7] = [
        (Self::ReplaceForUnion, "foreign group lost"),
        (Self::AttachBeforeRecord, "attached unrecorded"),
        (Self::NoSecondRead, "foreign group lost"),
        (Self::LooseMatch, "group that the operator did not choose"),
        (Self::WritesEveryTime, "no convergence"),
        (Self::NoIfMatch, "foreign"),
        (Self::ReplacesTags, "foreign tag lost"),
    ];

    pub fn suits(self, seed: u64) -> bool {
        matches!(self, Self::NoIfMatch | Self::ReplacesTags)
            == (setup::cloud_of(seed) == Cloud::Oci)
    }
}
