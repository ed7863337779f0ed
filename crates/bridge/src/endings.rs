//! How each way of ending a turn is put to the person: what happened, and what to do.

use cards::{Text, clip, secrets::Masker, text, turn::Outcome};

use crate::host::{EndReason, HostError};

pub fn explain(reason: &EndReason, masker: &Masker) -> (Outcome, Option<Text>) {
    let (outcome, explanation) = match reason {
        EndReason::Completed => return (Outcome::Done, None),
        EndReason::Stopped => return (Outcome::Stopped, None),
        EndReason::OutputLimit => (
            Outcome::Interrupted,
            text!(
                "The model reached its output limit. Press Continue for the rest.",
                "模型已达到输出长度上限。点击“继续”可获取剩余内容。"
            ),
        ),
        EndReason::Interrupted => (
            Outcome::Interrupted,
            text!(
                "dsh stopped during this turn, so it was not run again. Press Continue to carry on.",
                "dsh 在本轮进行中停止，因此没有自动重新执行。点击“继续”即可接着做。"
            ),
        ),
        EndReason::Blocked => (
            Outcome::Failed,
            text!(
                "A dsh plugin or hook blocked this turn. Open the session in dsh to see which.",
                "本轮被 dsh 的某个插件或钩子拦截。请在 dsh 中打开该会话查看。"
            ),
        ),
        EndReason::Failed { code, message } => {
            let message = clip(&masker.mask(message), 240);
            (Outcome::Failed, text!("{}\n{code}: {message}", "{}\n{code}：{message}", advice(code)))
        }
    };
    (outcome, Some(explanation))
}

fn advice(code: &str) -> Text {
    match code {
        "AUTH" | "MISSING_CREDENTIAL" | "INVALID_CREDENTIAL" => text!(
            "The model's API key is missing or was refused. Set it in dsh's settings, then send your message again.",
            "模型的 API 密钥缺失或被拒绝。请在 dsh 设置中更新密钥，然后重新发送消息。"
        ),
        "QUOTA" => text!(
            "The model account is out of credit. Top it up, then send your message again.",
            "模型账户余额不足。请充值后重新发送消息。"
        ),
        "CONTEXT_WINDOW_EXCEEDED" => text!(
            "The conversation is too long for the model. Send /compact, or /new to start afresh.",
            "对话内容超出了模型的上下文长度。请发送 /compact，或用 /new 重新开始。"
        ),
        "UNSUPPORTED_CONTENT" => text!(
            "This model can't read something in the conversation. Choose another with /model, or send /new.",
            "当前模型无法读取对话中的某些内容。请用 /model 更换模型，或发送 /new。"
        ),
        "RATE_LIMIT" | "SERVER" | "TIMEOUT" | "TRANSPORT" | "STREAM_CLOSED" | "EMPTY_RESPONSE" => text!(
            "The model service is busy or out of reach. Send your message again in a moment.",
            "模型服务繁忙或无法连接。请稍后重新发送消息。"
        ),
        _ => text!(
            "The turn failed. Send your message again; if that fails too, try /new.",
            "本轮执行失败。请重新发送消息；如果仍然失败，请尝试 /new。"
        ),
    }
}

pub fn recalled() -> Text {
    text!("Recalled, so it will not run.", "消息已撤回，不会执行。")
}

pub fn nothing_running() -> Text {
    text!("Nothing is running.", "当前没有正在进行的任务。")
}

pub fn postponed() -> Text {
    text!(
        "dsh stopped before this turn had begun. It runs when dsh is back.",
        "dsh 在本轮开始前停止。dsh 恢复后会自动执行。"
    )
}

pub fn not_started(error: &HostError) -> Text {
    let cause = clip(&error.cause, 240);
    text!(
        "dsh could not start the turn. Send your message again; if that fails too, try /new.\n{cause}",
        "dsh 无法开始本轮对话。请重新发送消息；如果仍然失败，请尝试 /new。\n{cause}"
    )
}
