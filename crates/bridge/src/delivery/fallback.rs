//! What to give up when Lark refuses an answer, least first, so that its words still arrive.

use std::collections::BTreeMap;

use cards::{
    markdown::Fit,
    secrets::mask_contacts,
    text,
    turn::{ANSWER_BYTES, ANSWER_ELEMENTS, Layout, TABLES},
};
use lark::ErrorKind;
use serde::{Deserialize, Serialize};

const SMALLEST_PAGE: usize = 2000;
static NO_IMAGES: BTreeMap<String, String> = BTreeMap::new();

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Form {
    #[default]
    Card,
    Post,
    Text,
    File,
}

/// How the tenant's content audit has treated the current page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Audit {
    #[default]
    Passed,
    MaskContacts,
    Blocked,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fallback {
    pub form: Form,
    pub audit: Audit,
    halvings: u32,
    flat_tables: bool,
    no_images: bool,
}

impl Fallback {
    /// Changes what Lark objected to, keeping the form. Returns false when that is no longer possible.
    pub fn mend(&mut self, refusal: ErrorKind) -> bool {
        match refusal {
            ErrorKind::Audit if self.audit == Audit::Passed => self.audit = Audit::MaskContacts,
            ErrorKind::Audit if self.audit == Audit::MaskContacts => self.audit = Audit::Blocked,
            ErrorKind::TooLarge if self.bytes() / 2 >= SMALLEST_PAGE => self.halvings += 1,
            ErrorKind::TooManyTables if !self.flat_tables => self.flat_tables = true,
            ErrorKind::BadReference if !self.no_images => self.no_images = true,
            _ => return false,
        }
        true
    }

    /// Changes to the next simpler form. Returns false when there is none, or no form would help.
    pub fn simplify(&mut self, refusal: ErrorKind) -> bool {
        self.halvings = 0;
        self.form = match self.form {
            _ if matches!(refusal, ErrorKind::Audit | ErrorKind::ChatGone | ErrorKind::TargetGone) => return false,
            Form::Card => Form::Post,
            Form::Post => Form::Text,
            Form::Text => Form::File,
            Form::File => return false,
        };
        true
    }

    fn bytes(&self) -> usize {
        ANSWER_BYTES >> self.halvings
    }

    pub fn fit<'a>(&self, finished: bool, images: &'a BTreeMap<String, String>) -> Fit<'a> {
        Fit {
            bytes: self.bytes(),
            elements: ANSWER_ELEMENTS >> self.halvings,
            tables: if self.flat_tables { 0 } else { TABLES },
            images: if self.no_images { &NO_IMAGES } else { images },
            finished,
        }
    }

    pub fn audited(&self, mut layout: Layout) -> Layout {
        match self.audit {
            Audit::Passed => {}
            Audit::MaskContacts => {
                let written = layout.clone();
                layout.rewrite_texts(&|text| mask_contacts(text).into_owned());
                if layout != written {
                    layout.add_remark(&masked());
                }
            }
            Audit::Blocked => layout = Layout::remark(&blocked()),
        }
        layout
    }

    pub fn audited_text(&self, text: String) -> String {
        match self.audit {
            Audit::Passed => text,
            Audit::MaskContacts => format!("{}\n\n{}", mask_contacts(&text), masked().both()),
            Audit::Blocked => blocked().both(),
        }
    }
}

fn masked() -> cards::Text {
    text!(
        "E-mail addresses and phone numbers were masked to pass your organisation's content audit.",
        "为通过企业的内容审核，邮箱地址和电话号码已被遮盖。"
    )
}

fn blocked() -> cards::Text {
    text!(
        "Your organisation's content audit blocked this text. An agent's answer can still be read in dsh.",
        "这段内容被企业的内容审核拦截。智能体的回答仍可在 dsh 中查看。"
    )
}
