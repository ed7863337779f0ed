//! The three service managers. None may end the guardian's children with it, since one of them is dsh.

use std::{io, path::PathBuf, process::Stdio, time::Duration};

use tokio::{process::Command, time::timeout};

use crate::{Options, guardian::directory};

const NAME: &str = "dsh-lark-rs-guardian";
const ANSWER_WITHIN: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
enum Manager {
    Systemd,
    Launchd,
    TaskScheduler,
}

pub struct Service {
    manager: Manager,
    name: String,
    /// Whose logon starts a task.
    user: String,
    /// Its definition.
    pub file: PathBuf,
}

impl Service {
    pub fn of(options: &Options) -> Self {
        let Options { home_dir, environment, state_dir, .. } = options;
        // Each dsh home has a guardian of its own. The standard hasher may change between releases.
        let home = options.dsh_home().to_string_lossy();
        let digest = home.bytes().fold(0_u32, |digest, byte| digest.wrapping_mul(31).wrapping_add(byte.into()));
        let name =
            if options.dsh_home() == home_dir.join(".dsh") { NAME.into() } else { format!("{NAME}-{digest:08x}") };
        let config = environment.get("XDG_CONFIG_HOME").map_or_else(|| home_dir.join(".config"), PathBuf::from);
        let (manager, file) = match std::env::consts::OS {
            "macos" => (Manager::Launchd, home_dir.join(format!("Library/LaunchAgents/{name}.plist"))),
            "windows" => (Manager::TaskScheduler, directory(state_dir).join(format!("{name}.xml"))),
            _ => (Manager::Systemd, config.join(format!("systemd/user/{name}.service"))),
        };
        let user: Vec<_> = ["USERDOMAIN", "USERNAME"].into_iter().filter_map(|part| environment.get(part)).collect();
        Self { manager, name, user: user.join("\\"), file }
    }

    pub fn define(&self, program: &str, arguments: &[String]) -> Vec<u8> {
        match self.manager {
            Manager::Systemd => unit(program, arguments).into(),
            Manager::Launchd => agent(&self.name, program, arguments).into(),
            Manager::TaskScheduler => {
                task(&self.user, program, arguments).encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
        }
    }

    pub async fn start(&self) -> io::Result<()> {
        let (name, file) = (self.name.as_str(), &*self.file.to_string_lossy());
        match self.manager {
            Manager::Systemd => {
                call("systemctl", &["--user", "daemon-reload"]).await?;
                call("systemctl", &["--user", "enable", "--now", name]).await
            }
            Manager::Launchd => call("launchctl", &["load", "-w", file]).await,
            Manager::TaskScheduler => {
                call("schtasks", &["/Create", "/F", "/TN", name, "/XML", file]).await?;
                call("schtasks", &["/Run", "/TN", name]).await
            }
        }
    }

    pub async fn stop(&self) -> io::Result<()> {
        let (name, file) = (self.name.as_str(), &*self.file.to_string_lossy());
        match self.manager {
            Manager::Systemd => call("systemctl", &["--user", "disable", "--now", name]).await,
            Manager::Launchd => call("launchctl", &["unload", file]).await,
            Manager::TaskScheduler => {
                let ended = call("schtasks", &["/End", "/TN", name]).await;
                call("schtasks", &["/Delete", "/F", "/TN", name]).await.and(ended)
            }
        }
    }
}

async fn call(program: &str, arguments: &[&str]) -> io::Result<()> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).kill_on_drop(true).output();
    let cause = match timeout(ANSWER_WITHIN, output).await.map_err(io::Error::from).flatten() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => format!("{}, {}", cards::clip(&String::from_utf8_lossy(&output.stderr), 300), output.status),
        Err(cause) => cause.to_string(),
    };
    Err(io::Error::other(format!("{program} ({cause}).")))
}

fn unit(program: &str, arguments: &[String]) -> String {
    let quote = |word: &str| {
        format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('%', "%%"))
    };
    // systemd expands variables in the arguments, but not in the program's path.
    let arguments: Vec<_> = arguments.iter().map(|word| quote(&word.replace('$', "$$"))).collect();
    format!(
        "[Unit]\nDescription=Answers in Feishu / Lark while dsh is down\n\n\
         [Service]\nExecStart={} {}\nRestart=always\nRestartSec=5\nKillMode=process\n\n\
         [Install]\nWantedBy=default.target\n",
        quote(program),
        arguments.join(" ")
    )
}

fn xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn agent(name: &str, program: &str, arguments: &[String]) -> String {
    let words: Vec<_> = std::iter::once(program).chain(arguments.iter().map(String::as_str)).map(xml).collect();
    let words = words.join("</string><string>");
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0"><dict>
  <key>Label</key><string>{name}</string>
  <key>ProgramArguments</key><array><string>{words}</string></array>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>AbandonProcessGroup</key><true/>
</dict></plist>
"#
    )
}

/// No Windows path or profile name holds a quote, and none of ours ends in a backslash.
fn task(user: &str, program: &str, arguments: &[String]) -> String {
    let (user, program, arguments, mark) = (xml(user), xml(program), xml(&arguments.join("\" \"")), '\u{feff}');
    format!(
        r#"{mark}<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>{user}</UserId></LogonTrigger></Triggers>
  <Principals><Principal id="User"><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Actions Context="User"><Exec><Command>"{program}"</Command><Arguments>"{arguments}"</Arguments></Exec></Actions>
</Task>
"#
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_manager_gets_paths_quoted_its_own_way() {
        let arguments = |path: &str| [path.to_owned(), "run".to_owned()];
        let unit = unit("/my $apps/node", &arguments("/50% \"a\\b\" $HOME\n/start.js"));
        assert!(unit.contains(r#"ExecStart="/my $apps/node" "/50%% \"a\\b\" $$HOME\n/start.js" "run""#), "{unit}");
        let agent = agent(NAME, "/my apps/node", &arguments("/R&D <1>/start.js"));
        let words = "<string>/my apps/node</string><string>/R&amp;D &lt;1&gt;/start.js</string><string>run</string>";
        assert!(agent.contains(words), "{agent}");
        let task = task("PC\\Owner", r"C:\Program Files\node.exe", &arguments(r"C:\R&D 部\start.js"));
        let action = r#"<Command>"C:\Program Files\node.exe"</Command><Arguments>"C:\R&amp;D 部\start.js" "run"<"#;
        assert!(task.contains(action), "{task}");
    }
}
