//! The command `replay`: delivers events to the engine on a sandbox, as each cloud would, on virtual time.

pub mod delivery;
pub mod expected;
pub mod scenario;

use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;

use self::delivery::{Delivery, deliver};
use self::scenario::Scenario;
use super::events::Event;
use super::options::{Common, Profiles};
use super::session::{Session, on_cloud};
use crate::core::catalog::clouds::Cloud;
use crate::core::config::Mode;
use crate::core::model::problem::Status;
use crate::core::plan::outcome::Outcome;
use crate::engine::Provider;
use crate::sandbox::tag_changes::ChangedTag;

pub enum Step<'a> {
    Delivered(&'a Delivery),
    /// With the result tags that it has set, changed or deleted.
    EventEnded(&'a [ChangedTag]),
}

pub struct Played {
    /// Its sandbox is as the events left it.
    pub session: Session,
    /// Kept only for a scenario's folder. Deliveries that repeat the one before are left out.
    pub outcomes: Vec<Outcome>,
    /// Whether some event's last delivery was waiting, refused or failed.
    pub ends_in_trouble: bool,
}

pub async fn play(
    common: &Common,
    scenario: Scenario,
    show: &mut dyn FnMut(Step),
) -> Result<Played> {
    let Scenario {
        world,
        config,
        events,
        expected,
        ..
    } = scenario;
    let region = common
        .region
        .clone()
        .or_else(|| events.iter().find_map(Event::aws_region));
    let (write, start) = (
        config.mode == Mode::Enforce,
        events
            .iter()
            .find_map(Event::time)
            .unwrap_or_else(Timestamp::now),
    );
    let session = Session::on_sandbox(
        &Common {
            region,
            ..Profiles::default().joined(common, Some(&world))
        },
        world,
        config,
        start,
    )
    .await?;
    let (run, Some(server)) = (session.run.writing(write), &session.server) else {
        bail!("the sandbox did not start")
    };

    let (mut outcomes, mut ends_in_trouble) = (Vec::new(), false);
    for (number, event) in (1..).zip(events) {
        let wait = event
            .time()
            .map_or(Duration::ZERO, |time| run.clock.until(time));
        run.clock.sleep(wait).await;
        server.sandbox().announce_event(number);
        let mut delivered = |delivery: Delivery| {
            show(Step::Delivered(&delivery));
            ends_in_trouble |= delivery.is_last && delivery.outcomes.iter().any(is_trouble);
            if expected.is_some() {
                outcomes.extend(delivery.outcomes);
            }
        };
        let cloud = event.cloud.unwrap_or_else(|| session.default_cloud());
        on_cloud!(session, cloud, provider => deliver(&provider.with(run.clone()), event.body(), &mut delivered).await);
        let mut changed = server.sandbox().take_changed_tags();
        changed.retain(|tag| {
            tag.key.starts_with("mountlink:result:") || tag.key.starts_with("mountlink-result-")
        });
        show(Step::EventEnded(&changed));
    }
    Ok(Played {
        session,
        outcomes,
        ends_in_trouble,
    })
}

/// What a page had no time for is none: it comes back as a task of its own.
fn is_trouble(outcome: &Outcome) -> bool {
    outcome.status >= Status::Refused && !(outcome.cut_short && outcome.event_id.is_none())
}
