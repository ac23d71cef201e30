//! Reads the scenarios and the files of events that `replay` is given.

use std::path::{Path, PathBuf};

use anyhow::{Error, Result, bail};

use crate::commands::events::{self, Event};
use crate::commands::options::Common;
use crate::commands::session::{read_config, read_world};
use crate::core::config::Config;
use crate::sandbox::world::World;
use crate::sandbox::{EXAMPLE_EVENTS, EXAMPLE_WORLD};

pub struct Scenario {
    pub title: String,
    pub world: World,
    pub config: Config,
    pub events: Vec<Event>,
    /// Where its expected outcomes are, or would be.
    pub expected: Option<PathBuf>,
}

/// Reads everything before anything runs, so that bad input gives no half result.
pub fn load(common: &Common, paths: &[PathBuf], bless: bool) -> Result<Vec<Scenario>> {
    let (folders, files): (Vec<&PathBuf>, Vec<&PathBuf>) =
        paths.iter().partition(|path| path.is_dir());
    if bless && !files.is_empty() {
        bail!(
            "--bless rewrites a scenario folder's expected outcomes, and {} is not a folder",
            files[0].display()
        );
    }
    let mut scenarios = Vec::new();
    for folder in folders {
        let inner: Vec<PathBuf> = entries(folder)?
            .into_iter()
            .filter(|path| path.join("world.yaml").exists())
            .collect();
        let is_collection = !inner.is_empty() && !folder.join("world.yaml").exists();
        for folder in if is_collection {
            inner
        } else {
            vec![folder.clone()]
        } {
            scenarios.push(load_folder(common, &folder)?);
        }
    }
    if paths.is_empty() || !files.is_empty() {
        let (title, events, world) = match paths {
            [] => (
                "the built-in example".to_owned(),
                events::parse(EXAMPLE_EVENTS)?,
                EXAMPLE_WORLD,
            ),
            _ => {
                let events = events::read(&files)?;
                (
                    crate::core::join(files.iter().map(|file| file.display()), ", "),
                    events,
                    "about: Nothing exists in this sandbox. Describe what should with --world.",
                )
            }
        };
        let world = common
            .world
            .as_deref()
            .map_or_else(|| World::parse(world).map_err(Error::msg), read_world)?;
        scenarios.push(Scenario {
            title,
            config: read_config(common, common.world.as_deref(), Some(&world))?,
            world,
            events,
            expected: None,
        });
    }
    Ok(scenarios)
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = std::fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn load_folder(common: &Common, folder: &Path) -> Result<Scenario> {
    let world = read_world(common.world.as_deref().unwrap_or(folder))?;
    let (mut events, files) = (Vec::new(), entries(folder)?);
    for (file, name) in files
        .iter()
        .filter_map(|file| Some((file, file.file_name()?.to_str()?)))
    {
        if name.starts_with("event")
            && [".json", ".jsonl", ".gz"]
                .iter()
                .any(|end| name.ends_with(end))
        {
            events.extend(events::read(&[file])?);
        } else if ["config.yml", "config.json"].contains(&name) {
            bail!("{} would not be read: name it config.yaml", file.display());
        }
    }
    if events.is_empty() {
        bail!("{} has no events.json", folder.display());
    }
    let (title, expected) = (
        folder.display().to_string(),
        Some(folder.join("expected.json")),
    );
    Ok(Scenario {
        title,
        config: read_config(common, Some(folder), Some(&world))?,
        world,
        events,
        expected,
    })
}
