//! Fields that are sent together.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Button, Text,
    element::{aside, plain, with},
};

/// The most that Lark allows.
const INPUT_CHARS: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Form {
    pub fields: Vec<Field>,
    pub submit: Submit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Field {
    Label(Text),
    /// Comes back as the chosen option's index, in a string, or a list of them.
    Select {
        name: String,
        hint: Text,
        options: Vec<Text>,
        multiple: bool,
    },
    Input {
        name: String,
        hint: Text,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submit {
    pub name: String,
    pub button: Button,
}

impl Form {
    pub(crate) fn texts(&mut self) -> impl Iterator<Item = &mut Text> {
        self.fields.iter_mut().flat_map(|field| match field {
            Field::Label(text) | Field::Input { hint: text, .. } => vec![text],
            Field::Select { hint, options, .. } => options.iter_mut().chain([hint]).collect(),
        })
    }

    pub(crate) fn to_json(&self) -> Value {
        let Submit { name, button } = &self.submit;
        let submit = json!({
            "tag": "button", "type": button.style, "text": plain(&button.label),
            "name": name, "form_action_type": "submit", "value": button.value,
        });
        let elements: Vec<_> = self.fields.iter().map(Field::to_json).chain([submit]).collect();
        json!({ "tag": "form", "name": "form", "elements": elements })
    }
}

impl Field {
    fn to_json(&self) -> Value {
        let control =
            |tag, name, hint| json!({ "tag": tag, "name": name, "placeholder": plain(hint), "width": "fill" });
        match self {
            Self::Label(text) => aside(text),
            Self::Input { name, hint } => with(control("input", name, hint), "max_length", INPUT_CHARS),
            Self::Select { name, hint, options, multiple } => {
                let tag = if *multiple { "multi_select_static" } else { "select_static" };
                let option = |(index, text): (usize, _)| json!({ "text": plain(text), "value": index.to_string() });
                with(control(tag, name, hint), "options", options.iter().enumerate().map(option).collect::<Vec<_>>())
            }
        }
    }
}
