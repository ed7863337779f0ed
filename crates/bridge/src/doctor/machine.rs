//! Checks of what runs on this machine.

use std::time::Duration;

use cards::{Text, text};
use opencode::{Category, Failure};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Finding, Patient};
use crate::{
    delegations,
    host::{agents::ModelChoice, host_call},
    secrets::MODEL_KEY,
};

const OPENCODE_PATIENCE: Duration = Duration::from_mins(1);
const DEEPSEEK: &str = "deepseek-official";

#[derive(Serialize)]
struct AskModelSetup {}
host_call!(AskModelSetup, "model.setup" -> ModelSetup);

#[derive(Deserialize, TS)]
#[ts(export)]
struct ModelSetup {
    default: Option<ModelChoice>,
    providers: Vec<String>,
}

pub fn settings(patient: &Patient) -> Finding {
    let snapshot = patient.settings.snapshot();
    let fix = text!("The file is $DSH_HOME/lark/settings.json.", "该文件位于 $DSH_HOME/lark/settings.json。");
    match snapshot.broken {
        Some(broken) => Finding::failed(broken, fix),
        None if snapshot.warnings.is_empty() => Finding::passed(text!("valid", "有效")),
        None => Finding::warning(
            Text::join(snapshot.warnings, "; "),
            text!("Correct or remove what is ignored. {}", "请修正或删除被忽略的内容。{}", fix),
        ),
    }
}

pub fn workspace(patient: &Patient) -> Finding {
    let Some(path) = patient.settings.get().workspace.clone() else {
        return Finding::passed(text!("the default, a directory of its own", "默认的独立目录"));
    };
    let fix = text!(
        "Choose a project's directory in dsh under Settings > Feishu / Lark, or correct DSH_LARK_WORKSPACE.",
        "请在 dsh 的“设置 > 飞书 / Lark”中选择项目目录，或修正 DSH_LARK_WORKSPACE。"
    );
    let (path, real) = (patient.options.expand_home(path), |path| dunce::canonicalize(path).ok());
    match path.read_dir() {
        _ if !path.is_absolute() => Finding::failed(text!("not an absolute path", "不是绝对路径"), fix),
        Err(cause) => Finding::failed(text!("cannot be opened: {cause}", "无法打开：{cause}"), fix),
        Ok(_) if real(&patient.options.home_dir).zip(real(&path)).is_some_and(|(home, it)| home.starts_with(it)) => {
            Finding::warning(text!("holds your whole home directory", "包含你的整个主目录"), fix)
        }
        Ok(_) => Finding::passed(text!("a readable directory", "目录可读")),
    }
}

/// Calls no model. Only a running dsh knows its providers and its default.
pub async fn model(patient: &Patient<'_>) -> Finding {
    let (setup, key) = tokio::join!(patient.host.call(AskModelSetup {}), patient.secrets.resolve(MODEL_KEY));
    let setup = setup.ok();
    let choice = patient.settings.get().model.clone().or_else(|| setup.as_ref()?.default.clone());
    let no_key = text!("{MODEL_KEY} is not set", "未设置 {MODEL_KEY}");
    let add_key = text!("Enter the key in dsh under Settings > Models.", "请在 dsh 的“设置 > 模型”中填写密钥。");
    match choice {
        Some(ModelChoice { provider, .. }) if setup.is_some_and(|setup| !setup.providers.contains(&provider)) => {
            Finding::failed(
                text!("dsh has no provider “{provider}”", "dsh 中没有提供方“{provider}”"),
                text!(
                    "Choose another model in dsh under Settings > Feishu / Lark.",
                    "请在 dsh 的“设置 > 飞书 / Lark”中另选一个模型。"
                ),
            )
        }
        Some(ModelChoice { provider, .. }) if provider == DEEPSEEK && key.is_none() => Finding::failed(no_key, add_key),
        Some(ModelChoice { provider, model }) => Finding::passed(Text::verbatim(format!("{provider}/{model}"))),
        None if key.is_some() => {
            Finding::passed(text!("dsh's default; {MODEL_KEY} is set", "dsh 默认模型；已设置 {MODEL_KEY}"))
        }
        None => {
            Finding::warning(no_key, text!("{} Another provider needs none.", "{}使用其他提供方时无需设置。", add_key))
        }
    }
}

pub async fn opencode(patient: &Patient<'_>) -> Finding {
    if patient.settings.unknowable().is_some() {
        return Finding::skipped(text!("off until settings.json is corrected", "修正 settings.json 之前不可用"));
    }
    match start_opencode(patient).await {
        Ok(opencode::Health { version, model, .. }) => Finding::passed(Text::verbatim(format!("{version}, {model}"))),
        // The Lark half works without it.
        Err(Failure { category: Category::NotInstalled, .. }) => Finding::warning(
            text!("not installed, so nothing can be delegated", "未安装，因此无法委派任务"),
            mend_opencode(Category::NotInstalled),
        ),
        Err(Failure { category, detail }) => Finding::failed(Text::verbatim(detail), mend_opencode(category)),
    }
}

/// A process of its own, which shows that one can start now, and leaves nothing in the state directory.
async fn start_opencode(patient: &Patient<'_>) -> Result<opencode::Health, Failure> {
    let scratch = tempfile::tempdir().map_err(|cause| Failure::new(Category::BadDirectory, cause.to_string()))?;
    let opencode = delegations::client(patient.options, scratch.path().to_owned());
    let health = tokio::time::timeout(OPENCODE_PATIENCE, opencode.health(&patient.settings.get().opencode)).await;
    opencode.shutdown().await;
    health.unwrap_or_else(|_| Err(Failure::new(Category::Stalled, "opencode did not answer within a minute")))
}

fn mend_opencode(category: Category) -> Text {
    match category {
        Category::NotInstalled | Category::TooOld => text!(
            "Run “npm install -g @opencode/cli”, or set the command in dsh under Settings > OpenCode.",
            "请运行“npm install -g @opencode/cli”，或在 dsh 的“设置 > OpenCode”中指定命令。"
        ),
        Category::NotLoggedIn => text!("Run “opencode auth login”.", "请运行“opencode auth login”。"),
        Category::ModelUnavailable => text!(
            "Choose an available model in dsh under Settings > OpenCode.",
            "请在 dsh 的“设置 > OpenCode”中选择可用的模型。"
        ),
        _ => text!(
            "Check that “opencode” runs in a terminal, then look at Settings > OpenCode in dsh.",
            "请先确认“opencode”能在终端中运行，再检查 dsh 的“设置 > OpenCode”。"
        ),
    }
}
