//! What the plugin needs of its Lark app. The scan asks for exactly this, and the doctor checks it.

/// Each scope, then the broader ones that do as well in an app that was made by hand.
const SCOPES: &[&[&str]] = &[
    &["im:message.p2p_msg:readonly", "im:message.p2p_msg"],
    &["im:message.group_at_msg:readonly", "im:message.group_at_msg"],
    &["im:message:send_as_bot", "im:message"],
    &["im:message:readonly", "im:message"],
    &["im:message.reactions:write_only", "im:message"],
    &["im:resource"],
    &["im:chat:read", "im:chat:readonly", "im:chat"],
    &["im:chat.members:bot_access", "im:chat:readonly", "im:chat"],
    &["cardkit:card:write"],
    &["contact:user.basic_profile:readonly"],
    // `drive:drive` would do for reading and replying, but not for the event or a reaction.
    &["docs:document.comment:read"],
    &["docs:document.comment:create"],
    &[SELF_MANAGE],
];
/// Lets the app look up its own owner and rights.
pub const SELF_MANAGE: &str = "application:application:self_manage";
/// Reads every message in every group that the bot is in, so it is asked for only on request.
pub const GROUP_MESSAGES: &str = "im:message.group_msg";
const EVENTS: &[&str] = &[
    "im.message.receive_v1",
    "im.message.recalled_v1",
    "im.chat.member.bot.added_v1",
    "im.chat.member.bot.deleted_v1",
    "application.bot.menu_v6",
    "drive.notice.comment_add_v1",
];
pub const CARD_CALLBACK: &str = "card.action.trigger";

pub fn request(existing_app: Option<String>, group_messages: bool) -> lark::Request {
    let scopes = SCOPES.iter().map(|names| names[0]).chain(group_messages.then_some(GROUP_MESSAGES));
    lark::Request {
        name: "dsh ({user})".into(),
        scopes: scopes.map(String::from).collect(),
        events: EVENTS.iter().copied().map(String::from).collect(),
        callbacks: vec![CARD_CALLBACK.into()],
        existing_app,
    }
}

/// Whether nothing but comments on documents needs this scope or event.
pub fn is_for_comments(name: &str) -> bool {
    name.starts_with("docs:document.comment:") || name.starts_with("drive.notice.comment_")
}

/// The scopes, and the events if Lark lists them, that `app` lacks.
pub fn missing(app: &lark::App) -> Vec<&'static str> {
    let holds = |granted: &[String], name: &str| granted.iter().any(|it| it == name);
    let scopes = SCOPES.iter().filter(|names| !names.iter().any(|name| holds(&app.scopes, name)));
    let events = EVENTS.iter().filter(|event| app.events.as_ref().is_some_and(|granted| !holds(granted, event)));
    scopes.map(|names| names[0]).chain(events.copied()).collect()
}
