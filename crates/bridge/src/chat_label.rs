//! Which chat something happened in, for the settings page, which puts the names to the ids.

use serde::Serialize;
use ts_rs::TS;

use crate::{core::Core, routing::Place};

#[derive(Clone, Debug, Serialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[ts(export)]
pub enum ChatLabel {
    /// We know whose it is once it has had a session or a setting of its own.
    Direct {
        person: Option<String>,
    },
    Group {
        id: String,
        thread: bool,
    },
    Comment,
}

impl ChatLabel {
    /// `None` for a place that stands in for a chat that we do not know.
    pub fn of(core: &Core, place: &Place) -> Option<Self> {
        if place.chat.is_empty() {
            None
        } else if place.is_comment() {
            Some(Self::Comment)
        } else if place.direct {
            let record = core.app().and_then(|app| app.sessions.record(place));
            Some(Self::Direct { person: record.map(|record| record.origin.sender.to_string()) })
        } else {
            Some(Self::Group { id: place.chat.to_string(), thread: place.thread.is_some() })
        }
    }
}
