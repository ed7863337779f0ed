//! Giving a conversation another session: a new one, an earlier one, a copy, or one in another directory.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use cards::{Text, text};

use super::{Entry, Record, Session, activity::work_in, dsh_failed};
use crate::{
    access::{Caller, Role},
    app::App,
    audit,
    conversation::Overview,
    handoff,
    host::{
        agents::{Release, SessionSpec},
        sessions::ForkSession,
    },
    routing::{Origin, Place},
};

/// How many directories a conversation can come back to.
const MOST_PARKED: usize = 50;

pub enum Halt {
    Refused(Text),
    /// What the switch would cost. It goes ahead when asked for again with `force`.
    Unconfirmed(Text),
}

impl From<Text> for Halt {
    fn from(reason: Text) -> Self {
        Self::Refused(reason)
    }
}

pub struct Switched {
    /// `None` when the next message starts a new session.
    pub session: Option<Entry>,
    /// The work that was ended for it.
    pub cut_short: Vec<Text>,
}

pub struct Switch<'a> {
    pub app: &'a Arc<App>,
    pub caller: &'a Caller,
    pub origin: &'a Origin,
    pub force: bool,
}

impl Switch<'_> {
    /// Starting over is also the way out of a turn gone wrong, so only background jobs need confirming.
    pub async fn start_over(&self) -> Result<Switched, Halt> {
        let jobs = self.jobs_to_end().await?;
        self.enter(None, None, jobs)
    }

    /// Resumes the session that the conversation had when it last left `directory`, if it still may.
    pub async fn change_directory(&self, directory: &Path) -> Result<Switched, Halt> {
        let (sessions, place) = (&self.app.sessions, &self.origin.place);
        let directory = self.permitted(directory)?;
        if self.is_here(&directory) {
            let path = directory.display();
            return Err(text!("Already in {path}. /new starts over.", "当前已在 {path}。发送 /new 可重新开始。").into());
        }
        let _alone = sessions.switching.lock().await;
        let parked = sessions.record(place).into_iter().flat_map(|record| record.parked).find(|it| it.cwd == directory);
        let mut earlier = parked.filter(|session| {
            sessions.catalog.get(&session.id).is_some_and(|it| it.title.is_some() && it.place.as_ref() == Some(place))
        });
        if work_in(self.app, earlier.as_ref().map(|session| session.id.clone())).await.running {
            earlier = None;
        }
        let jobs = self.work_to_end().await?;
        self.enter(earlier, Some(directory), jobs)
    }

    /// For an admin this also joins the session, so that the conversation shows its turns at the desk.
    pub async fn resume(&self, id: &str) -> Result<Switched, Halt> {
        let (sessions, place) = (&self.app.sessions, &self.origin.place);
        let _alone = sessions.switching.lock().await;
        let entry = sessions.catalog.get(id).filter(|entry| entry.is_open_to(self.caller, place));
        let entry = entry.ok_or_else(|| text!("There is no such session here.", "此处没有这个会话。"))?;
        let (holder, is_admin) = (sessions.place_of(id), self.caller.role >= Role::Admin);
        if holder.as_ref() == Some(place) {
            return self.join_own();
        }
        let directory = self.permitted(&entry.cwd)?;
        let work = work_in(self.app, Some(entry.id.clone())).await;
        let ensure_free = || {
            let is_taken = holder.as_ref().is_some_and(|holder| {
                let Overview { busy, at_the_desk, waiting, .. } = self.app.conversation(holder).overview();
                if at_the_desk { waiting > 0 } else { busy || work.running || !work.jobs.is_empty() }
            });
            if is_taken || work.running && !is_admin {
                return Err(text!(
                    "That session is at work somewhere else. Resume it when it has finished.",
                    "该会话正在别处执行任务，请等它结束后再恢复。"
                ));
            }
            Ok(())
        };
        ensure_free()?;
        let holder_origin = holder.as_ref().and_then(|holder| sessions.record(holder)).map(|record| record.origin);
        let mut costs = Vec::from_iter(holder_origin.as_ref().filter(|_| !self.force).map(|_| {
            text!(
                "Another conversation has that session. If it moves here, that one starts a new session.",
                "该会话正由另一个对话使用。移到这里后，那个对话将开始新会话。"
            )
        }));
        let jobs = match self.work_to_end().await {
            Err(Halt::Unconfirmed(cost)) => {
                costs.push(cost);
                None
            }
            other => other?,
        };
        // In a group, every confirmation joins, so every request for one says so.
        let is_news = work.running || entry.place.as_ref() != Some(place);
        let joins = is_admin && (place.direct || self.force || is_news || !costs.is_empty());
        costs.extend(self.disclosure().filter(|_| joins));
        if !costs.is_empty() {
            return Err(Halt::Unconfirmed(Text::join(costs, "\n")));
        }
        if let Some(origin) = holder_origin {
            ensure_free()?;
            self.take_from(&origin, id).await?;
        }
        let switched = self.enter(Some(Session { id: entry.id, cwd: directory.clone() }), Some(directory), jobs)?;
        if joins {
            handoff::join(self.app, self.caller, self.origin);
        }
        Ok(switched)
    }

    fn join_own(&self) -> Result<Switched, Halt> {
        let place = &self.origin.place;
        if self.caller.role < Role::Admin || self.app.conversation(place).joined().is_some() {
            return Err(text!("That is this conversation's session already.", "这已经是当前会话。").into());
        }
        self.disclosure().map_or(Ok(()), |cost| Err(Halt::Unconfirmed(cost)))?;
        handoff::join(self.app, self.caller, self.origin);
        Ok(Switched { session: self.app.sessions.entry_at(place), cut_short: Vec::new() })
    }

    /// What joining would show to others, unless that has been confirmed.
    fn disclosure(&self) -> Option<Text> {
        (!self.force && !self.origin.place.direct).then(|| {
            text!(
                "Everyone here will see that session's latest turns, and whatever is typed in it in dsh from now on.",
                "这里的所有人都会看到该会话最近几轮的内容，以及此后在 dsh 中对它输入的一切。"
            )
        })
    }

    /// Goes on in `directory` with a copy of the session's finished turns. The original stays as it is.
    pub async fn fork(&self, directory: &Path) -> Result<Switched, Halt> {
        let (sessions, place) = (&self.app.sessions, &self.origin.place);
        let nothing = || text!("There is no finished turn to fork yet.", "还没有已完成的对话轮次，无法创建分支。");
        let original = sessions.entry_at(place).ok_or_else(nothing)?;
        let copy = Session::begin(self.permitted(directory)?);
        self.work_to_end().await?;
        let model = sessions.model(place);
        let into = SessionSpec { id: copy.id.clone(), cwd: copy.cwd.clone(), model: model.clone(), fresh: true };
        if !self.app.core.host.call(ForkSession { from: original.id, into }).await.map_err(dsh_failed)? {
            return Err(nothing().into());
        }
        sessions.catalog.update(&copy, |entry| {
            (entry.title, entry.model, entry.place) = (original.title.clone(), model.clone(), Some(place.clone()));
        });
        // Copying takes a moment, in which a message may have started a turn.
        let jobs = self.work_to_end().await?;
        self.enter(Some(copy.clone()), Some(copy.cwd), jobs)
    }

    async fn take_from(&self, holder: &Origin, session: &str) -> Result<(), Text> {
        let conversation = self.app.conversation(&holder.place);
        let force = !conversation.overview().at_the_desk;
        conversation.leave_session(self.caller, holder, |_| {})?;
        let moved = text!(
            "An admin moved this session to another conversation. The next message here starts a new one.",
            "管理员已将此会话移到另一个对话。这里的下一条消息将开始新会话。"
        );
        self.app.delivery.notify(&format!("moved:{}", uuid::Uuid::new_v4()), &holder.beside(), moved.into());
        // The old agent must be gone before a message here can reach it.
        self.app.core.host.call(Release { session: session.to_owned(), force }).await.map_err(dsh_failed)?;
        Ok(())
    }

    fn is_here(&self, directory: &Path) -> bool {
        let sessions = &self.app.sessions;
        sessions.usable(&sessions.workspace(&self.origin.place)).is_ok_and(|here| here == directory)
    }

    fn permitted(&self, directory: &Path) -> Result<PathBuf, Text> {
        let usable = self.app.sessions.usable(directory);
        if self.caller.role < Role::Admin && !usable.as_ref().is_ok_and(|directory| self.is_here(directory)) {
            return Err(text!(
                "That would change the directory, which takes an admin.",
                "这会切换工作目录，需要管理员操作。"
            ));
        }
        usable
    }

    async fn work_to_end(&self) -> Result<Option<Text>, Halt> {
        let jobs = self.jobs_to_end().await?;
        let Overview { busy, at_the_desk, waiting, .. } = self.app.conversation(&self.origin.place).overview();
        if !self.force && (busy && !at_the_desk || waiting > 0) {
            return Err(Halt::Unconfirmed(text!(
                "A turn is running here. Switching stops it, and discards queued messages.",
                "此处有任务正在进行。切换会停止它，并丢弃排队中的消息。"
            )));
        }
        Ok(jobs)
    }

    /// Says which background jobs the switch will have ended.
    async fn jobs_to_end(&self) -> Result<Option<Text>, Halt> {
        let place = &self.origin.place;
        let work = work_in(self.app, self.app.sessions.session_at(place)).await;
        if work.jobs.is_empty() || self.app.conversation(place).overview().at_the_desk {
            return Ok(None);
        }
        let jobs = work.jobs.join(", ");
        // dsh does not record whose message started a job.
        if self.caller.role < Role::Admin && !place.direct {
            return Err(Halt::Refused(text!(
                "Background jobs are running here, which only an admin may end: {jobs}",
                "此处有后台任务在运行，只有管理员可以结束：{jobs}"
            )));
        }
        if !self.force {
            return Err(Halt::Unconfirmed(text!(
                "Leaving this session ends all its work, these background jobs too: {jobs}",
                "离开此会话会结束其中的全部工作，包括这些后台任务：{jobs}"
            )));
        }
        Ok(Some(text!("Background jobs ended: {jobs}", "已结束的后台任务：{jobs}")))
    }

    fn enter(&self, next: Option<Session>, directory: Option<PathBuf>, jobs: Option<Text>) -> Result<Switched, Halt> {
        let (sessions, place) = (&self.app.sessions, &self.origin.place);
        let (left, was_in) = (sessions.record(place).and_then(|record| record.session), sessions.workspace(place));
        let moved_to = directory.filter(|directory| !self.is_here(directory));
        let turn = self.app.conversation(place).leave_session(self.caller, self.origin, |record| {
            record.session.clone_from(&next);
            if let Some(directory) = moved_to {
                park(record, left, &was_in, &directory);
                record.workspace = Some(directory);
            }
        })?;
        let subject = next.map_or_else(|| sessions.workspace(place).display().to_string(), |session| session.id);
        audit::record(&self.app.core, audit::Entry::new(&self.caller.id, "switch session").about(subject).at(place));
        Ok(Switched { session: sessions.entry_at(place), cut_short: turn.into_iter().chain(jobs).collect() })
    }
}

fn park(record: &mut Record, left: Option<Session>, from: &Path, to: &Path) {
    let others = std::mem::take(&mut record.parked).into_iter().filter(|it| it.cwd != from && it.cwd != to);
    record.parked = left.into_iter().chain(others).take(MOST_PARKED).collect();
}

impl Entry {
    /// A member has only the sessions of the conversation that they are in.
    fn is_open_to(&self, caller: &Caller, place: &Place) -> bool {
        caller.role >= Role::Admin || self.place.as_ref() == Some(place)
    }
}
