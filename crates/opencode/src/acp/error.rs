//! opencode's JSON-RPC errors, sorted into categories.

use agent_client_protocol::{Error, ErrorCode};

use crate::{Category, Failure};

pub fn classify(error: &Error, invalid: Category) -> Failure {
    let name = error.data.as_ref().and_then(|data| data["errorName"].as_str()).unwrap_or_default();
    let category = match (error.code, name) {
        // With no login there are no models, and then no session opens.
        (ErrorCode::AUTH_REQUIRED, _) | (_, "CatalogNotReady") => Category::NotLoggedIn,
        (ErrorCode::INVALID_PARAMS, _) => invalid,
        (_, "LocationNotFoundError") => Category::BadDirectory,
        (_, "ServerUnavailable") => Category::Crashed,
        _ if name.starts_with("provider.") => provider_category(name, &error.message),
        _ => Category::Protocol,
    };
    let name = if name.is_empty() { "an error" } else { name };
    Failure::new(category, format!("opencode reported {name}: {}", error.message))
}

pub fn provider_category(name: &str, message: &str) -> Category {
    match name {
        // Such as `provider.rate-limit`, `provider.free-limit` and `provider.budget-limit`.
        _ if name == "provider.quota" || name.ends_with("-limit") => Category::Quota,
        "provider.no-route" => Category::ModelUnavailable,
        "provider.invalid-request" if is_about_a_missing_model(&message.to_lowercase()) => Category::ModelUnavailable,
        _ => Category::Provider,
    }
}

/// opencode passes on a provider's 404 under the same name as its 400, so only the wording tells them apart.
fn is_about_a_missing_model(message: &str) -> bool {
    let missing = ["not found", "not exist", "not available", "unavailable", "unknown", "no such"];
    message.contains("404") || message.contains("model") && missing.iter().any(|words| message.contains(words))
}
