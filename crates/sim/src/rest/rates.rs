//! Rate limits, as sliding windows: the strictest way to count.

use std::collections::{HashMap, VecDeque};

use super::Call;
use crate::{
    refusal::{Outcome, Refusal},
    world::World,
};

/// When each bucket's recent calls were admitted.
pub type Rates = HashMap<String, VecDeque<f64>>;

struct Limit {
    bucket: String,
    calls: usize,
    window_ms: f64,
    code: i64,
}

fn limits(world: &World, call: &Call) -> Vec<Limit> {
    let per_second = |bucket, calls, code| Limit { bucket, calls, window_ms: 1000.0, code };
    let mut limits = Vec::new();
    let streaming = call.card.as_ref().and_then(|id| world.cards.get(id)).is_some_and(crate::card::Card::is_streaming);
    if world.config.harsh() || !streaming {
        let name = call.endpoint;
        limits.push(per_second(format!("{name}/s"), 50, 99_991_400));
        limits.push(Limit { bucket: format!("{name}/min"), calls: 1000, window_ms: 60_000.0, code: 99_991_400 });
    }
    limits.extend(match call.endpoint {
        "message.send" | "message.reply" => call.chat.clone().map(|chat| per_second(chat, 5, 230_020)),
        "message.patch" => call.message.clone().map(|message| per_second(message, 5, 230_020)),
        _ => call.card.clone().map(|card| per_second(card, 10, 99_991_400)),
    });
    limits
}

pub fn spend(world: &mut World, call: &Call) -> Outcome<()> {
    if !world.config.rate_limits {
        return Ok(());
    }
    let limits = limits(world, call);
    for limit in &limits {
        let recent = world.rates.entry(limit.bucket.clone()).or_default();
        while recent.pop_front_if(|at| *at <= call.at - limit.window_ms).is_some() {}
        if recent.len() >= limit.calls {
            let refusal = Refusal::new(limit.code, format!("request trigger frequency limit ({})", limit.bucket));
            let reset = Some(((recent[0] + limit.window_ms - call.at) / 1000.0).ceil());
            return Err(if limit.code == 230_020 { refusal } else { Refusal { reset, ..refusal.with_status(429) } });
        }
    }
    for limit in limits {
        world.rates.entry(limit.bucket).or_default().push_back(call.at);
    }
    Ok(())
}
