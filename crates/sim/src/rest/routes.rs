//! Every endpoint that the simulator serves.

use super::{Reply, Request, account, cardkit, media, reading, sending};
use crate::{comments, refusal::Outcome, registration, socket, world::World};

type Handler = fn(&mut World, &Request) -> Outcome<Reply>;

pub struct Route {
    pub name: &'static str,
    /// The method and the path, with `*` for an id.
    pattern: &'static str,
    pub scope: Option<&'static str>,
    pub metered: bool,
    pub handler: Handler,
}

const fn route(name: &'static str, pattern: &'static str, handler: Handler) -> Route {
    Route { name, pattern, scope: None, metered: true, handler }
}

const SEND: &str = "im:message:send_as_bot";
const READ: &str = "im:message:readonly";
const REACT: &str = "im:message.reactions:write_only";
const CARD: &str = "cardkit:card:write";

#[rustfmt::skip]
static ROUTES: [Route; 35] = [
    route("token", "POST /open-apis/auth/v3/tenant_access_token/internal", account::token).free(),
    route("socket", "POST /callback/ws/endpoint", socket::endpoint).free(),
    route("registration", "POST /oauth/v1/app/registration", registration::serve).free(),
    route("connections", "GET /open-apis/event/v1/connection", account::connections).free(),
    route("bot", "GET /open-apis/bot/v3/info", account::bot),
    route("application", "GET /open-apis/application/v6/applications/*", account::application).needs("application:application:self_manage"),
    route("users", "POST /open-apis/contact/v3/users/basic_batch", account::users).needs("contact:user.basic_profile:readonly").free(),
    route("chat", "GET /open-apis/im/v1/chats/*", reading::chat).needs("im:chat:read"),
    route("message.send", "POST /open-apis/im/v1/messages", sending::send).needs(SEND),
    route("message.reply", "POST /open-apis/im/v1/messages/*/reply", sending::reply).needs(SEND),
    route("message.patch", "PATCH /open-apis/im/v1/messages/*", sending::patch).needs(SEND),
    route("message.recall", "DELETE /open-apis/im/v1/messages/*", sending::recall).needs(SEND),
    route("message.get", "GET /open-apis/im/v1/messages/*", reading::message).needs(READ),
    route("history", "GET /open-apis/im/v1/messages", reading::history).needs(READ),
    route("reaction.add", "POST /open-apis/im/v1/messages/*/reactions", sending::react).needs(REACT),
    route("reaction.remove", "DELETE /open-apis/im/v1/messages/*/reactions/*", sending::unreact).needs(REACT),
    route("upload.image", "POST /open-apis/im/v1/images", media::upload_image).needs("im:resource"),
    route("upload.file", "POST /open-apis/im/v1/files", media::upload_file).needs("im:resource"),
    route("download", "GET /open-apis/im/v1/messages/*/resources/*", media::download).needs(READ),
    route("card.create", "POST /open-apis/cardkit/v1/cards", cardkit::create).needs(CARD),
    route("card.content", "PUT /open-apis/cardkit/v1/cards/*/elements/*/content", cardkit::content).needs(CARD),
    route("card.settings", "PATCH /open-apis/cardkit/v1/cards/*/settings", cardkit::settings).needs(CARD),
    route("card.update", "PUT /open-apis/cardkit/v1/cards/*", cardkit::update).needs(CARD),
    route("card.batch", "POST /open-apis/cardkit/v1/cards/*/batch_update", cardkit::batch).needs(CARD),
    route("card.element.add", "POST /open-apis/cardkit/v1/cards/*/elements", cardkit::add_elements).needs(CARD),
    route("card.element.update", "PUT /open-apis/cardkit/v1/cards/*/elements/*", cardkit::update_element).needs(CARD),
    route("card.element.patch", "PATCH /open-apis/cardkit/v1/cards/*/elements/*", cardkit::patch_element).needs(CARD),
    route("card.element.delete", "DELETE /open-apis/cardkit/v1/cards/*/elements/*", cardkit::delete_element).needs(CARD),
    route("card.convert", "POST /open-apis/cardkit/v1/cards/id_convert", cardkit::convert).needs(CARD),
    route("comment.query", "POST /open-apis/drive/v1/files/*/comments/batch_query", comments::query).needs(comments::READ),
    route("comment.list", "GET /open-apis/drive/v1/files/*/comments", comments::list).needs(comments::READ),
    route("comment.page", "GET /open-apis/drive/v1/files/*/comments/*/replies", comments::replies).needs(comments::READ),
    route("comment.reply", "POST /open-apis/drive/v1/files/*/comments/*/replies", comments::reply).needs(comments::CREATE),
    route("comment.create", "POST /open-apis/drive/v1/files/*/comments", comments::create).needs(comments::CREATE),
    route("comment.react", "POST /open-apis/drive/v2/files/*/comments/reaction", comments::react).needs(comments::CREATE),
];

impl Route {
    const fn needs(self, scope: &'static str) -> Self {
        Self { scope: Some(scope), ..self }
    }

    const fn free(self) -> Self {
        Self { metered: false, ..self }
    }

    /// The route of a call, with the ids in its path.
    pub fn find(method: &str, path: &str) -> Option<(&'static Self, Vec<String>)> {
        let line = format!("{method} {path}");
        let parts: Vec<&str> = line.split('/').collect();
        ROUTES.iter().find_map(|route| {
            let pairs = || route.pattern.split('/').zip(&parts);
            let fits = route.pattern.split('/').count() == parts.len()
                && pairs().all(|(wanted, part)| wanted == "*" || wanted == *part);
            fits.then(|| (route, pairs().filter(|(wanted, _)| *wanted == "*").map(|(_, id)| (*id).into()).collect()))
        })
    }

    /// Whether it is called without a token. Such calls carry credentials instead.
    pub fn is_open(&self) -> bool {
        matches!(self.name, "token" | "socket" | "registration")
    }

    /// Feishu refuses with either status, so a client has to read `code`.
    pub fn refusal_status(&self) -> u16 {
        if self.is_open() || self.name.starts_with("card.") { 200 } else { 400 }
    }
}
