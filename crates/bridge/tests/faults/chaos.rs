//! Random faults, redeliveries, clicks and restarts over many chats.
//! `CHAOS_MESSAGES` and `CHAOS_SEED` choose a longer or another run.

use std::{collections::BTreeMap, time::Duration};

use bridge::host::{EndReason, HostEvent};
use fastrand::Rng;
use sim::{Click, Effect, Fault, Said, Say};

use crate::{
    dsh::{answer_to, closing, opening},
    refusals::ERRORS,
    rig::{Rig, is_spinning, setting},
};

/// Messages that may be waiting for dsh before the next is sent.
const BACKLOG: usize = 40;
/// Each of these, even once, is reason enough not to deliver, which other tests show.
const FINAL: [i64; 3] = [230_002, 230_011, 230_028];
const REASONS: [&str; 3] = ["Interrupted", "Stopped", "Discarded"];

struct Chaos {
    rig: Rig,
    random: Rng,
    said: Vec<Said>,
    tally: BTreeMap<&'static str, usize>,
}

impl Chaos {
    fn note(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    /// Something may go wrong in the chat, and then someone speaks there.
    async fn step(&mut self, chat: &str, restart_every: usize) {
        let dice = self.random.u32(..100);
        match dice {
            0..25 => self.arm_fault(chat),
            25..32 => {
                self.rig.sim.redeliver(&self.random.choice(&self.said).unwrap().id).unwrap();
                self.note("redeliveries");
            }
            32..40 => self.click().await,
            _ => {}
        }
        let missed = dice == 99;
        self.said.push(self.rig.post(chat, Say { history_only: missed, ..Say::text("a question") }));
        if missed {
            self.rig.sim.reset_sockets();
            self.note("messages lost with their socket");
        }
        if self.random.usize(..restart_every) == 0 {
            if self.random.bool() {
                self.rig.kill().await;
                self.note("kills");
            } else {
                self.rig.stop().await;
                self.note("stops");
            }
            self.rig.boot().await;
        }
    }

    fn arm_fault(&mut self, chat: &str) {
        let errors: Vec<_> = ERRORS.iter().filter(|(code, _)| !FINAL.contains(code) && *code != 230_071).collect();
        let &(code, msg) = self.random.choice(errors).unwrap();
        let effect = self.random.choice([Effect::Refuse, Effect::Refuse, Effect::Lose, Effect::Drop, Effect::Delay]);
        let endpoint = self.random.choice(["message.", "card.", "card.update"]).map(String::from);
        let (chat, effect, delay_ms) = (Some(chat.into()), effect.unwrap(), self.random.u64(..300));
        self.rig.sim.fail(Fault { chat, endpoint, effect, code, msg: msg.into(), delay_ms, ..Fault::default() });
        self.note("faults");
    }

    async fn click(&mut self) {
        let recent = &self.said[self.said.len().saturating_sub(10)..];
        let mut shown = self.rig.shown(&self.random.choice(recent).unwrap().chat).into_iter().rev();
        let Some(click) = shown.find_map(|message| {
            let mut labels = message.card?.buttons.into_iter().map(|button| button.label);
            let label = labels.find(|label| label == "Stop" || label == "Discard")?;
            Some(Click { message: message.id, label, ..Click::default() })
        }) else {
            return;
        };
        // The button may be gone by now.
        if self.rig.sim.click(&click).await.is_ok() {
            self.note("clicks");
        }
    }

    /// Gives the plugin time in proportion to what it has not yet started.
    async fn breathe(&self) {
        let excused = self.tally.get("clicks").unwrap_or(&0);
        for _ in 0..50 {
            tokio::time::sleep(Duration::from_millis(5)).await;
            self.rig.skip(Duration::from_millis(100)).await;
            let open = self.said.len().saturating_sub(self.rig.dsh.messages_taken() + excused);
            if open + (self.rig.rows("replies") as usize) < BACKLOG {
                return;
            }
        }
    }

    fn check(&mut self, chat: &str) {
        let shown = self.rig.shown(chat);
        let mut text = self.rig.text(chat);
        for key in shown.iter().filter_map(|message| message.content["file_key"].as_str()) {
            text += &String::from_utf8_lossy(&self.rig.sim.resource(key).unwrap());
        }
        assert!(!shown.iter().any(is_spinning), "a card still spins in {chat}");
        let said: Vec<_> = self.said.iter().filter(|said| said.chat == chat).map(|said| said.id.clone()).collect();
        for id in said {
            let replies = shown.iter().filter(|message| message.reply_to.as_ref() == Some(&id));
            let replies: String = replies.map(|message| message.text.clone() + "\n").collect();
            let worked = self.rig.dsh.runs_with(&id, |event| matches!(event, HostEvent::TextDelta { .. }));
            let completed = |event: &HostEvent| matches!(event, HostEvent::TurnEnded { reason: EndReason::Completed });
            let ends = [opening(&id), closing(&id)].map(|mark| text.matches(&mark).count());
            assert!(
                worked <= 1 && ends[0] <= 1 && ends[1] <= 1,
                "{id} ran {worked} times, shown {ends:?}: {replies:.900}"
            );
            if self.rig.dsh.runs_with(&id, completed) == 1 {
                assert_eq!(ends, [1, 1], "{id}: {replies:.900}");
                let whole = &text[text.find(&opening(&id)).unwrap()..text.find(&closing(&id)).unwrap()];
                let lines = |text: &str| text.matches("一些文字").count();
                assert!(whole.contains("answer.md") || lines(whole) >= lines(&answer_to(&id)[1]), "{id} has a hole");
                self.note("answered once");
            } else {
                assert!(REASONS.iter().any(|reason| replies.contains(reason)), "{id} has no reason: {replies:.900}");
                self.note("given a reason");
            }
        }
    }
}

#[tokio::test]
async fn every_message_gets_its_answer_once_or_a_reason() {
    let (messages, dice) = (setting("CHAOS_MESSAGES", 200), setting("CHAOS_SEED", 1));
    let rig = Rig::start().await;
    let chats: Vec<_> = (0..(messages / 40).max(10)).map(|_| rig.chat()).collect();
    let mut run = Chaos { rig, random: Rng::with_seed(dice as u64), said: Vec::new(), tally: BTreeMap::new() };
    // Only a chat that the bot has heard from can be caught up with, and the last message has its gap closed.
    for chat in &chats {
        run.said.push(run.rig.say(chat, "a first question").await);
    }
    for _ in 0..messages - 2 * chats.len() {
        let chat = run.random.choice(&chats).unwrap();
        run.step(chat, (messages / 60).max(40)).await;
        run.breathe().await;
    }
    run.rig.sim.clear_faults(None);
    run.rig.stop().await;
    run.rig.boot().await;
    for chat in &chats {
        run.said.push(run.rig.say(chat, "a last question").await);
    }
    run.rig.hurried(run.rig.rest()).await;
    for chat in &chats {
        run.check(chat);
    }
    println!("{messages} messages in {} chats, seed {dice}: {:?}", chats.len(), run.tally);
}
