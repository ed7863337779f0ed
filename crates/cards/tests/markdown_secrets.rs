//! Keys are put together here, so that no scanner takes this file for a leak.

use cards::secrets::{Masker, mask_contacts};
use fastrand::Rng;

fn masker() -> Masker {
    Masker::new(["known-密码-value".to_owned(), "short".to_owned()])
}

/// Texts with a secret in them, and what is left of each.
fn samples(rng: &mut Rng) -> Vec<(String, String)> {
    let mut random = |length: usize| (1..length).map(|_| rng.alphanumeric()).collect::<String>() + "7";
    let mut samples = vec![("known-密码-value".to_owned(), "••••••".to_owned())];
    for prefix in ["sk-", "sk-ant-api03-", "ghp_", "github_pat_", "xoxb-12-", "AIza", "t-g104", "t-"] {
        samples.push((format!("{prefix}{}", random(36)), "••••••".into()));
    }
    let pem = |body: &str| format!("-----BEGIN RSA {0}-----\n{body}\n-----END RSA {0}-----", "PRIVATE KEY");
    let key = pem(&format!("{}\n{}\n{}==", random(64), random(64), random(10)));
    samples.extend([
        (format!("AKIA{}", random(16).to_uppercase()), "••••••".into()),
        (format!("eyJ{}.eyJ{}.{}", random(20), random(40), random(30)), "••••••".into()),
        (format!("Bearer {}", random(24)), "Bearer ••••••".into()),
        (format!("postgres://app:{}@{}@db:5432/x", random(5), random(4)), "postgres://app:••••••@db:5432/x".into()),
        (key.replace('\n', "\\n"), pem("••••••").replace('\n', "\\n")),
        (key, pem("••••••")),
    ]);
    samples
}

#[test]
fn no_prefix_of_a_growing_text_shows_part_of_a_secret() {
    for seed in 0..10 {
        for (secret, left) in samples(&mut Rng::with_seed(seed)) {
            let (text, masked) = (format!("密钥是{secret}, 好。"), format!("密钥是{left}, 好。"));
            assert_eq!(masker().mask(&text), masked);
            assert_eq!(masker().mask_growing(&text), masked);
            for (end, _) in text.char_indices() {
                let shown = masker().mask_growing(&text[..end]);
                assert!(masked.starts_with(&*shown), "{shown:?} from {:?}", &text[..end]);
            }
        }
    }
}

#[test]
fn ordinary_text_is_untouched_and_hardly_delayed() {
    let text = "A short task-list-item-checkbox-wrapper-2024 at 3f786850e387550fdab836ed7e6dc881de23001b, id \
        123e4567-e89b-12d3-a456-426614174000, a t-shirt, sk-learn, ASIA, Bearer tokens, Bearer $TOKEN, \
        http://localhost:8080/a@b, ssh://git@example.com:22/x, db://user:${PASS}@host and that's it.";
    assert_eq!(masker().mask(text), text);
    for end in 0..text.len() {
        assert!(end - masker().mask_growing(&text[..end]).len() <= 12, "{}", &text[..end]);
    }
    for text in ["sk-fading-circle-with-a-long-name", "It starts with -----BEGIN PRIVATE KEY----- and goes on."] {
        assert_eq!(masker().mask(text), text);
    }
}

#[test]
fn long_runs_of_near_misses_are_left_alone() {
    for unit in ["sk-", "a://b:", "eyJ-", "-----BEGIN PRIVATE KEY-----"] {
        let text = unit.repeat(30_000);
        assert!(masker().mask(&text) == text, "{unit}");
    }
}

#[test]
fn contacts_are_masked_but_other_numbers_are_not() {
    assert_eq!(
        mask_contacts("<dev@example.com> 电话13800138000，+1 415-555-0100 or (415) 555-0100"),
        "<••••••> 电话••••••，•••••• or ••••••"
    );
    let numbers = "2027-01-02 10:00, 1798909200000 ms, react@18.2.0, 192.168.100.200";
    assert_eq!(mask_contacts(numbers), numbers);
}
