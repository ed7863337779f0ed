//! A message that does not stream: a command's reply, a receipt, a request.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Button, Form, Text,
    element::{aside, buttons, card, coloured, inert, literal, markdown, plain},
    markdown::defuse,
    text,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tone {
    Info,
    Success,
    Warning,
    Error,
    Muted,
}

impl Tone {
    fn template(self) -> &'static str {
        match self {
            Self::Info => "blue",
            Self::Success => "green",
            Self::Warning => "orange",
            Self::Error => "red",
            Self::Muted => "grey",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Block {
    Line(Text),
    Aside(Text),
    Field(Text, Text),
    /// Shown character for character, such as a command that awaits approval.
    Literal(String),
    /// Card Markdown that is already safe, and the source that stands for it in a text message.
    Fitted {
        element: String,
        source: String,
    },
    Buttons(Vec<Button>),
    Form(Form),
}

/// Every text given to a notice is plain text, and stays so.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    title: Option<(Tone, Text)>,
    mentions: Vec<String>,
    blocks: Vec<Block>,
}

impl From<Text> for Notice {
    fn from(line: Text) -> Self {
        Self::default().line(line)
    }
}

impl Notice {
    pub fn titled(tone: Tone, title: Text) -> Self {
        Self::default().title(tone, title)
    }

    pub fn title(self, tone: Tone, title: Text) -> Self {
        Self { title: Some((tone, title)), ..self }
    }

    /// Notifies the person with this open id.
    pub fn mention(mut self, open_id: &str) -> Self {
        self.mentions.push(open_id.to_owned());
        self
    }

    pub fn line(self, line: Text) -> Self {
        self.with(Block::Line(line))
    }

    pub fn aside(self, line: Text) -> Self {
        self.with(Block::Aside(line))
    }

    /// Fields in a row share one element, so a long list stays within the card's element limit.
    pub fn field(self, name: Text, value: Text) -> Self {
        self.with(Block::Field(name, value))
    }

    pub fn literal(self, text: impl Into<String>) -> Self {
        self.with(Block::Literal(text.into()))
    }

    pub fn buttons(self, buttons: impl IntoIterator<Item = Button>) -> Self {
        let row: Vec<_> = buttons.into_iter().collect();
        // A column set needs a column.
        if row.is_empty() { self } else { self.with(Block::Buttons(row)) }
    }

    pub fn form(self, form: Form) -> Self {
        self.with(Block::Form(form))
    }

    pub(crate) fn with(mut self, block: Block) -> Self {
        self.blocks.push(block);
        self
    }

    /// Masking has to see texts before they are escaped.
    pub fn map_texts(mut self, change: impl Fn(&str) -> String) -> Self {
        let apply = |text: &mut Text| *text = text.map(&change);
        self.title.iter_mut().for_each(|(_, title)| apply(title));
        for block in &mut self.blocks {
            match block {
                Block::Line(text) | Block::Aside(text) => apply(text),
                Block::Field(name, value) => [name, value].into_iter().for_each(apply),
                Block::Literal(text) => *text = change(text),
                Block::Fitted { element, source } => (*element, *source) = (change(element), change(source)),
                Block::Form(form) => form.texts().for_each(apply),
                Block::Buttons(buttons) => buttons.iter_mut().for_each(|button| apply(&mut button.label)),
            }
        }
        self
    }

    pub fn to_card(&self) -> Value {
        let tags: Vec<_> = self.mentions.iter().map(|id| format!("<at id={id}></at>")).collect();
        let mention = (!tags.is_empty()).then(|| markdown(&Text::verbatim(tags.join(" ")))).into_iter();
        let runs = self.blocks.chunk_by(|a, b| matches!((a, b), (Block::Field(..), Block::Field(..))));
        let mut card = card(&self.lines().next().unwrap_or_default(), mention.chain(runs.map(element)).collect());
        if let Some((tone, title)) = &self.title {
            card["header"] = json!({ "title": plain(title), "template": tone.template() });
        }
        card
    }

    /// The same words as a text message, for when Lark refuses the card.
    pub fn to_plain_text(&self) -> String {
        defuse(&self.lines().map(|line| line.both()).collect::<Vec<_>>().join("\n"))
    }

    fn lines(&self) -> impl Iterator<Item = Text> {
        let title = self.title.iter().map(|(_, title)| title.clone());
        title.chain(self.blocks.iter().filter_map(|block| match block {
            Block::Line(text) | Block::Aside(text) => Some(text.clone()),
            Block::Field(name, value) => Some(text!("{}: {}", "{}：{}", name, value)),
            Block::Literal(text) | Block::Fitted { source: text, .. } => Some(Text::verbatim(text)),
            Block::Buttons(_) | Block::Form(_) => None,
        }))
    }
}

fn element(run: &[Block]) -> Value {
    match run {
        [Block::Line(text)] => markdown(&inert(text)),
        [Block::Aside(text)] => aside(text),
        [Block::Literal(text)] => literal(text),
        [Block::Fitted { element, .. }] => markdown(&Text::verbatim(element)),
        [Block::Form(form)] => form.to_json(),
        [Block::Buttons(row)] => buttons(row),
        fields => markdown(&Text::join(fields.iter().filter_map(field_line), "\n")),
    }
}

fn field_line(block: &Block) -> Option<Text> {
    let Block::Field(name, value) = block else { return None };
    Some(Text::join([coloured("grey", &inert(name)), inert(value)], "\u{2003}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_buttons_make_no_row() {
        let card = Notice::from(Text::verbatim("words")).buttons([]).to_card();
        assert_eq!(card["body"]["elements"], json!([{ "tag": "markdown", "content": "words" }]));
    }
}
