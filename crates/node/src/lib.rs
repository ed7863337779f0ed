//! The napi surface: convert, call, convert back.
//!
//! Values cross as JSON text, whose parser bounds their depth; their TypeScript types are generated from the bridge's.
//! A panic in a plain export would abort dsh, so each one has `catch_unwind`.

use std::sync::Arc;

use bridge::host::{Host, HostEvent, Port};
use napi::{
    Env, Error, Result, Status,
    bindgen_prelude::{FnArgs, Promise, PromiseRaw, create_custom_tokio_runtime, within_runtime_if_available},
    threadsafe_function::ThreadsafeFunction,
};
use napi_derive::{module_init, napi};

type HostCall = FnArgs<(String, String)>;
type HostFunction = ThreadsafeFunction<HostCall, Promise<String>, HostCall, Status, false>;

#[module_init]
fn size_runtime() {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).thread_name("dsh-lark-rs").enable_all().build();
    if let Ok(runtime) = runtime {
        create_custom_tokio_runtime(runtime);
    }
}

/// Gives the exit code.
#[napi]
pub async fn run_command_line(options: String, words: Vec<String>) -> Result<u8> {
    Ok(bridge::cli::run(serde_json::from_str(&options)?, words).await)
}

struct Shim(HostFunction);

#[async_trait::async_trait]
impl Port for Shim {
    async fn call(&self, name: &'static str, request: String) -> std::result::Result<String, String> {
        let answer = async { self.0.call_async_catch((name.to_owned(), request).into()).await?.await };
        answer.await.map_err(|error| error.reason.clone())
    }
}

#[napi]
pub struct Plugin(bridge::Plugin);

#[napi]
#[expect(clippy::needless_pass_by_value, reason = "napi hands over owned strings")]
impl Plugin {
    #[napi(
        constructor,
        catch_unwind,
        ts_args_type = "options: string, host: (call: string, request: string) => Promise<string>"
    )]
    pub fn new(options: String, host: HostFunction) -> Result<Self> {
        let options = serde_json::from_str(&options).map_err(Error::from)?;
        let start = || bridge::Plugin::start(options, Host(Arc::new(Shim(host))));
        Ok(Self(within_runtime_if_available(start)))
    }

    #[napi(catch_unwind)]
    pub fn follows(&self, session: String) -> bool {
        self.0.follows(&session)
    }

    #[napi(catch_unwind)]
    pub fn on_event(&self, session: String, event: String) -> Result<()> {
        self.0.on_event(&session, serde_json::from_str(&event)?);
        Ok(())
    }

    /// Nearly every event is a token, so those skip JSON, and the call of `follows`, which this answers too.
    #[napi(catch_unwind)]
    pub fn on_text(&self, session: String, text: String) -> bool {
        self.0.on_event(&session, HostEvent::TextDelta { text })
    }

    #[napi(catch_unwind)]
    pub fn ask<'env>(
        &self,
        env: &'env Env,
        id: u32,
        name: String,
        request: String,
    ) -> Result<PromiseRaw<'env, String>> {
        let answer = within_runtime_if_available(|| self.0.ask(id, &name, &request));
        env.spawn_future(async { answer.await.map_err(Error::from_reason) })
    }

    #[napi(catch_unwind)]
    pub fn abort(&self, id: u32) {
        self.0.abort(id);
    }

    #[napi]
    pub async fn close(&self) {
        self.0.close().await;
    }
}
