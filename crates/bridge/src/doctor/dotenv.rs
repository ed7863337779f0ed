//! dsh refuses to start when a `.env` file sets a variable that steers a process.

use std::{fs, path::Path};

use cards::{Text, text};

use super::Finding;
use crate::Options;

const REFUSED_PREFIXES: [&str; 4] = ["DSH_", "XDG_", "DYLD_", "BASH_FUNC_"];
const REFUSED_NAMES: &str = "ALL_PROXY BASHOPTS BASH_ENV BROWSER CURL_CA_BUNDLE DEEPSEEK_BASE_URL \
    DEEPSEEK_SEARCH_BASE_URL EDITOR ENV GIT_ASKPASS GIT_CONFIG_COUNT GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_EDITOR \
    GIT_EXTERNAL_DIFF GIT_PAGER GIT_SSH GIT_SSH_COMMAND HOME HTTPS_PROXY HTTP_PROXY JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS \
    LD_AUDIT LD_LIBRARY_PATH LD_PRELOAD NODE_EXTRA_CA_CERTS NODE_OPTIONS NODE_PATH NODE_TLS_REJECT_UNAUTHORIZED \
    NO_PROXY PAGER PATH PERL5LIB PERL5OPT PYTHONHOME PYTHONPATH PYTHONSTARTUP REQUESTS_CA_BUNDLE RUBYLIB RUBYOPT SHELL \
    SHELLOPTS SSH_ASKPASS SSL_CERT_DIR SSL_CERT_FILE USERPROFILE VISUAL _JAVA_OPTIONS";

/// The variables of a directory's `.env`. Of a value with several lines, only the first.
pub fn variables(directory: &Path) -> Vec<(String, String)> {
    let variable = |line: &str| {
        let (name, value) = line.trim_start_matches('\u{feff}').split_once('=')?;
        let name = name.trim().trim_start_matches("export ").trim();
        name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_').then(|| (name.into(), bare(value.trim()).into()))
    };
    String::from_utf8_lossy(&fs::read(directory.join(".env")).unwrap_or_default())
        .lines()
        .filter_map(variable)
        .collect()
}

/// As Node reads it: what stands in quotes, or else before a comment.
fn bare(value: &str) -> &str {
    let quoted = ['"', '\'', '`'].into_iter().find_map(|quote| value.strip_prefix(quote)?.split(quote).next());
    quoted.unwrap_or_else(|| value.split('#').next().unwrap_or_default().trim_end())
}

pub(super) fn check(options: &Options) -> Finding {
    let places = [
        (Path::new("."), text!("the current directory", "当前目录")),
        (options.dsh_home(), Text::verbatim("$DSH_HOME")),
    ];
    let faults = places.into_iter().filter_map(|(directory, place)| {
        let names = variables(directory).into_iter().map(|(name, _)| name).filter(|name| is_refused(name));
        let names = names.collect::<Vec<_>>().join(", ");
        (!names.is_empty()).then(|| text!("the one in {} sets {names}", "{} 中的文件设置了 {names}", place))
    });
    match Text::join(faults, "; ") {
        faults if faults.en.is_empty() => Finding::passed(text!("nothing that would stop dsh", "不会妨碍 dsh 启动")),
        faults => Finding::failed(
            faults,
            text!(
                "dsh refuses to start with that. Remove those lines, and export the variables in your shell.",
                "这会导致 dsh 拒绝启动。请删除这些行，改在 shell 中导出这些变量。"
            ),
        ),
    }
}

fn is_refused(name: &str) -> bool {
    let name = name.to_uppercase();
    REFUSED_NAMES.split(' ').any(|refused| refused == name) || REFUSED_PREFIXES.iter().any(|it| name.starts_with(it))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_comes_without_its_quotes_and_its_comment() {
        let values = ["a=b", "a # note", r#""a # 'b'" # note"#, "'a'", "", r#""a"#].map(super::bare);
        assert_eq!(values, ["a=b", "a", "a # 'b'", "a", "", "a"]);
    }
}
