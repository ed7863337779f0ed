//! Commands for a conversation's own settings.

use std::time::Duration;

use cards::{Notice, Text, Tone, duration, text};
use futures_util::FutureExt;

use super::{
    Command, Invocation, Outcome,
    parse::{first_word, keyword, unquote},
    sessions::shown,
};
use crate::{access::Role, delivery::Pace, host::agents::ModelChoice, sessions::models};

const LONGEST_IDLE_LIMIT: Duration = Duration::from_hours(24);
const MODELS_SHOWN: usize = 20;

pub const COMMANDS: &[Command] = &[
    Command {
        names: &["model", "models"],
        usage: "[name|default]",
        needs: Role::Admin,
        help: || text!("Choose the model", "选择模型"),
        run: |call| model(call).boxed(),
    },
    Command {
        names: &["config", "settings"],
        usage: "[pace|timeout <value>]",
        needs: Role::Admin,
        help: || text!("This chat's settings", "查看和修改此对话的设置"),
        run: |call| config(call).boxed(),
    },
    Command {
        names: &["timeout"],
        usage: "<minutes>|off|default",
        needs: Role::Admin,
        help: || text!("Stop turns that go silent", "自动停止长时间没有动静的任务"),
        run: |call| call.now(|call| timeout(&call)),
    },
];

pub(super) async fn model_name(call: &Invocation) -> Text {
    let model = models::in_use(&call.app, &call.request.origin.place).await;
    model.map_or_else(|| text!("none", "未设置"), |choice| Text::verbatim(choice.model))
}

async fn model(call: Invocation) -> Outcome {
    let typed = unquote(&call.arguments);
    let choice = if typed.eq_ignore_ascii_case("default") {
        None
    } else {
        let all = models::list(&call.app.core).await?;
        match &models::matching(&all, typed)[..] {
            [only] if !typed.is_empty() => Some(only.clone()),
            [] => {
                return Ok(picker(&call, &all).await.line(text!("No model matches that.", "没有匹配的模型。")).into());
            }
            several => return Ok(picker(&call, several).await.into()),
        }
    };
    let name = models::choose(&call.app, &call.request.origin, choice).await?.model;
    Ok(text!("This chat uses {name} from the next step.", "此对话从下一步起使用 {name}。").into())
}

async fn picker(call: &Invocation, offered: &[ModelChoice]) -> Notice {
    let (current, total) = (models::in_use(&call.app, &call.request.origin.place).await, offered.len());
    let mut notice =
        Notice::titled(Tone::Info, text!("Model", "模型")).field(text!("Now", "当前"), model_name(call).await);
    for of_provider in offered[..total.min(MODELS_SHOWN)].chunk_by(|a, b| a.provider == b.provider) {
        notice = notice.aside(Text::verbatim(&of_provider[0].provider)).buttons(of_provider.iter().map(|model| {
            let line = format!("/model {}", models::full_name(model));
            call.choice(Text::verbatim(&model.model), &line, current.as_ref() == Some(model))
        }));
    }
    if total > MODELS_SHOWN {
        notice = notice.aside(text!(
            "The first {MODELS_SHOWN} of {total}. Send /model with a part of the name.",
            "共 {total} 个，仅显示前 {MODELS_SHOWN} 个。可在 /model 后加上名称的一部分来查找。"
        ));
    }
    notice
}

async fn config(call: Invocation) -> Outcome {
    let (sessions, origin) = (&call.app.sessions, &call.request.origin);
    let (setting, value) = first_word(&call.arguments);
    match setting.as_str() {
        "" => {}
        "pace" => {
            let value = keyword(value);
            let pace = (value != "default").then(|| value.parse()).transpose()?;
            sessions.update(origin, |record| record.pace = pace);
        }
        "timeout" => set_idle_limit(&call, value)?,
        _ => {
            return Err(text!(
                "The settings are pace and timeout: /config pace frugal",
                "可修改的设置有 pace 和 timeout，例如：/config pace frugal"
            ));
        }
    }
    let (pace, limit) = (sessions.pace(&origin.place), idle_limit(&call));
    let paces = Pace::ALL.map(|it| call.choice(pace_name(it), &format!("/config pace {it}"), it == pace));
    let limits = [0, 10, 30].map(|minutes| {
        let offered = (minutes > 0).then(|| Duration::from_mins(minutes));
        call.choice(limit_name(offered), &format!("/config timeout {minutes}"), offered == limit)
    });
    Ok(Notice::titled(Tone::Info, text!("Settings of this chat", "此对话的设置"))
        .field(text!("Workspace", "工作区"), shown(&sessions.workspace(&origin.place)))
        .field(text!("Model", "模型"), model_name(&call).await)
        .buttons([
            call.button(text!("Workspaces", "切换工作区"), "/ws"),
            call.button(text!("Models", "切换模型"), "/model"),
        ])
        .field(text!("Pace", "节奏"), pace_name(pace))
        .aside(text!(
            "How often a card is updated. Smoother takes more API calls.",
            "卡片的刷新频率。越流畅，API 调用越多。"
        ))
        .buttons(paces)
        .field(text!("Idle limit", "空闲时限"), limit_name(limit))
        .buttons(limits)
        .into())
}

pub(super) fn pace_name(pace: Pace) -> Text {
    match pace {
        Pace::Smooth => text!("smooth", "流畅"),
        Pace::Balanced => text!("balanced", "均衡"),
        Pace::Frugal => text!("frugal", "节省"),
    }
}

fn limit_name(limit: Option<Duration>) -> Text {
    limit.map_or_else(|| text!("off", "不限"), duration)
}

fn idle_limit(call: &Invocation) -> Option<Duration> {
    call.app.sessions.record(&call.request.origin.place)?.idle_limit.filter(|limit| !limit.is_zero())
}

fn set_idle_limit(call: &Invocation, typed: &str) -> Result<(), Text> {
    let limit = match keyword(typed).as_str() {
        "" => return Ok(()),
        "off" => Some(Duration::ZERO),
        "default" => None,
        amount => Some(parse_minutes(amount).ok_or_else(|| {
            text!(
                "Give the minutes, up to a day, or off or default: /timeout 10",
                "请填写分钟数（最长一天），或 off、default，例如：/timeout 10"
            )
        })?),
    };
    call.app.sessions.update(&call.request.origin, |record| record.idle_limit = limit);
    Ok(())
}

fn timeout(call: &Invocation) -> Outcome {
    set_idle_limit(call, &call.arguments)?;
    Ok(match idle_limit(call) {
        Some(limit) => text!(
            "A turn here is stopped after {} without activity. A running tool or a waiting person counts as activity.",
            "此处的任务连续 {} 没有动静就会停止。工具运行中或等待人回复不算没有动静。",
            duration(limit)
        ),
        None => text!("Turns here have no idle limit.", "此处的任务不设空闲时限。"),
    }
    .into())
}

fn parse_minutes(amount: &str) -> Option<Duration> {
    let (number, unit) = amount.split_at(amount.find(char::is_alphabetic).unwrap_or(amount.len()));
    let seconds_each = match unit {
        "s" | "sec" | "秒" => 1.0,
        "" | "m" | "min" | "minute" | "minutes" | "分" | "分钟" => 60.0,
        "h" | "hour" | "hours" | "小时" => 3600.0,
        _ => return None,
    };
    let limit = Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * seconds_each).ok();
    limit.filter(|&limit| limit <= LONGEST_IDLE_LIMIT)
}
