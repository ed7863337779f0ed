//! Reads each element alone, as a client does, and compares what it shows with the source.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use cards::markdown::{Cursor, Fit, Page, defuse, escape, local_images, page};
use fastrand::Rng;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

static IMAGES: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| [("up.png".into(), "img_v3_key".into())].into());
static LIVE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<|&[A-Za-z]|:[A-Za-z]+:").unwrap());

fn fit(bytes: usize, finished: bool) -> Fit<'static> {
    Fit { bytes, elements: 20, tables: 3, finished, images: &IMAGES }
}

/// The text that an element shows and the number of its tables. Fails on anything live or refused.
fn client(element: &str) -> (String, usize) {
    let (mut shown, mut tables, mut in_code) = (String::new(), 0, false);
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    for (event, range) in Parser::new_ext(element, options).into_offset_iter() {
        match event {
            Event::Text(text) => {
                assert!(in_code || !LIVE.is_match(&element[range]), "live text {text:?} in {element:?}");
                shown.push_str(&text);
            }
            Event::Code(code) => shown.push_str(&code),
            Event::Html(_) | Event::InlineHtml(_) | Event::SoftBreak => panic!("{event:?} in {element:?}"),
            Event::Start(Tag::Link { dest_url, .. }) => assert!(dest_url.starts_with("http"), "{element:?}"),
            Event::Start(Tag::Image { dest_url, .. }) => assert_eq!(&*dest_url, "img_v3_key"),
            Event::Start(Tag::Table(_)) => tables += 1,
            Event::Start(Tag::CodeBlock(kind)) => {
                let at_margin = range.start == 0 || element[..range.start].ends_with('\n');
                assert!(at_margin && matches!(kind, CodeBlockKind::Fenced(_)), "indented code in {element:?}");
                in_code = true;
            }
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::HardBreak | Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::TableCell) => {
                shown.push('\n');
            }
            _ => {}
        }
    }
    (shown, tables)
}

/// All pages, each checked against its budget.
fn pages(source: &str, fit: &Fit) -> Vec<Page> {
    let (mut all, mut cursor) = (Vec::new(), Some(Cursor::default()));
    while let Some(from) = cursor.take() {
        let page = page(source, &from, fit);
        let wire = |(index, content): (usize, &String)| {
            let element =
                serde_json::json!({ "tag": "markdown", "element_id": format!("answer_{index}"), "content": content });
            serde_json::to_string(&element.to_string()).unwrap().len()
        };
        assert!(page.elements.iter().enumerate().map(wire).sum::<usize>() <= fit.bytes, "{source:?}");
        assert!(page.elements.len() <= fit.elements && page.elements.iter().all(|element| !element.trim().is_empty()));
        assert!(page.elements.iter().map(|element| client(element).1).sum::<usize>() <= fit.tables, "{source:?}");
        assert!(page.next.as_ref().is_none_or(|next| next.offset() > from.offset()), "stuck in {source:?}");
        cursor.clone_from(&page.next);
        all.push(page);
    }
    assert!(!fit.finished || all.last().unwrap().end == source.len());
    all
}

fn elements(source: &str, fit: &Fit) -> Vec<String> {
    pages(source, fit).into_iter().flat_map(|page| page.elements).collect()
}

fn shown(source: &str, fit: &Fit) -> String {
    elements(source, fit).iter().map(|element| client(element).0).collect()
}

fn only(source: &str) -> String {
    let mut all = elements(source, &fit(28_000, true));
    assert_eq!(all.len(), 1, "{all:?}");
    all.remove(0)
}

fn squeeze(text: &str) -> String {
    text.split_whitespace().collect()
}

const AS_WRITTEN: &[&str] = &[
    "你好，世界 👩‍💻",
    "Vec<T> and a < b > c",
    "hi <at id=all></at> <person id='x'> <font color=red>x</font>",
    "&copy; &copy &#60; R&D a & b",
    "ok :DONE: at 12:30:45",
    r"C:\Users\me\.config \\server\share \(x\) \d+",
    "snake_case_name 2 * 3 ~5 to ~10",
    "see [the docs][1] and a[0]",
    "见https://example.com/a_b?x=1&copy=2了解",
    "mail <dev@example.com> or <ftp://example.com>",
];

