//! `sim [PORT]`: prints its address as one JSON line, and serves until stdin closes.

use sim::{Config, Sim};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let port = std::env::args().nth(1).map_or(Ok(0), |port| port.parse())?;
    let sim = Sim::start(port, Config::default()).await?;
    println!("{}", serde_json::json!({ "url": sim.url() }));
    tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await?;
    Ok(())
}
