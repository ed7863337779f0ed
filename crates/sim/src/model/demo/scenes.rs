//! The demo's scenes. Their tool calls really run, in the sample workspace of `npm run demo`.

use std::num::{NonZeroU32, NonZeroUsize};

use serde_json::{Value, json};

use crate::model::script::{Deltas, Failure, OrMark, Step, ToolCall};

/// A scene's steps, given the latest tool result.
pub type Play = fn(&str) -> Vec<Step>;

pub struct Scene {
    pub keywords: &'static [&'static str],
    /// A prompt that starts the scene. Scenes that a program starts have none.
    pub suggestion: Option<&'static str>,
    pub play: Play,
}

/// The first scene with a keyword in the prompt is played.
pub const SCENES: &[Scene] = &[
    Scene { keywords: &["job_output"], suggestion: None, play: job_ended },
    Scene { keywords: &["survey this project"], suggestion: None, play: opencode_side },
    Scene { keywords: &[".lark-files"], suggestion: None, play: attachment },
    Scene { keywords: &["markdown", "表格"], suggestion: Some("Show me some Markdown"), play: markdown },
    Scene { keywords: &["tools", "工具"], suggestion: Some("Look around with your tools"), play: tools },
    Scene { keywords: &["long", "长文"], suggestion: Some("Write a very long answer"), play: long },
    Scene { keywords: &["slow", "慢"], suggestion: Some("Count slowly, so that I can stop you"), play: slow },
    Scene { keywords: &["fail", "失败"], suggestion: Some("Fail this turn"), play: failure },
    Scene { keywords: &["background", "后台"], suggestion: Some("Start a background job"), play: background },
    Scene { keywords: &["approv", "审批"], suggestion: Some("Run a command that needs approval"), play: approval },
    Scene { keywords: &["question", "提问"], suggestion: Some("Ask me a question"), play: question },
    Scene { keywords: &["plan", "计划"], suggestion: Some("/plan Draft a plan for a greeting option"), play: plan },
    Scene {
        keywords: &["edit", "undo", "修改"], suggestion: Some("Edit the code, so that I can undo it"), play: edit
    },
    Scene { keywords: &["file", "文件"], suggestion: Some("Write a file and send it to me"), play: file },
    Scene { keywords: &["opencode", "delegate", "委派"], suggestion: Some("Delegate to opencode"), play: delegation },
];

const NOTICE: &str = "*Scripted demo model · 脚本化演示模型*";

fn calling<const N: usize>(narration: &str, calls: [(&str, Value); N]) -> Step {
    let call = |(name, arguments): (&str, Value)| OrMark::Item(ToolCall { name: name.to_owned(), arguments, id: None });
    Step { tools: calls.map(call).into(), ..Step::saying(narration) }
}

fn answer(text: &str) -> Step {
    Step::saying(format!("{text}\n\n{NOTICE}"))
}

/// A script cannot understand a tool's result, so it shows it.
fn quoting(lead: &str, result: &str) -> Step {
    let excerpt: String = result.trim().chars().take(600).collect();
    answer(&format!("{lead}\n\n```text\n{}\n```", excerpt.replace("```", "'''")))
}

pub fn greeting(_: &str) -> Vec<Step> {
    let prompts: Vec<_> = super::suggestions().iter().map(|prompt| format!("- {prompt}")).collect();
    vec![Step::saying(format!(
        "I am a **scripted model**: I only react to keywords, but the agent and its tools are real. \
         Export `DEEPSEEK_API_KEY` before `npm run demo` to talk to a real one.\n\n\
         我是**脚本化的演示模型**，只会响应关键词，但智能体和工具都是真实运行的。可以试试：\n\n{}",
        prompts.join("\n")
    ))]
}

fn markdown(_: &str) -> Vec<Step> {
    let reasoning = Deltas::One("A short comparison with one example shows the most.".to_owned());
    vec![Step { reasoning, ..answer(include_str!("markdown.md").trim_end()) }]
}

fn todos(done: usize) -> (&'static str, Value) {
    let tasks = ["Find the source files", "Read the code", "Check the history"];
    let status = |index| match index {
        _ if index < done => "completed",
        _ if index == done => "in_progress",
        _ => "pending",
    };
    let todos: Vec<_> =
        tasks.iter().enumerate().map(|(i, task)| json!({"content": task, "status": status(i)})).collect();
    ("todo_write", json!({"todos": todos}))
}

fn tools(history: &str) -> Vec<Step> {
    let log = json!({"command": "sleep 1; git log --oneline -5", "description": "Show the latest commits"});
    vec![
        calling("I'll see what is here first.", [todos(0), ("glob", json!({"pattern": "**/*.js"}))]),
        calling(
            "Now the code.",
            [todos(1), ("read", json!({"file_path": "greet.js"})), ("grep", json!({"pattern": "TODO"}))],
        ),
        calling("Last, the history.", [todos(2)]),
        calling("", [todos(3), ("bash", log)]),
        quoting("I listed the sources, read `greet.js` and searched for open work. The latest commits:", history),
    ]
}

