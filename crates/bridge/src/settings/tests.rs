use std::fs;

use opencode::Policy;
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::delivery::Pace;

const STRICT: &str =
    "{\n  \"appId\": \"cli_a\",\n  \"owner\": \"ou_a\",\n  \"opencode\": { \"permissions\": \"reject\" }\n}\n";

fn open(content: &str, environment: &Value) -> (TempDir, SettingsService) {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("settings.json"), content).unwrap();
    let options = json!({ "stateDir": dir.path(), "homeDir": dir.path(), "environment": environment });
    let settings = SettingsService::new(&serde_json::from_value(options).unwrap());
    (dir, settings)
}

async fn save(settings: &SettingsService, revision: Option<i64>, values: Value) -> Result<Snapshot, Problem> {
    settings.change(Change { revision, values: serde_json::from_value(values).unwrap() }).await
}

fn on_disk(settings: &SettingsService) -> String {
    fs::read_to_string(&settings.0.path).unwrap()
}

#[test]
fn a_file_from_a_windows_editor_reads_the_same() {
    let (_dir, windows) = open(&format!("\u{feff}{}", STRICT.replace('\n', "\r\n")), &json!({}));
    assert_eq!(windows.get(), open(STRICT, &json!({})).1.get());
    assert_eq!((windows.get().owner.as_deref(), windows.snapshot().broken), (Some("ou_a"), None));
}

#[tokio::test]
async fn a_change_writes_only_its_fields_and_keeps_unknown_keys() {
    let (_dir, settings) = open(r#"{"comment": "mine"}"#, &json!({ "DSH_LARK_OWNER": "ou_b" }));
    assert!(settings.snapshot().warnings[0].en.ends_with("ignored: comment"));
    save(&settings, None, json!({ "monthlyBudget": null, "opencode.model": "a/b" })).await.unwrap();
    let expected = json!({ "comment": "mine", "monthlyBudget": null, "opencode": { "model": "a/b" } });
    assert_eq!(serde_json::from_str::<Value>(&on_disk(&settings)).unwrap(), expected);
    assert_eq!((settings.get().monthly_budget, settings.get().opencode.model.as_deref()), (None, Some("a/b")));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(&settings.0.path).unwrap()) & 0o777, 0o600);
}

#[tokio::test]
async fn a_refused_change_names_its_field_and_saves_nothing() {
    let (_dir, settings) = open(STRICT, &json!({ "DSH_LARK_PACE": "Smooth" }));
    assert_eq!((settings.get().pace, settings.snapshot().fixed["pace"]), (Pace::Smooth, "DSH_LARK_PACE"));
    for (field, value) in [
        ("pace", json!("frugal")),
        ("colour", json!("red")),
        ("domain", json!("slack")),
        ("owner", json!("")),
        ("workspace", json!("relative")),
        ("workspace", json!("~/missing")),
        ("monthlyBudget", json!(-1)),
        ("opencode.model", json!("bare")),
        ("opencode.permissions", json!(true)),
    ] {
        let problem = save(&settings, None, json!({ "appId": "cli_b", field: value })).await.unwrap_err();
        assert_eq!(problem.field.as_deref(), Some(field));
    }
    assert_eq!(on_disk(&settings), STRICT);
}

#[tokio::test]
async fn two_tabs_collide_only_on_the_same_field() {
    let (_dir, settings) = open("{}", &json!({}));
    let seen = Some(settings.snapshot().revision);
    save(&settings, seen, json!({ "pace": "smooth" })).await.unwrap();
    save(&settings, seen, json!({ "monthlyBudget": 5 })).await.unwrap();
    assert!(save(&settings, seen, json!({ "pace": "frugal" })).await.unwrap_err().text.en.contains("elsewhere"));
    assert_eq!((settings.get().pace, settings.get().monthly_budget), (Pace::Smooth, Some(5)));
}

#[tokio::test]
async fn a_file_that_is_broken_from_the_start_allows_the_least_and_stays_as_it_is() {
    for (content, place) in [
        ("{\n  \"pace\": \"smooth\",\n}", "line 3, column 1"),
        ("", "line 1"),
        ("[]", "line 1"),
        ("{\n\"pace\": \"fast\"}", "“pace” (line 2"),
        (r#"{"owner": "ou_a", "owner": "ou_b"}"#, "duplicate field `owner`"),
        (r#"{"Onwer": "ou_a"}"#, "Did you mean “owner”"),
        (r#"{"permissions": "reject"}"#, "“permissions” inside “opencode”"),
        (r#"{"opencode.model": "a/b"}"#, "“model” inside “opencode”"),
        (r#"{"opencode": {"policy": "reject"}}"#, "opencode.policy"),
    ] {
        let (_dir, settings) = open(content, &json!({ "DSH_LARK_APP_ID": "cli_a" }));
        let broken = settings.unknowable().unwrap();
        assert!(broken.en.contains(place), "{}", broken.en);
        assert_eq!((&settings.get().app_id, settings.get().opencode.permissions), (&None, Policy::Reject));
        assert_eq!(save(&settings, None, json!({ "pace": "smooth" })).await.unwrap_err().text, broken);
        assert_eq!(on_disk(&settings), content);
    }
}

#[tokio::test(start_paused = true)]
async fn hand_edits_are_followed_and_a_broken_one_keeps_the_last_good_settings() {
    let (_dir, settings) = open(STRICT, &json!({}));
    let (good, mut snapshots) = (settings.get(), settings.subscribe());
    tokio::spawn(settings.clone().follow_edits());
    fs::write(&settings.0.path, "{").unwrap();
    snapshots.wait_for(|now| now.broken.is_some()).await.unwrap();
    assert_eq!((settings.get(), settings.unknowable()), (good, None));
    fs::write(&settings.0.path, r#"{"pace": "smooth"}"#).unwrap();
    assert_eq!(snapshots.wait_for(|now| now.broken.is_none()).await.unwrap().values.pace, Pace::Smooth);
}

#[test]
fn the_saved_owner_does_not_carry_over_to_an_app_from_the_environment() {
    let owner = |app_id| open(STRICT, &json!({ "DSH_LARK_APP_ID": app_id })).1.get().owner.clone();
    assert_eq!([owner("cli_a"), owner("cli_b")], [Some("ou_a".into()), None]);
}

#[test]
fn the_manual_lists_every_setting_with_its_default() {
    let manual = include_str!("../../../../docs/settings.md");
    let row = |line: &str| {
        let mut cells = line.strip_prefix("| `")?.split('|').map(|cell| cell.trim().trim_matches('`'));
        Some((cells.next()?.to_owned(), serde_json::from_str::<Value>(cells.next()?).ok()?))
    };
    assert_eq!(manual.lines().filter_map(row).collect::<BTreeMap<_, _>>(), Settings::default().fields());
    for (field, variable) in environment::VARIABLES {
        assert!(manual.lines().any(|line| line.starts_with(&format!("| `{field}`")) && line.contains(variable)));
    }
}

#[test]
fn a_complete_environment_connects_past_a_broken_file_unless_that_may_switch_the_link_off() {
    let environment = json!({ "DSH_LARK_APP_ID": "cli_a", "DSH_LARK_OWNER": "ou_a", "DSH_LARK_WORKSPACE": "/w" });
    let connects = |content| open(content, &environment).1.get().app_id.is_some();
    assert_eq!([connects("{"), connects(r#"{"enabled": false,}"#)], [true, false]);
}
