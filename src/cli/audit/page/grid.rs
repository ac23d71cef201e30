//! Which columns the matrix has, and what each of its cells says.

use std::collections::{BTreeMap, BTreeSet};

use super::dotted;
use crate::cli::output::plain;
use crate::commands::audit::row::Row;
use crate::commands::audit::{Audited, Place};
use crate::core::model::cluster::Cluster;
use crate::core::model::ids::short_id;
use crate::diagnosis::audit::report::{ClusterReachability, Code};
use crate::diagnosis::finding::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    OwnerMounts,
    OwnerCannot,
    OwnerUnknown,
    OtherMounts,
    OtherConnects,
    OtherUnknown,
    OtherCannot,
    NotAdmitted,
    NotChecked,
}

impl Cell {
    fn of(reached: &ClusterReachability, is_owner: bool) -> Self {
        match (is_owner, reached.reachable) {
            (true, Verdict::Yes) => Self::OwnerMounts,
            (true, Verdict::No) => Self::OwnerCannot,
            (true, Verdict::Unknown) => Self::OwnerUnknown,
            (false, Verdict::Yes) => Self::OtherMounts,
            (false, _) if reached.connects => Self::OtherConnects,
            (false, Verdict::Unknown) => Self::OtherUnknown,
            (false, Verdict::No) => Self::OtherCannot,
        }
    }

    /// Whether the cluster owns the storage or may reach it.
    pub fn is_use(self) -> bool {
        !matches!(
            self,
            Self::OtherCannot | Self::NotAdmitted | Self::NotChecked
        )
    }
}

/// An account and a region.
type Home<'a> = (Option<&'a str>, Option<&'a str>);

/// The clusters of one account in one region.
pub struct Group<'a> {
    home: Home<'a>,
    is_audited: bool,
    pub label: String,
    pub width: usize,
}

pub struct Column {
    pub group: usize,
    /// It tells the cluster from the others of its group.
    pub label: String,
}

pub struct Grid<'a> {
    pub groups: Vec<Group<'a>>,
    pub columns: Vec<Column>,
    pub shows_places: bool,
    indexes: BTreeMap<(Home<'a>, &'a str), usize>,
}

impl<'a> Grid<'a> {
    pub fn of(audited: &'a Audited) -> Self {
        let mut homes = BTreeMap::<Home, (Option<&str>, BTreeMap<&str, &str>)>::new();
        let mut add = |home, profile, cluster: &'a Cluster| {
            let (_, names) = homes.entry(home).or_insert((profile, BTreeMap::new()));
            names.insert(cluster.identity(), cluster.name());
        };
        let mut audited_homes = BTreeSet::new();
        for place in &audited.places {
            let home = home_of_place(place, &audited.rows);
            audited_homes.extend(place.failure.is_none().then_some(home));
            for cluster in &place.clusters {
                add(home, place.profile.as_deref(), cluster);
            }
        }
        for row in &audited.rows {
            let owners = placed_owners(row);
            let listed = row.report.clusters.iter().map(|reached| &reached.cluster);
            for cluster in owners.chain(listed) {
                let (account, profile) = row.home_of(cluster);
                add((account, row.region.as_deref()), profile, cluster);
            }
        }

        let mut grid = Self {
            groups: Vec::new(),
            columns: Vec::new(),
            shows_places: audited.places.len() > 1 || homes.len() > 1,
            indexes: BTreeMap::new(),
        };
        for (home, (profile, names)) in homes {
            let mut clusters = Vec::from_iter(names.into_iter().map(|(id, name)| (name, id)));
            clusters.sort_unstable();
            for namesakes in clusters.chunk_by(|(a, _), (b, _)| a == b) {
                for (name, identity) in namesakes {
                    grid.indexes.insert((home, identity), grid.columns.len());
                    grid.columns.push(Column {
                        group: grid.groups.len(),
                        label: match namesakes {
                            [_] => plain(name),
                            _ => plain(format!("{name} …{}", short_id(identity))),
                        },
                    });
                }
            }
            grid.groups.push(Group {
                home,
                is_audited: audited_homes.contains(&home),
                label: dotted([profile, home.0, home.1]),
                width: clusters.len(),
            });
        }
        grid
    }

    /// It tells the cluster from all others.
    pub fn title(&self, column: &Column) -> String {
        if self.shows_places {
            format!("{} ({})", column.label, self.groups[column.group].label)
        } else {
            column.label.clone()
        }
    }

    /// One for each column.
    pub fn cells(&self, row: &Row) -> Vec<Cell> {
        let (report, is_whole) = (&row.report, is_checked_in_full(row));
        let mut cells = Vec::with_capacity(self.columns.len());
        for group in &self.groups {
            let (account, region) = group.home;
            let was_seen = region == row.region.as_deref()
                && (group.is_audited || account == row.account.as_deref());
            let unlisted = if is_whole && was_seen {
                Cell::NotAdmitted
            } else {
                Cell::NotChecked
            };
            cells.resize(cells.len() + group.width, unlisted);
        }
        let index = |cluster: &Cluster| {
            let home = (row.home_of(cluster).0, row.region.as_deref());
            self.indexes[&(home, cluster.identity())]
        };
        let owners = Vec::from_iter(placed_owners(row).map(index));
        for owner in &owners {
            cells[*owner] = if report.clusters.is_empty() && row.has(Code::Unreachable) {
                Cell::OwnerCannot
            } else {
                Cell::OwnerUnknown
            };
        }
        for reached in &report.clusters {
            let column = index(&reached.cluster);
            let is_owner = owners.contains(&column);
            let may_be_owner = !is_owner
                && report.owners.iter().any(|owner| {
                    owner.name() == reached.cluster.name() && !is_placed(row, &owner.cluster)
                });
            cells[column] = if may_be_owner {
                Cell::OwnerUnknown
            } else {
                Cell::of(reached, is_owner)
            };
        }
        cells
    }
}

/// Whether it is known which account's cluster an owner is. With only one account read, it is taken for that one's.
fn is_placed(row: &Row, owner: &Cluster) -> bool {
    let report = &row.report;
    report.storage.location.profile.is_none()
        || report
            .clusters
            .iter()
            .any(|reached| reached.cluster == *owner)
}

fn placed_owners(row: &Row) -> impl Iterator<Item = &Cluster> {
    let owners = row.report.owners.iter().map(|owner| &owner.cluster);
    owners.filter(|owner| is_placed(row, owner))
}

/// Whether the clusters that a row leaves out were tried. Ignored storage has no finding to show that it has failed, or
/// that a read did, so there an empty list proves nothing.
pub fn is_checked_in_full(row: &Row) -> bool {
    let may_have_failed = row.has(Code::Unreachable) || row.report.is_ignored;
    !(row.has(Code::Unverified) || (may_have_failed && row.report.clusters.is_empty()))
}

/// Its storage may know what a place does not.
pub fn home_of_place<'a>(place: &'a Place, rows: &'a [Row]) -> Home<'a> {
    let (account, region) = (place.account.as_deref(), place.region.as_deref());
    let is_here = |row: &&Row| {
        row.profile == place.profile && (region.is_none() || row.region == place.region)
    };
    let row = rows.iter().find(is_here);
    (
        account.or_else(|| row?.account.as_deref()),
        region.or_else(|| row?.region.as_deref()),
    )
}