fn long(_: &str) -> Vec<Step> {
    let paragraph = "A card holds only so much, so a long answer goes on in the next one. \
                     一张卡片的容量有限，较长的回答会在下一张卡片中继续。";
    let section = |n: usize| {
        format!(
            "## Part {n} of 24\n\n{}\n\n```rust\nfn part_{n}() -> Vec<usize> {{\n    (0..{n}).collect()\n}}\n```\n\n\
             | Part | Square |\n|---|---|\n| {n} | {} |",
            [paragraph; 12].join("\n\n"),
            n * n
        )
    };
    let text = (1..=24).map(section).collect::<Vec<_>>().join("\n\n");
    vec![Step { piece_chars: NonZeroUsize::new(60), ..answer(&text) }]
}

fn slow(_: &str) -> Vec<Step> {
    let numbers = (1..=120).map(|n| format!("{n}, ")).collect::<Vec<_>>().concat();
    let text = format!("{NOTICE}\n\nPress **Stop** whenever you like: {numbers}done.");
    vec![Step { tokens_per_second: NonZeroU32::new(3), ..Step::saying(text) }]
}

fn failure(_: &str) -> Vec<Step> {
    let body = json!({"error": {"message": "Insufficient Balance (a scripted failure: nothing is wrong)"}});
    vec![Step { fail: Some(Failure { status: 402, body: Some(body), headers: [].into() }), ..Step::default() }]
}

fn background(result: &str) -> Vec<Step> {
    let job = json!({"command": "sleep 8; echo built", "description": "Run a slow build", "run_in_background": true});
    vec![
        calling("I'll start it in the background.", [("bash", job)]),
        quoting("I'll write again by myself when the job ends, in about 8 seconds.", result),
    ]
}

fn job_ended(_: &str) -> Vec<Step> {
    vec![answer("The background job has ended. Nobody asked for this turn: dsh started it.")]
}

fn approval(result: &str) -> Vec<Step> {
    let command = json!({
        "command": "uname -sm",
        "description": "Show the system's name",
        "sandbox_permissions": "danger-full-access",
        "justification": "The demo asks to run a harmless command outside the sandbox.",
    });
    vec![calling("This one needs your approval.", [("bash", command)]), quoting("The outcome:", result)]
}

fn question(result: &str) -> Vec<Step> {
    let questions = json!({"questions": [{
        "id": "language",
        "header": "Language",
        "question": "Which language should the greeting use?",
        "options": [
            {"label": "English", "description": "Hello, world!"},
            {"label": "中文", "description": "你好，世界！"},
        ],
    }]});
    vec![calling("One thing first.", [("ask_user_question", questions)]), quoting("Your answer reached me as:", result)]
}

fn plan(result: &str) -> Vec<Step> {
    let plan = "# Add a greeting option\n\n1. Give `greet` a second parameter, `greeting`.\n\
                2. Keep `Hello` as its default.\n3. Describe it in `README.md`.";
    vec![calling("Here is my plan.", [("exit_plan_mode", json!({"plan": plan}))]), quoting("The review:", result)]
}

fn attachment(result: &str) -> Vec<Step> {
    let list = json!({"command": "ls -lt .lark-files", "description": "List the attachments"});
    vec![calling("I'll see what arrived.", [("bash", list)]), quoting("What you sent is in `.lark-files`:", result)]
}

fn file(result: &str) -> Vec<Step> {
    // A shell redirect also works the second time; `write` refuses to replace a file that it has not read.
    let write = json!({
        "command": "printf 'language,greeting\\nen,Hello\\nzh,你好\\n' > greetings.csv",
        "description": "Write greetings.csv",
    });
    vec![
        calling("I'll write a small table.", [("bash", write)]),
        calling("Now I'll send it.", [("lark_send_file", json!({"path": "greetings.csv"}))]),
        quoting("I wrote `greetings.csv`. Sending it gave:", result),
    ]
}

fn edit(_: &str) -> Vec<Step> {
    // It adds lines, so there is something to see however often the scene is played.
    let command = r"printf '\nexport function farewell(name) {\n  return `Goodbye, ${name}!`\n}\n' >> greet.js
echo '- Added `farewell`.' >> CHANGELOG.md";
    vec![
        calling("I'll add a function.", [("bash", json!({"command": command, "description": "Add farewell"}))]),
        answer("I added `farewell(name)`. Press **Diff** to see the change, and **Undo** to take it back."),
    ]
}

fn delegation(result: &str) -> Vec<Step> {
    let task = json!({"description": "Survey the project", "prompt": "Survey this project and report in one line."});
    vec![calling("I'll hand this to opencode.", [("subagent_opencode", task)]), quoting("opencode reports:", result)]
}

fn opencode_side(_: &str) -> Vec<Step> {
    vec![
        calling("Listing the sources.", [("glob", json!({"pattern": "**/*.js"}))]),
        calling("Reading the main one.", [("read", json!({"path": "greet.js"}))]),
        Step::saying("The project is one function, greet(name), in greet.js."),
    ]
}