#[test]
fn text_reads_as_written() {
    let blocks = [
        "one\ntwo \\\nthree",
        "<details>\n<summary>**x** `y`</summary>\n    - z\n</details>",
        "<at id=all>",
        "<!-- a\nb -->",
        "[1]: https://example.com \"Title\"\n[b]: ./file",
    ];
    for source in AS_WRITTEN.iter().chain(&blocks) {
        assert_eq!(client(&only(source)).0.trim_end(), *source);
    }
}

#[test]
fn ordinary_markdown_is_unchanged() {
    let source = "# Title\n\nSome **bold**, *light*, ~~old~~ and `Vec<T>`, [a link](https://example.com/a).\n\n\
        - one\n  - inner\n- two\n\n1. first\n2. second\n\n> quoted\n\n---\n\n\
        | a | b |\n| --- | --: |\n| `x\\|y` | 2 |\n\n````md\n```\n<at id=all> &copy;\n```\n````";
    assert_eq!(only(source), source);
}

#[test]
fn only_web_links_and_uploaded_images_stay_live() {
    assert_eq!(only("![chart](up.png)"), "![chart](img_v3_key)");
    assert_eq!(only("![chart](out/a.png) [main](src/main.rs)"), "chart (out/a.png) main (src/main.rs)");
    assert_eq!(only("![logo](https://example.com/a.png)"), "[logo](https://example.com/a.png)");
    assert_eq!(only("<https://example.com>"), "[https://example.com](https://example.com)");
    assert_eq!(only("见https://example.com了解"), "见[https://example.com](https://example.com)了解");
    assert_eq!(
        local_images("![a](x.png) `![b](y.png)` ![c](HTTP://z) ![d](<a b.png>) ![e](x.png)"),
        ["x.png", "a b.png"]
    );
}

#[test]
fn indented_code_moves_to_the_margin() {
    let source = "1. Run:\n   - this\n     ```sh\n     if x; then\n       y\n     fi\n     ```\n     then <b>\n2. Done";
    assert_eq!(only(source), "1. Run:\n   - this\n\n```sh\nif x; then\n  y\nfi\n```\n\nthen &#60;b>\n\n2. Done");
    assert_eq!(only("```js in <a.js>\nx\n```"), "in &#60;a.js&#62;\n\n```js\nx\n```");
    assert_eq!(only("> 10. a\n>\n>     10. ```\n>         x"), "> 10. a\n>\n>     10.\n\n```\nx\n```");
    assert_eq!(only("    a <b>\n"), "```\na <b>\n```");
}

#[test]
fn cells_beyond_the_header_are_kept() {
    assert_eq!(shown("| a |\n|---|\n| x | y |", &fit(1000, true)), "a\nx| y\n");
}

#[test]
fn a_split_fence_keeps_its_language_and_every_line() {
    let code = "    let 值 = \"<at id=all>\";\n\n".repeat(200);
    let source = format!("```rust\n{code}```");
    let all = elements(&source, &fit(1000, true));
    assert!(all.len() > 5 && all.iter().all(|part| part.starts_with("```rust\n") && part.ends_with("\n```")));
    assert_eq!(shown(&source, &fit(1000, true)), code);
}

#[test]
fn a_split_table_repeats_its_header() {
    let all = elements(&format!("| h |\n|---|\n{}", "| row |\n".repeat(500)), &fit(1000, true));
    assert!(all.len() > 3 && all.iter().all(|part| part.starts_with("| h |\n| --- |\n| row |")));
    assert_eq!(all.concat().matches("row").count(), 500);
}

