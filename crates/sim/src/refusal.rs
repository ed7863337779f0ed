//! A call that Feishu turns down.

pub type Outcome<T> = Result<T, Refusal>;

#[derive(Debug)]
pub struct Refusal {
    pub code: i64,
    pub msg: String,
    pub status: Option<u16>,
    /// Seconds until an endpoint's rate limit lifts.
    pub reset: Option<f64>,
}

impl Refusal {
    pub fn new(code: i64, msg: impl Into<String>) -> Self {
        Self { code, msg: msg.into(), status: None, reset: None }
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }

    /// The message API reports a card's fault inside a code of its own.
    pub fn in_message(self) -> Self {
        let inner = match self.code {
            200_860 => return Self::new(230_025, "The length of the message content reaches its limit."),
            300_305 => 11310,
            code => code,
        };
        Self::new(230_099, format!("Failed to create card content, ext=ErrCode: {inner}; ErrMsg: {}; ", self.msg))
    }
}

pub fn ensure(holds: bool, code: i64, msg: impl Into<String>) -> Outcome<()> {
    if holds { Ok(()) } else { Err(Refusal::new(code, msg)) }
}
