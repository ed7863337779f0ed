//! Takes out of a finding whatever tells who or where the user is. Errors from elsewhere may quote anything.

use std::sync::LazyLock;

use regex::Regex;

use super::Patient;

const LONGEST: usize = 600;

static PRIVATE: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let patterns = [
        (r#"string "(?:[^"\\]|\\.)*"?|variant `[^`]*`?"#, "[value]"),
        (r"[a-zA-Z][a-zA-Z0-9+]*://[!-(*-~]+", "[link]"),
        (r#"(^|[\s"'`(=“（：])(?:~|[A-Za-z]:|[/\\]+[^\s/\\]+)[/\\][^\s"'`)”）]+"#, "${1}[path]"),
        (r"(?-u:\b)(?:cli|ou|oc|om|omt|on)_[A-Za-z0-9_-]+", "[id]"),
        (r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}|(?:[0-9a-fA-F]{0,4}:){3,7}[0-9a-fA-F]{1,4}", "[address]"),
    ];
    patterns.into_iter().filter_map(|(pattern, stand_in)| Some((Regex::new(pattern).ok()?, stand_in))).collect()
});

pub fn redact(text: &str, patient: &Patient) -> String {
    let mut text = patient.secrets.masker().mask(text).into_owned();
    // By name first, since these may hold spaces.
    for home in [patient.options.dsh_home(), &patient.options.home_dir] {
        if home.parent().is_some() {
            text = text.replace(&*home.to_string_lossy(), "~");
        }
    }
    cards::clip(&anonymous(&text), LONGEST)
}

fn anonymous(text: &str) -> String {
    let text = cards::secrets::mask_contacts(text).into_owned();
    PRIVATE.iter().fold(text, |text, (pattern, stand_in)| pattern.replace_all(&text, *stand_in).into_owned())
}

#[cfg(test)]
mod tests {
    use super::anonymous;

    #[test]
    fn private_parts_go_and_the_rest_stays() {
        for (text, public) in [
            ("apply at https://open.feishu.cn/app/cli_a1/auth (code 9)", "apply at [link] (code 9)"),
            ("应用cli_a1b2 of ou_9f", "应用[id] of [id]"),
            ("ip 203.0.113.9 or 2001:db8::7 is denied", "ip [address] or [address] is denied"),
            (r"no /srv/acme/bin, (~/acme) or C:\Users\owner\x", "no [path] ([path]) or [path]"),
            (r#"invalid type: string "hun\"ter", expected u32"#, "invalid type: [value], expected u32"),
            ("unknown variant `hunter`, expected `smooth`", "unknown [value], expected `smooth`"),
        ] {
            assert_eq!(anonymous(text), public);
        }
        let harmless = "missing: im:message:send_as_bot; 1.2.3, router/vendor/small; send /doctor; Feishu / Lark";
        assert_eq!(anonymous(harmless), harmless);
    }
}