#[test]
fn tables_past_the_limit_start_a_page_or_go_into_fences() {
    let source = "| a |\n|---|\n| 1 |\n\n".repeat(7);
    assert_eq!(pages(&source, &fit(28_000, true)).len(), 3);
    let fenced = elements(&source, &Fit { tables: 0, ..fit(28_000, true) });
    assert_eq!(fenced.concat().matches("```\n| a |\n|---|\n| 1 |\n```").count(), 7);
}

#[test]
fn pages_and_elements_end_between_blocks() {
    let paragraph = "word ".repeat(60) + "end";
    let all = elements(&format!("{paragraph}\n\n").repeat(200), &fit(9000, true));
    assert!(all.iter().all(|element| element.len() < 2200 && element.split("\n\n").all(|part| part == paragraph)));
}

#[test]
fn huge_and_deep_sources_arrive_whole() {
    for source in ["字".repeat(350_000), "[".repeat(100_000), ">".repeat(100_000), "<a ".repeat(30_000)] {
        assert!(squeeze(&shown(&source, &fit(28_000, true))) == squeeze(&source), "{}", &source[..9]);
    }
    assert_eq!(shown(&format!("a{}b", "\n".repeat(200_000)), &fit(1000, true)), "a\nb\n");
    let wide = format!("| h |\n|---|\n| {} |\n| y |", "x".repeat(5000));
    assert_eq!(shown(&wide, &fit(1000, true)).matches(['x', 'y']).count(), 5001);
}

#[test]
fn the_first_token_shows() {
    for token in ["I", "h", "好", "1", "42", "<", "[", "**", "`"] {
        assert_eq!(shown(token, &fit(1000, false)).trim_end(), token);
    }
}

#[test]
fn a_growing_answer_only_appends() {
    let source = "Some **bold**, `Vec<T>` and Vec<T> &copy; in my_file, a [link](https://example.com) ![x](a.png)\n\
        见https://example.com了解\n\n## Steps\n\n1. one\n   ```sh\n   ls <a>\n   pwd\n   ```\n2. two\n- a\n- b\n\n\
        | a | b |\n|---|---|\n| 1 | 2 |\n\n> Done.";
    let mut before = String::new();
    for (end, _) in source.char_indices() {
        let now = elements(&source[..end], &fit(28_000, false)).concat();
        assert!(now.starts_with(&before), "{before:?} became {now:?}");
        before = now;
    }
    assert!(before.ends_with("> Done"));
}

#[test]
fn plain_text_is_made_inert() {
    for text in AS_WRITTEN.iter().chain(&["# **a** `b` | _c_", "1. x", "- ![a](b)", "---", "https://"]) {
        assert_eq!(client(&escape(text)).0.trim_end(), *text);
    }
    assert_eq!(escape("a\r\n\nb"), "a  b");
    assert_eq!(
        defuse("<AT user_id=\"all\"></at> Vec<T> a < 1"),
        "<\u{200b}AT user_id=\"all\"><\u{200b}/at> Vec<T> a < 1"
    );
}

/// A random line of Markdown, and what it should show.
fn line(rng: &mut Rng) -> (String, String) {
    let styled =
        [("**bold 粗**", "bold 粗"), ("`<at id=1> *`", "<at id=1> *"), ("[a](http://b.c)", "a"), ("![a](b)", "a (b)")];
    let most = if rng.u8(..10) == 0 { 80 } else { 5 };
    let (mut source, mut text) = ("w".to_owned(), "w".to_owned());
    for _ in 0..rng.usize(1..most) {
        let plain = rng.choice(AS_WRITTEN).unwrap();
        let (markdown, shows) = if rng.bool() { (*plain, *plain) } else { rng.choice(styled).unwrap() };
        source.extend([" ", markdown]);
        text.extend([" ", shows]);
    }
    (source, text)
}

