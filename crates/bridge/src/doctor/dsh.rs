//! What the running dsh lacks, as the shim finds it.

use cards::{Text, text};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Finding, Patient};
use crate::host::host_call;

#[derive(Serialize)]
struct AskGaps {}
host_call!(AskGaps, "host.gaps" -> Vec<Gap>);

#[derive(Deserialize, TS)]
#[ts(export, rename = "HostGap")]
struct Gap {
    feature: Feature,
    /// dsh's name for a service, a method or an event.
    lacks: String,
}

#[derive(Clone, Copy, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, rename = "HostFeature")]
enum Feature {
    History,
    Pictures,
    Commands,
    Models,
    Credentials,
    Delegation,
    Questions,
    Streaming,
    Other,
}

impl Feature {
    fn loss(self) -> Text {
        match self {
            Self::History => text!("earlier sessions cannot be listed or copied", "无法列出或复制以往的会话"),
            Self::Pictures => text!("the model sees no pictures", "模型看不到图片"),
            Self::Commands => text!("dsh's own commands are off", "dsh 自带的命令不可用"),
            Self::Models => text!("models cannot be listed", "无法列出模型"),
            Self::Credentials => text!("the app's secret cannot be stored", "无法保存应用密钥"),
            Self::Delegation => text!("nothing can be delegated", "无法委派任务"),
            Self::Questions => text!("the agent cannot ask questions", "智能体无法提问"),
            Self::Streaming => text!("answers appear only once they are whole", "回答写完后才会显示"),
            Self::Other => text!("a part of the plugin is off", "插件的部分功能不可用"),
        }
    }
}

pub async fn check(patient: &Patient<'_>) -> Finding {
    let Ok(gaps) = patient.host.call(AskGaps {}).await else {
        return Finding::skipped(text!("only a running dsh can tell", "只有运行中的 dsh 才能检查"));
    };
    if gaps.is_empty() {
        return Finding::passed(text!("has all that the plugin uses", "具备插件所需的全部功能"));
    }
    let told = |Gap { feature, lacks }| text!("no {lacks}, so {}", "缺少 {lacks}，因此{}", feature.loss());
    Finding::warning(
        Text::join(gaps.into_iter().map(told), "; "),
        text!(
            "Enable what is missing in the profile's cordis.patch.yml, or update dsh and this plugin.",
            "请在 profile 的 cordis.patch.yml 中启用缺少的部分，或更新 dsh 和本插件。"
        ),
    )
}
