//! Injected faults of the REST side.

use serde::Deserialize;

use crate::{rest::Call, world::Feishu};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Effect {
    /// Answer with the fault's code, status and message.
    #[default]
    Refuse,
    /// Never apply and never answer. The connection drops once faults are cleared.
    Hang,
    /// Wait `delay_ms`, then go on as usual.
    Delay,
    /// Apply the call, then drop the connection.
    Lose,
    /// Drop the connection without applying the call.
    Drop,
}

/// Strikes the calls that match every filter given.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Fault {
    /// A prefix of the endpoint's name, such as `card.` or `message.reply`.
    pub endpoint: Option<String>,
    pub method: Option<String>,
    /// A part of the path.
    pub path: Option<String>,
    pub chat: Option<String>,
    /// A part of the body, or of the text written.
    pub body: Option<String>,
    pub skip: u32,
    /// `None` is every time.
    pub times: Option<u32>,
    pub effect: Effect,
    pub code: i64,
    pub status: Option<u16>,
    pub msg: String,
    pub delay_ms: u64,
}

impl Default for Fault {
    fn default() -> Self {
        Self {
            endpoint: None,
            method: None,
            path: None,
            chat: None,
            body: None,
            skip: 0,
            times: Some(1),
            effect: Effect::Refuse,
            code: 500,
            status: None,
            msg: "injected fault".into(),
            delay_ms: 0,
        }
    }
}

impl Fault {
    fn matches(&self, call: &Call) -> bool {
        self.times != Some(0)
            && self.endpoint.as_ref().is_none_or(|name| call.endpoint.starts_with(name))
            && self.method.as_ref().is_none_or(|method| call.method.eq_ignore_ascii_case(method))
            && self.path.as_ref().is_none_or(|part| call.path.contains(part))
            && (self.chat.is_none() || self.chat == call.chat)
            && self.body.as_ref().is_none_or(|part| call.body.contains(part) || call.text.contains(part))
    }
}

#[derive(Default)]
pub struct Faults {
    armed: Vec<(u64, Fault)>,
    issued: u64,
    pub outage: bool,
}

impl Faults {
    pub fn strike(&mut self, call: &Call) -> Option<(u64, Fault)> {
        if self.outage {
            return Some((0, Fault { effect: Effect::Drop, ..Fault::default() }));
        }
        for (id, fault) in self.armed.iter_mut().filter(|(_, fault)| fault.matches(call)) {
            if fault.skip > 0 {
                fault.skip -= 1;
            } else {
                fault.times = fault.times.map(|times| times - 1);
                return Some((*id, fault.clone()));
            }
        }
        None
    }

    pub fn is_armed(&self, id: u64) -> bool {
        self.armed.iter().any(|(armed, _)| *armed == id)
    }
}

impl Feishu {
    /// Arms a fault, and gives its id.
    pub fn fail(&self, fault: Fault) -> u64 {
        self.change(|world| {
            let faults = &mut world.faults;
            faults.issued += 1;
            faults.armed.push((faults.issued, fault));
            faults.issued
        })
    }

    /// Clears one fault, or all.
    pub fn clear_faults(&self, id: Option<u64>) {
        self.change(|world| world.faults.armed.retain(|(armed, _)| id.is_some_and(|id| id != *armed)));
    }

    /// During an outage every call's connection drops, and no socket stays or opens.
    pub fn outage(&self, on: bool) {
        self.change(|world| world.faults.outage = on);
        if on {
            self.reset_sockets();
        }
    }

    /// As if the hour for which Feishu remembers a send had passed.
    pub fn forget_uuids(&self) {
        self.change(|world| world.sent_uuids.clear());
    }

    /// Voids every token issued so far.
    pub fn expire_tokens(&self) {
        self.change(|world| world.tokens.clear());
    }
}