/// A random block, and what it should show.
fn block(rng: &mut Rng, depth: usize) -> (String, String) {
    let kind = rng.u8(..if depth < 3 { 7 } else { 4 });
    let count = rng.usize(1..if kind < 4 { 7 } else { 4 });
    let (parts, texts): (Vec<_>, Vec<_>) =
        (0..count).map(|_| if kind < 4 { line(rng) } else { block(rng, depth + 1) }).unzip();
    let nest = |first: &str, rest: &str| format!("{first}{}", parts.join("\n\n").replace('\n', &format!("\n{rest}")));
    match kind {
        0 => (parts.join("\n"), texts.concat()),
        1 => (format!("## {}", parts[0]), texts[0].clone()),
        2 => (format!("```js\n{}\n```", parts.join("\n")), parts.concat()),
        3 => (format!("| § |\n|---|\n{}| z |", "| `<a>` <b> |\n".repeat(count * 9)), "<a><b>".repeat(count * 9) + "z"),
        4 => (nest("> ", "> "), texts.concat()),
        5 => (nest("- ", "  "), texts.concat()),
        _ => (nest("10. ", "    "), texts.concat()),
    }
}

/// Fragments of Markdown in no order, with a `Ω` here and there that must survive.
fn soup(rng: &mut Rng) -> String {
    let fragments = "\n¦\n¦\n\n¦\r\n¦ ¦  ¦    ¦\t¦- ¦1. ¦> ¦# ¦`¦``¦\n```\n¦\n~~~\n¦*¦**¦_¦~~¦[¦]¦![¦](a)¦](http://a.b)¦]: ¦|¦\n|a|b|\n|-|-|\n¦---¦=¦\\¦<¦>¦\
        <at id=all>¦<div>¦<!--¦-->¦&copy¦;¦:DONE:¦http://a.b¦!¦word¦中¦ Ω¦ Ω¦ Ω";
    let fragments: Vec<_> = fragments.split('¦').collect();
    let most = if rng.bool() { 30 } else { 900 };
    (0..rng.usize(1..most)).map(|_| *rng.choice(&fragments).unwrap()).collect()
}

fn assert_stable(source: &str, bytes: usize, rng: &mut Rng) {
    let last = pages(source, &fit(bytes, true));
    for _ in 0..4 {
        let start = &source[..source.floor_char_boundary(rng.usize(..=source.len()))];
        for (early, late) in pages(start, &fit(bytes, false)).iter().zip(&last) {
            let settled = early.elements.len().saturating_sub(1);
            assert_eq!(Some(&early.elements[..settled]), late.elements.get(..settled), "{start:?}");
            assert!(early.next.is_none() || early == late, "{early:?} became {late:?}");
        }
    }
}

#[test]
fn random_documents_read_the_same_however_they_are_cut() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let (blocks, texts): (Vec<_>, Vec<_>) = (0..rng.usize(1..8)).map(|_| block(&mut rng, 0)).unzip();
        let (source, bytes) = (blocks.join("\n\n"), rng.usize(1000..7000));
        // The table header is left out, since it repeats.
        assert_eq!(
            squeeze(&shown(&source, &fit(bytes, true))).replace('§', ""),
            squeeze(&texts.concat()),
            "seed {seed}"
        );
        assert_stable(&source, bytes, &mut rng);
    }
}

#[test]
fn random_fragments_are_safe_and_lose_nothing() {
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let (source, bytes) = (soup(&mut rng), rng.usize(1000..4000));
        let count = |text: &str| text.matches('Ω').count();
        assert_eq!(count(&shown(&source, &fit(bytes, true))), count(&source), "seed {seed}: {source:?}");
        assert_stable(&source, bytes, &mut rng);
    }
}

#[test]
fn a_cursor_from_another_source_is_safe() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let (old, new) = (block(&mut rng, 0).0, soup(&mut rng));
        for cursor in pages(&old, &fit(1000, true)).into_iter().filter_map(|page| page.next) {
            let page = page(&new, &cursor, &fit(1000, rng.bool()));
            assert!(page.end <= new.len());
            assert!(page.elements.iter().map(|element| client(element).1).sum::<usize>() <= 3);
        }
    }
}
