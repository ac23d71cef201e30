//! Findings as one message on which a person can act without the log.

use serde_json::json;

use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Category;
use crate::core::model::problem::{Code, Reason, Status};
use crate::core::plan::outcome::Outcome;

use crate::core::{count, join, shell_words};
use crate::support::log::plain;

/// In characters. It is the limit of AWS's chat integration, and fits in a line of OCI's log.
pub const LONGEST_TEXT: usize = 8000;
/// What is kept of it for the title, the markup and the line that ends a digest.
const RESERVE: usize = 600;

const LONGEST_FIELD: usize = 900;
/// SNS's limit for a subject.
const LONGEST_TITLE: usize = 99;
/// A title has no room for an OCID.
const LONGEST_IN_TITLE: usize = 25;

pub struct Message {
    /// Printable ASCII, with none of a user's text.
    pub title: String,
    body: String,
    commands: Vec<String>,
}

impl Message {
    /// `None` if there are no findings. They are all of one account and region.
    pub fn of(findings: &[Outcome]) -> Option<Self> {
        let first = findings.first()?;
        let place = [&first.account, &first.region].into_iter().flatten();
        let place = join(place.filter(|name| name.len() <= LONGEST_IN_TITLE), ", ");
        let list_all = command(first, &["plan", "--verify"]);
        let (title, commands) = match findings {
            [_] => (
                format!("{} ({place})", headline(first)),
                vec![next_command(first)],
            ),
            _ => (
                format!("{} in {place}", count(findings.len(), "finding")),
                vec![list_all.clone()],
            ),
        };
        let mut body = fields(&[
            ("Account", first.account.clone()),
            ("Region", first.region.clone()),
        ]);
        for (shown, finding) in findings.iter().enumerate() {
            let section = section(finding);
            let section: String = section.chars().take(LONGEST_TEXT - 2 * RESERVE).collect();
            if body.chars().count() + section.chars().count() > LONGEST_TEXT - RESERVE {
                let rest = count(findings.len() - shown, "more finding");
                body.push_str(&format!(
                    "\nThis message is cut, and leaves out {rest}. To list them all: {list_all}\n"
                ));
                break;
            }
            body.push_str(&format!("\n{section}"));
        }
        let title = format!("mountlink: {title}").replace(|c: char| !matches!(c, ' '..='~'), "?");
        Some(Self {
            title: title.chars().take(LONGEST_TITLE).collect(),
            body,
            commands,
        })
    }

    pub fn text(&self) -> String {
        format!("{}\n\n{}", self.title, self.body)
    }

    /// A custom notification of Amazon Q Developer in chat applications.
    pub fn chat(&self) -> String {
        let steps = self
            .commands
            .iter()
            .map(|command| format!("`{}`", without_markup(command)));
        let content = json!({
            "textType": "client-markdown",
            "title": without_markup(&self.title),
            "description": format!("```\n{}```", without_markup(&self.body)),
            "nextSteps": Vec::from_iter(steps),
        });
        json!({"version": "1.0", "source": "custom", "content": content}).to_string()
    }
}

/// A code block stops emphasis, but Slack finds mentions and links even there. So the characters that make those, or that
/// would end the block, are replaced by ones that look alike.
fn without_markup(text: &str) -> String {
    let following = text.chars().skip(1).chain([' ']);
    let harmless = |(c, next): (char, char)| match (c, next) {
        ('<', _) => '‹',
        ('>', _) => '›',
        ('`', _) => '\'',
        ('@', _) => '＠',
        ('&', _) => '＆',
        ('#', _) => '＃',
        (':', '/') => '꞉',
        (']', '(') => '］',
        ('.', next) if next.is_alphabetic() => '․',
        _ => c,
    };
    text.chars().zip(following).map(harmless).collect()
}

fn headline(finding: &Outcome) -> String {
    let subject = match finding.resource.as_deref() {
        Some(id) if id.len() <= LONGEST_IN_TITLE => id,
        Some(_) if is_storage(finding) => "storage",
        Some(_) => "a resource",
        None => "the function",
    };
    if finding.warns_of(Code::Unreachable) {
        format!("{subject} will not mount")
    } else {
        format!("{subject} needs attention")
    }
}

