//! Which model a conversation uses. A session keeps its own, wherever it was chosen.

use cards::{Text, text};

use super::dsh_failed;
use crate::{
    app::App,
    core::Core,
    host::{
        agents::ModelChoice,
        sessions::{DefaultModel, ListModels, SwitchModel},
    },
    routing::{Origin, Place},
};

pub async fn list(core: &Core) -> Result<Vec<ModelChoice>, Text> {
    core.host.call(ListModels {}).await.map_err(dsh_failed)
}

/// The model of the conversation's next step.
pub async fn in_use(app: &App, place: &Place) -> Option<ModelChoice> {
    or_default(&app.core, app.sessions.model(place)).await
}

async fn or_default(core: &Core, choice: Option<ModelChoice>) -> Option<ModelChoice> {
    match choice.or_else(|| core.settings.get().model.clone()) {
        None => core.host.call(DefaultModel {}).await.ok()?,
        chosen => chosen,
    }
}

/// Holds for the present session from its next step, and for the conversation's new sessions. `None` is the default.
pub async fn choose(app: &App, origin: &Origin, choice: Option<ModelChoice>) -> Result<ModelChoice, Text> {
    let model = or_default(&app.core, choice.clone()).await;
    let model = model.ok_or_else(|| text!("dsh has no default model.", "dsh 没有默认模型。"))?;
    if let Some(session) = app.sessions.record(&origin.place).and_then(|record| record.session) {
        let switch = SwitchModel { session: app.sessions.ensure(origin)?, model: model.clone() };
        if !app.core.host.call(switch).await.map_err(dsh_failed)? {
            let name = model.model;
            return Err(text!(
                "{name} can't read the pictures in this session. Send /new first, or choose another model.",
                "{name} 无法读取此会话中的图片。请先发送 /new，或另选一个模型。"
            ));
        }
        app.sessions.catalog.update(&session, |entry| entry.model = Some(model.clone()));
    }
    app.sessions.update(origin, |record| record.model = choice);
    Ok(model)
}

/// The models that `typed` names in full, or else those of whose name it is a part.
pub fn matching(models: &[ModelChoice], typed: &str) -> Vec<ModelChoice> {
    let typed = typed.to_lowercase();
    let such_that =
        |test: &dyn Fn(&ModelChoice) -> bool| models.iter().filter(|it| test(it)).cloned().collect::<Vec<_>>();
    let exact = such_that(&|it| full_name(it).to_lowercase() == typed || it.model.to_lowercase() == typed);
    if exact.is_empty() { such_that(&|it| full_name(it).to_lowercase().contains(&typed)) } else { exact }
}

pub fn full_name(choice: &ModelChoice) -> String {
    format!("{}/{}", choice.provider, choice.model)
}
