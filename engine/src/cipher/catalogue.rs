//! The built-in ciphers. Stored settings refer to them by name.

macro_rules! families {
    ($($name:literal),+) => {
        &[$(include_str!(concat!("../../ciphers/", $name, ".cipher"))),+]
    };
}

/// Each has what its members share, and then each member's own lines, from its `cipher:` heading on.
const FAMILIES: &[&str] = families![
    "speck",
    "simon",
    "simeck",
    "present",
    "gift",
    "skinny",
    "katan",
    "hight",
    "lea",
    "tea",
    "xtea",
    "gimli",
    "chacha",
    "small-aes"
];
const MEMBER: &str = "\ncipher: ";

#[derive(Clone, Copy)]
pub struct Member {
    pub name: &'static str,
    shared: &'static str,
    own: &'static str,
}

impl Member {
    pub fn all() -> impl Iterator<Item = Self> {
        FAMILIES.iter().flat_map(|family| {
            let mut parts = family.split(MEMBER);
            let shared = parts.next().unwrap_or_default();
            parts.map(move |own| Self { name: own.lines().next().unwrap_or_default(), shared, own })
        })
    }

    /// In any letter case and with any punctuation. Without the key's size it is the one with the longest key,
    /// and a family with one size of block needs no number at all.
    pub fn named(name: &str) -> Option<Self> {
        let kept = |name: &str, keeps: fn(&char) -> bool| name.chars().filter(keeps).collect::<String>().to_lowercase();
        let plain = |name: &str| kept(name, |c| c.is_alphanumeric());
        let (wanted, block) = (plain(name), |member: &Self| plain(member.name.split('/').next().unwrap_or_default()));
        Self::all().filter(|member| wanted == plain(member.name) || wanted == block(member)).last().or_else(|| {
            let family = || Self::all().filter(|member| wanted == kept(member.name, char::is_ascii_alphabetic));
            family().last().filter(|last| family().all(|member| block(&member) == block(last)))
        })
    }

    /// A whole cipher file.
    pub fn source(self) -> String {
        format!("{}{}\n\n{}\n", MEMBER.trim_start(), self.own.trim(), self.shared.trim())
    }
}
