//! A world as YAML that reads back the same, and that is safe to show in a terminal.

use serde_json::Value;

use crate::core::join;
use crate::support::log;

/// All but the plainest text goes in double quotes, the one style in which any character can be escaped. The writer
/// has no way to ask that for a key. So such text gets a NUL in front, which forces the style and is then taken away.
pub fn write(world: &Value) -> Result<String, serde_saphyr::SerializeError> {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    let text = serde_saphyr::to_string_with_options(&marked(world), options)?;
    // Inside such text a quote comes after a backslash, so one after a space opens it.
    let text = text.replace(r#" "\0"#, r#" ""#);
    Ok(join(text.lines().map(log::with_unicode_escapes), "\n"))
}

fn marked(value: &Value) -> Value {
    let mark = |text: &str| {
        let is_plain = text
            .chars()
            .all(|c| c.is_alphanumeric() || " -_./:".contains(c));
        format!("{}{text}", if is_plain { "" } else { "\0" })
    };
    match value {
        Value::Object(members) => members
            .iter()
            .map(|(key, it)| (mark(key), marked(it)))
            .collect(),
        Value::Array(items) => items.iter().map(marked).collect(),
        Value::String(text) => mark(text).into(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::core::steers_terminal;
    use crate::sandbox::world::World;

    fn assert_reads_back(key: &str, value: &str) {
        let group = json!({"name": value, "tags": {key: value}});
        let text =
            write(&json!({"aws": {"groups": {"sg-1": group}}, "kubernetes": [{key: value}]}))
                .unwrap();
        assert!(
            !text.replace('\n', "").contains(steers_terminal),
            "{text:?}"
        );
        let world = World::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        let read = &world.aws.groups["sg-1"];
        assert_eq!((&*read.name, &*read.tags[key]), (value, value), "{text}");
        assert_eq!(world.kubernetes, [json!({key: value})], "{text}");
    }

    #[test]
    fn text_that_yaml_has_a_meaning_for_stays_text() {
        let texts = "|<<|=|~|null|Null|on|No|y|true|007|0x1f|1e3|1_000|1:30|.inf|-|- a|a: b|a:|:a|a #b|2026-01-01|*a|&a|!a|%a|@a|---|...| a|a |a\nb|\t|\u{1b}[2J|\u{85}|\u{9b}|\u{2028}|\u{202e}|\u{feff}|'|\"|\\|\0|a \"\0|a \"\\0|[a]|{a}|?";
        for text in texts.split('|') {
            assert_reads_back(text, text);
        }
    }

    proptest! {
        #[test]
        fn any_tag_reads_back(key in any::<String>(), value in "(?s).{0,200}") {
            assert_reads_back(&key, &value);
        }
    }
}