fn section(finding: &Outcome) -> String {
    let resource = finding.resource.as_ref().map(|id| {
        let kind = finding.kind.map(|kind| format!(" ({kind})"));
        let name = finding.name.as_ref().map(|name| format!(", named {name}"));
        format!(
            "{id}{}{}",
            kind.unwrap_or_default(),
            name.unwrap_or_default()
        )
    });
    let owners = match join(finding.owners.iter().map(|owner| owner.name()), ", ") {
        none if none.is_empty() => resource.as_ref().map(|_| "none".to_owned()),
        names => Some(names),
    };
    let (mut causes, mut fixes) = (Vec::new(), Vec::new());
    if let Some(reason) = finding.reason.filter(|_| finding.status >= Status::Refused) {
        causes.push(format!("{reason}: {}", finding.message));
        fixes.extend(remedy(reason).map(str::to_owned));
    } else if finding.has_notice {
        causes.push(finding.message.clone());
    }
    // A diagnosis says all that a look at the ports does.
    let is_said = |code| code == Code::PortsClosed && finding.warns_of(Code::Unreachable);
    for warning in finding
        .alarming_warnings()
        .filter(|warning| !is_said(warning.code))
    {
        causes.push(format!("{}: {}", warning.code, warning.message));
        let usual = match warning.code {
            Code::DriverWithoutOwner => Some("tag it mountlink:cluster=NAME"),
            Code::PortsClosed => {
                Some("add an inbound rule for those ports, from the group of the owner's nodes")
            }
            _ => fixes
                .is_empty()
                .then_some("follow the cause; the next command says more"),
        };
        fixes.extend(warning.fix.clone().or(usual.map(str::to_owned)));
    }
    let explains = finding.warns_of(Code::Unreachable)
        || finding.warns_of(Code::PortsClosed)
        || finding.reason == Some(Reason::Contested);
    let calls = finding
        .changed_by
        .iter()
        .chain(&finding.also_changed_by)
        .filter(|_| explains);
    let calls = Vec::from_iter(calls.map(ToString::to_string));
    let note = calls
        .first()
        .map(|_| "the fault was found after that, and may be older".to_owned());

    let noun = if is_storage(finding) {
        "Storage"
    } else {
        "Subject"
    };
    let mut all = vec![(noun, resource), ("Owner", owners)];
    all.extend(causes.into_iter().map(|cause| ("Cause", Some(cause))));
    all.extend(calls.into_iter().map(|call| ("After", Some(call))));
    all.extend([
        ("Note", note),
        ("Fix", (!fixes.is_empty()).then(|| fixes.join("; "))),
        ("Next", Some(next_command(finding))),
    ]);
    fields(&all)
}

/// Each on a line of its own, which no value can end.
fn fields(fields: &[(&str, Option<String>)]) -> String {
    let line = |(name, value): &(&str, Option<String>)| {
        let mut value = plain(value.as_ref()?);
        if let Some((end, _)) = value.char_indices().nth(LONGEST_FIELD) {
            value.replace_range(end.., "...");
        }
        Some(format!("{:<9}{value}\n", format!("{name}:")))
    };
    fields.iter().filter_map(line).collect()
}

fn is_storage(finding: &Outcome) -> bool {
    finding
        .kind
        .is_some_and(|kind| kind.category() == Category::Storage)
}

fn next_command(finding: &Outcome) -> String {
    match finding.resource.as_deref() {
        Some(id) if is_storage(finding) && finding.status < Status::Refused => {
            command(finding, &["explain", id])
        }
        Some(id) => command(finding, &["plan", id]),
        None => command(finding, &["doctor"]),
    }
}

fn command(finding: &Outcome, words: &[&str]) -> String {
    let place = match (finding.cloud, &finding.account, &finding.region) {
        (Cloud::Aws, _, Some(region)) => vec!["--region", region],
        (Cloud::Oci, _, Some(region)) => vec!["--cloud", "oci", "--region", region],
        (Cloud::Gcp, Some(project), _) => vec!["--project", project],
        _ => Vec::new(),
    };
    shell_words(&[&["mountlink"], words, &place].concat())
}

/// `docs/reference/outcomes.md` has these at length.
fn remedy(reason: Reason) -> Option<&'static str> {
    use Reason::*;
    Some(match reason {
        Contested => {
            "decide whether the removal was meant, and run one of the commands in the cause, in this region"
        }
        GroupLimit => "detach a group, or raise the quota and max_groups",
        TagLimit => "remove as many tags or owners as the cause says",
        GroupNotFound => "create the group, or correct its selector",
        AmbiguousOwner => "tag the storage mountlink:cluster=NAME",
        AmbiguousGroup => "select the group by its id, or rename one",
        UnknownRecord => {
            "upgrade mountlink if a later version wrote the tag; otherwise correct or remove it"
        }
        Locked => "remove the lock",
        LastGroup => "attach another group, and release again",
        ReleaseInDoubt => "if nothing needs the group, run the release that the cause names",
        SecondClusterGroup => "take the cluster's tag off the extra group",
        SchemaMismatch => "correct the add-on's values, or upgrade the add-on",
        UpdateFailed => {
            "mend the add-on's health issues, and run `mountlink apply --resume` for it"
        }
        NoWorkloadIdentity => "switch on Workload Identity",
        AccessDenied => "grant the function the permission that the cause names",
        BadEvent => "correct whatever sent the event",
        CloudError => "the next sweep tries again; if the error lasts, mend what it names",
        NoOwner | NoStorageGroup | Ignored | Released | Gone | FailedCall | IrrelevantEvent
        | NotInRegion | ClusterAlive | AlreadyAdmitted | NotReady | Busy | Throttled => {
            return None;
        }
    })
}
