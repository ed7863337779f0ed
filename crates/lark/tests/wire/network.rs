//! Proxies and private CAs. They are set in the environment, so the client runs in a child process.

use std::{net::SocketAddr, path::PathBuf, sync::Arc};

use lark::{Ack, Client, LinkState, LinkTiming, Registration, Request};
use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional},
    net::TcpStream,
    process::Command,
    sync::mpsc,
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, crypto::aws_lc_rs},
};

use crate::{
    registration::{PATH, begun},
    server::{Server, credentials, listener, soon},
};

const BASE: &str = "LARK_TEST_BASE";
const ALL_WORK: [&str; 3] = ["registration: ok", "rest: ok", "socket: ok"];

#[tokio::test]
#[ignore = "the child process of the other tests here"]
async fn child() {
    let report = |what, result: Result<(), lark::Error>| {
        println!("\n> {what}: {}", result.map_or_else(|error| error.to_string(), |()| "ok".into()));
    };
    let Ok(base) = std::env::var(BASE) else { return };
    let credentials = credentials(&base);
    report("registration", Registration::begin(&credentials.domain, Request::default()).await.map(drop));
    let client = Client::new(credentials, || {}).unwrap();
    report("rest", client.online_connections().await.map(drop));

    let (sender, mut outcomes) = mpsc::unbounded_channel();
    let on_state = |state| match state {
        LinkState::Connecting => {}
        LinkState::Connected => sender.send(Ok(())).unwrap(),
        LinkState::Retrying(error) | LinkState::Stopped(error) => sender.send(Err(error)).unwrap(),
    };
    tokio::select! {
        () = client.listen(|_| async { Ack::Taken }, on_state, LinkTiming::default()) => {}
        outcome = outcomes.recv() => report("socket", outcome.unwrap()),
    }
}

async fn serve<F: Future<Output: Send> + Send + 'static>(each: impl Fn(TcpStream) -> F + Send + 'static) -> SocketAddr {
    let (listener, address) = listener().await;
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(futures_util::FutureExt::map(each(stream), drop));
        }
    });
    address
}

/// The server behind TLS, with a certificate from a CA of its own.
struct Secured {
    server: Server,
    front: SocketAddr,
    ca: PathBuf,
    _dir: tempfile::TempDir,
}

impl Secured {
    async fn start() -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Test CA");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let leaf = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let config = config
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![leaf.into()], key.into());
        let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));

        let dir = tempfile::tempdir().unwrap();
        let ca = dir.path().join("ca.pem");
        std::fs::write(&ca, authority.pem()).unwrap();
        let server = Server::start().await;
        let plain = server.address;
        let front = serve(move |stream| {
            let accepting = acceptor.accept(stream);
            async move { copy_bidirectional(&mut accepting.await?, &mut TcpStream::connect(plain).await?).await }
        });
        Self { front: front.await, server, ca, _dir: dir }
    }

    /// What the child made of registration, REST and the socket, with only these variables set.
    async fn run_child(&self, address: SocketAddr, trusting: bool, variables: &[(&str, &str)]) -> Vec<String> {
        let base = format!("https://{address}");
        self.server.set_base(&base);
        self.server.script(PATH, begun(600));
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--ignored", "--exact", "network::child", "--nocapture"]).kill_on_drop(true);
        child.env_clear().env(BASE, base).envs(variables.iter().copied());
        child.envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
        child.envs(trusting.then_some(("NODE_EXTRA_CA_CERTS", &self.ca)));
        let output = String::from_utf8(soon(child.output()).await.unwrap().stdout).unwrap();
        output.lines().filter_map(|line| line.strip_prefix("> ")).map(str::to_owned).collect()
    }
}

/// A CONNECT proxy that joins every tunnel to one address, or refuses all. Returns its URL and the request lines.
async fn proxy(to: Option<SocketAddr>) -> (String, Arc<Mutex<Vec<String>>>) {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let log = requests.clone();
    let address = serve(move |stream| {
        let log = log.clone();
        async move {
            let (mut stream, mut head) = (BufReader::new(stream), String::new());
            while stream.read_line(&mut head).await? > 2 {}
            log.lock().extend(head.lines().next().map(str::to_owned));
            let Some(to) = to else { return stream.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n").await };
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            copy_bidirectional(&mut stream, &mut TcpStream::connect(to).await?).await.map(drop)
        }
    });
    (format!("http://{}", address.await), requests)
}

fn all_fail_with(outcomes: &[String], cause: &str) {
    let steps = ["begin the registration", "get an access token", "get the long connection's address"];
    let named =
        steps.iter().zip(outcomes).filter(|(step, outcome)| outcome.contains(**step) && outcome.contains(cause));
    assert_eq!(named.count(), steps.len(), "{outcomes:?}");
}

#[tokio::test]
async fn a_private_ca_is_trusted_only_through_node_extra_ca_certs() {
    let secured = Secured::start().await;
    assert_eq!(secured.run_child(secured.front, true, &[]).await, ALL_WORK);
    all_fail_with(&secured.run_child(secured.front, false, &[]).await, "certificate");
}

#[tokio::test]
async fn everything_goes_through_the_proxy() {
    let secured = Secured::start().await;
    let hangs_up = serve(|stream| async { drop(stream) }).await;
    let (proxy, requests) = proxy(Some(secured.front)).await;
    assert_eq!(secured.run_child(hangs_up, true, &[("HTTPS_PROXY", &proxy)]).await, ALL_WORK);
    assert_eq!(requests.lock()[0], format!("CONNECT {hangs_up} HTTP/1.1"));
}

#[tokio::test]
async fn no_proxy_goes_around_a_proxy_that_refuses() {
    let secured = Secured::start().await;
    let (proxy, requests) = proxy(None).await;
    let variables = [("HTTPS_PROXY", proxy.as_str()), ("NO_PROXY", "127.0.0.1")];
    assert_eq!(secured.run_child(secured.front, true, &variables).await, ALL_WORK);
    assert!(requests.lock().is_empty());
    all_fail_with(&secured.run_child(secured.front, true, &variables[..1]).await, "proxy");
}
