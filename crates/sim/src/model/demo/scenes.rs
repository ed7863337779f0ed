//! The demo's scenes. Their tool calls really run, in the sample workspace of `npm run demo`.

use std::num::{NonZeroU32, NonZeroUsize};

use serde_json::{Value, json};

use crate::model::script::{Deltas, Failure, OrMark, Step, ToolCall};

/// What a scene reacts to.
pub struct Cue<'a> {
    /// The latest tool result.
    pub result: &'a str,
    /// The prompt is in Chinese.
    pub chinese: bool,
}

impl Cue<'_> {
    fn say(&self, en: &'static str, zh: &'static str) -> &'static str {
        if self.chinese { zh } else { en }
    }
}

pub type Play = fn(&Cue) -> Vec<Step>;

pub struct Scene {
    pub keywords: &'static [&'static str],
    /// A prompt that starts the scene, in English and Chinese. Scenes that a program starts have none.
    pub suggestion: Option<[&'static str; 2]>,
    pub play: Play,
}

/// The first scene with a keyword in the prompt is played.
pub const SCENES: &[Scene] = &[
    Scene { keywords: &["job_output"], suggestion: None, play: job_ended },
    Scene { keywords: &["survey this project"], suggestion: None, play: opencode_side },
    Scene { keywords: &[".lark-files"], suggestion: None, play: attachment },
    Scene {
        keywords: &["markdown", "表格"],
        suggestion: Some(["Show me some Markdown", "展示 Markdown 和表格"]),
        play: markdown,
    },
    Scene {
        keywords: &["tools", "工具"],
        suggestion: Some(["Look around with your tools", "用工具看看这个项目"]),
        play: tools,
    },
    Scene {
        keywords: &["long", "长文"], suggestion: Some(["Write a very long answer", "写一篇长文"]), play: long
    },
    Scene {
        keywords: &["slow", "慢"],
        suggestion: Some(["Count slowly, so that I can stop you", "慢慢数数，等我叫停"]),
        play: slow,
    },
    Scene { keywords: &["fail", "失败"], suggestion: Some(["Fail this turn", "让这一轮失败"]), play: failure },
    Scene {
        keywords: &["background", "后台"],
        suggestion: Some(["Start a background job", "启动一个后台任务"]),
        play: background,
    },
    Scene {
        keywords: &["approv", "审批"],
        suggestion: Some(["Run a command that needs approval", "运行一条需要审批的命令"]),
        play: approval,
    },
    Scene {
        keywords: &["question", "提问"], suggestion: Some(["Ask me a question", "向我提问"]), play: question
    },
    Scene {
        keywords: &["plan", "计划"],
        suggestion: Some(["/plan Draft a plan for a greeting option", "/plan 为问候语选项拟个计划"]),
        play: plan,
    },
    Scene {
        keywords: &["edit", "undo", "修改"],
        suggestion: Some(["Edit the code, so that I can undo it", "修改代码，让我试试撤销"]),
        play: edit,
    },
    Scene {
        keywords: &["file", "文件"],
        suggestion: Some(["Write a file and send it to me", "写一个文件发给我"]),
        play: file,
    },
    Scene {
        keywords: &["opencode", "delegate", "委派"],
        suggestion: Some(["Delegate to opencode", "委派给 opencode"]),
        play: delegation,
    },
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

pub fn greeting(cue: &Cue) -> Vec<Step> {
    let prompts: Vec<_> = super::suggestions().map(|[en, zh]| format!("- {}", cue.say(en, zh))).collect();
    let lead = cue.say(
        "I am a **scripted model**: I only react to keywords, but the agent and its tools are real. \
         Export `DEEPSEEK_API_KEY` before `npm run demo` to talk to a real one. Try:",
        "我是**脚本化的演示模型**，只会响应关键词，但智能体和工具都是真实运行的。\
         如需使用真实模型，请先导出 `DEEPSEEK_API_KEY` 再运行 `npm run demo`。可以试试：",
    );
    vec![Step::saying(format!("{lead}\n\n{}", prompts.join("\n")))]
}

fn markdown(cue: &Cue) -> Vec<Step> {
    let reasoning = Deltas::One("A short comparison with one example shows the most.".to_owned());
    vec![Step { reasoning, ..answer(cue.say(include_str!("markdown.md"), include_str!("markdown.zh.md")).trim_end()) }]
}

fn todos(cue: &Cue, done: usize) -> (&'static str, Value) {
    let tasks = [
        cue.say("Find the source files", "查找源文件"),
        cue.say("Read the code", "阅读代码"),
        cue.say("Check the history", "查看提交历史"),
    ];
    let status = |index| match index {
        _ if index < done => "completed",
        _ if index == done => "in_progress",
        _ => "pending",
    };
    let todos: Vec<_> =
        tasks.iter().enumerate().map(|(i, task)| json!({"content": task, "status": status(i)})).collect();
    ("todo_write", json!({"todos": todos}))
}

fn tools(cue: &Cue) -> Vec<Step> {
    let log = json!({"command": "sleep 1; git log --oneline -5", "description": "Show the latest commits"});
    vec![
        calling(
            cue.say("I'll see what is here first.", "先看看有哪些文件。"),
            [todos(cue, 0), ("glob", json!({"pattern": "**/*.js"}))],
        ),
        calling(
            cue.say("Now the code.", "再读代码。"),
            [todos(cue, 1), ("read", json!({"file_path": "greet.js"})), ("grep", json!({"pattern": "TODO"}))],
        ),
        calling(cue.say("Last, the history.", "最后看提交历史。"), [todos(cue, 2)]),
        calling("", [todos(cue, 3), ("bash", log)]),
        quoting(
            cue.say(
                "I listed the sources, read `greet.js` and searched for open work. The latest commits:",
                "我列出了源文件，读了 `greet.js`，也搜索了待办事项。最近的提交：",
            ),
            cue.result,
        ),
    ]
}

fn long(_: &Cue) -> Vec<Step> {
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

fn slow(cue: &Cue) -> Vec<Step> {
    let numbers = (1..=120).map(|n| format!("{n}, ")).collect::<Vec<_>>().concat();
    let lead = cue.say("Press **Stop** whenever you like: ", "随时可以点击“停止”：");
    let text = format!("{lead}{numbers}…\n\n{NOTICE}");
    vec![Step { tokens_per_second: NonZeroU32::new(3), ..Step::saying(text) }]
}

fn failure(_: &Cue) -> Vec<Step> {
    let body = json!({"error": {"message": "Insufficient Balance (a scripted failure: nothing is wrong)"}});
    vec![Step { fail: Some(Failure { status: 402, body: Some(body), headers: [].into() }), ..Step::default() }]
}

fn background(cue: &Cue) -> Vec<Step> {
    let job = json!({"command": "sleep 8; echo built", "description": "Run a slow build", "run_in_background": true});
    vec![
        calling(cue.say("I'll start it in the background.", "我把它放到后台运行。"), [("bash", job)]),
        quoting(
            cue.say(
                "I'll write again by myself when the job ends, in about 8 seconds.",
                "任务约 8 秒后结束，到时我会主动告诉你。",
            ),
            cue.result,
        ),
    ]
}

fn job_ended(_: &Cue) -> Vec<Step> {
    vec![answer("The background job has ended. 后台任务已结束。")]
}

fn approval(cue: &Cue) -> Vec<Step> {
    let command = json!({
        "command": "uname -sm",
        "description": "Show the system's name",
        "sandbox_permissions": "danger-full-access",
        "justification": cue.say(
            "The demo asks to run a harmless command outside the sandbox.",
            "演示需要在沙箱外运行一条无害的命令。",
        ),
    });
    vec![
        calling(cue.say("This one needs your approval.", "这条命令需要你批准。"), [("bash", command)]),
        quoting(cue.say("The outcome:", "结果："), cue.result),
    ]
}

fn question(cue: &Cue) -> Vec<Step> {
    let questions = json!({"questions": [{
        "id": "language",
        "header": cue.say("Language", "语言"),
        "question": cue.say("Which language should the greeting use?", "问候语用哪种语言？"),
        "options": [
            {"label": "English", "description": "Hello, world!"},
            {"label": "中文", "description": "你好，世界！"},
        ],
    }]});
    vec![
        calling(cue.say("One thing first.", "先确认一件事。"), [("ask_user_question", questions)]),
        quoting(cue.say("Your answer reached me as:", "我收到的回答是："), cue.result),
    ]
}

fn plan(cue: &Cue) -> Vec<Step> {
    let plan = cue.say(
        "# Add a greeting option\n\n1. Give `greet` a second parameter, `greeting`.\n\
         2. Keep `Hello` as its default.\n3. Describe it in `README.md`.",
        "# 添加问候语选项\n\n1. 给 `greet` 增加参数 `greeting`。\n2. 默认值仍为 `Hello`。\n3. 在 `README.md` 中说明。",
    );
    vec![
        calling(cue.say("Here is my plan.", "这是我的计划。"), [("exit_plan_mode", json!({"plan": plan}))]),
        quoting(cue.say("The review:", "审阅结果："), cue.result),
    ]
}

fn attachment(cue: &Cue) -> Vec<Step> {
    let list = json!({"command": "ls -lt .lark-files", "description": "List the attachments"});
    vec![
        calling(cue.say("I'll see what arrived.", "我看看收到了什么。"), [("bash", list)]),
        quoting(cue.say("What you sent is in `.lark-files`:", "你发送的内容在 `.lark-files` 中："), cue.result),
    ]
}

fn file(cue: &Cue) -> Vec<Step> {
    // A shell redirect also works the second time; `write` refuses to replace a file that it has not read.
    let write = json!({
        "command": "printf 'language,greeting\\nen,Hello\\nzh,你好\\n' > greetings.csv",
        "description": "Write greetings.csv",
    });
    vec![
        calling(cue.say("I'll write a small table.", "我来写一张小表格。"), [("bash", write)]),
        calling(cue.say("Now I'll send it.", "现在发给你。"), [("lark_send_file", json!({"path": "greetings.csv"}))]),
        quoting(cue.say("I wrote `greetings.csv`. Sending it gave:", "发送 `greetings.csv` 的结果："), cue.result),
    ]
}

fn edit(cue: &Cue) -> Vec<Step> {
    // It adds lines, so there is something to see however often the scene is played.
    let command = r"printf '\nexport function farewell(name) {\n  return `Goodbye, ${name}!`\n}\n' >> greet.js
echo '- Added `farewell`.' >> CHANGELOG.md";
    vec![
        calling(
            cue.say("I'll add a function.", "我来添加一个函数。"),
            [("bash", json!({"command": command, "description": "Add farewell"}))],
        ),
        answer(cue.say(
            "I added `farewell(name)`. Press **Diff** to see the change, and **Undo** to take it back.",
            "已添加 `farewell(name)`。可以点击“查看改动”，或点击“撤销”还原。",
        )),
    ]
}

fn delegation(cue: &Cue) -> Vec<Step> {
    let task = json!({"description": "Survey the project", "prompt": "Survey this project and report in one line."});
    vec![
        calling(cue.say("I'll hand this to opencode.", "我把这件事交给 opencode。"), [("subagent_opencode", task)]),
        quoting(cue.say("opencode reports:", "opencode 的汇报："), cue.result),
    ]
}

fn opencode_side(_: &Cue) -> Vec<Step> {
    vec![
        calling("Listing the sources.", [("glob", json!({"pattern": "**/*.js"}))]),
        calling("Reading the main one.", [("read", json!({"path": "greet.js"}))]),
        Step::saying("The project is one function, greet(name), in greet.js."),
    ]
}
