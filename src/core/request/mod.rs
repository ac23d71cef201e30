//! What a planner is asked to do, and what the run that asks has done so far.

pub mod change;
pub mod cluster_event;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use self::cluster_event::Ending;
use super::config::{Config, WhenRemoved};
use super::model::caller::Caller;
use super::model::ids::{Attachment, GroupId, ResourceRef};
use super::model::record::Hold;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Intent {
    Attach,
    /// Attach, also what is released or contested.
    Resume,
    Release(Scope),
    /// Release for the clusters that an event asks about, if they are gone.
    Teardown(Ending),
}

impl Intent {
    pub fn is_release(&self) -> bool {
        matches!(self, Self::Release(_) | Self::Teardown(_))
    }
}

/// What to release. A field that is not set covers everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub cluster: Option<String>,
    pub group: Option<GroupId>,
}

/// What one run has done to one resource in its earlier rounds.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// Groups whose attachment or removal the cloud has accepted. No such write is planned again.
    pub moved: BTreeSet<Attachment>,
    /// Attachments of another run that this run's write replaced, and that it has to put back.
    pub overwritten: BTreeSet<Attachment>,
    /// What each interface's record said of each group when this run first saw it there.
    pub first_seen: BTreeMap<Attachment, Hold>,
    /// Whether the cloud has accepted an update of a setting.
    pub updated: bool,
    /// Whether the cloud has denied the removal of tags from an interface.
    pub may_not_untag: bool,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub resource: &'a ResourceRef,
    pub config: &'a Config,
    pub intent: &'a Intent,
    /// Whether the plan will be carried out.
    pub write: bool,
    /// Whether only a list named the resource. Then what its tags rule out gets no closer look.
    pub is_swept: bool,
    /// Whether a person will read the plan, so that it is worth some further warnings.
    pub advises: bool,
    /// Whether an event says that somebody has just updated the resource.
    pub follows_update: bool,
    pub callers: &'a [Caller],
    /// Mount targets, access points and exports that fresh events say exist. A stale list may lack them.
    pub created: &'a [String],
    pub history: &'a History,
    pub now: Timestamp,
}

impl<'a> Request<'a> {
    /// A request that no event made, and that is not carried out.
    pub fn to_look_at(
        resource: &'a ResourceRef,
        config: &'a Config,
        intent: &'a Intent,
        now: Timestamp,
    ) -> Self {
        static NOTHING_DONE: History = History {
            moved: BTreeSet::new(),
            overwritten: BTreeSet::new(),
            first_seen: BTreeMap::new(),
            updated: false,
            may_not_untag: false,
        };
        Self {
            resource,
            config,
            intent,
            write: false,
            is_swept: false,
            advises: false,
            follows_update: false,
            callers: &[],
            created: &[],
            history: &NOTHING_DONE,
            now,
        }
    }

    /// Whether what somebody removed or reverted is applied again.
    pub fn overrules(&self) -> bool {
        *self.intent == Intent::Resume || self.config.when_removed == WhenRemoved::Reattach
    }
}
