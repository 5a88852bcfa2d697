//! Checks an EKS token as aws-iam-authenticator and STS do between them.
//!
//! The signature is computed here from the specification, and not with the SDK that the handler
//! signs with, so that one mistake cannot pass on both sides.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, civil};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ring::{digest, hmac};

use super::{Account, Role, partition_of};

const LONGEST_TOKEN: usize = 4096;
const LIFETIME: SignedDuration = SignedDuration::from_mins(15);
const PARAMETERS: [&str; 9] = [
    "Action",
    "Version",
    "X-Amz-Algorithm",
    "X-Amz-Credential",
    "X-Amz-Date",
    "X-Amz-Expires",
    "X-Amz-Security-Token",
    "X-Amz-Signature",
    "X-Amz-SignedHeaders",
];
const SIGNED_HEADERS: &str = "host;x-k8s-aws-id";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("the token is not a presigned GetCallerIdentity URL")]
    Malformed,
    #[error("the token's host is not that of STS in its region")]
    WrongHost,
    #[error("the token has expired")]
    Expired,
    #[error("the token's credentials are unknown")]
    UnknownCredentials,
    #[error("the signature does not match: the key or the cluster name is wrong")]
    WrongSignature,
}

/// The role that signed the token, and the region that it signed for.
pub(super) fn verify(token: &str, account: &Account, now: Timestamp) -> Result<(Arc<Role>, String), Refusal> {
    let (origin, mut query) = parse(token).ok_or(Refusal::Malformed)?;
    let signature = query
        .remove("X-Amz-Signature")
        .and_then(|signature| hex::decode(signature).ok())
        .ok_or(Refusal::Malformed)?;
    let parameter = |name| query.get(name).map(String::as_str).unwrap_or_default();
    let (access_key_id, scope) = parameter("X-Amz-Credential").split_once('/').ok_or(Refusal::Malformed)?;
    let [day, region, "sts", "aws4_request"] = scope.split('/').collect::<Vec<_>>()[..] else {
        return Err(Refusal::Malformed);
    };
    let date = parameter("X-Amz-Date");
    let signed_at =
        civil::DateTime::strptime("%Y%m%dT%H%M%SZ", date).and_then(|time| TimeZone::UTC.to_timestamp(time));
    let is_well_formed = parameter("Action") == "GetCallerIdentity"
        && parameter("X-Amz-Algorithm") == "AWS4-HMAC-SHA256"
        && parameter("X-Amz-SignedHeaders") == SIGNED_HEADERS
        && parameter("X-Amz-Expires").parse::<u32>().is_ok_and(|seconds| seconds <= 900)
        && date.starts_with(day);
    let signed_at = signed_at.ok().filter(|_| is_well_formed).ok_or(Refusal::Malformed)?;
    if now.duration_since(signed_at).abs() > LIFETIME {
        return Err(Refusal::Expired);
    }
    let is_sts = origin == format!("https://sts.{region}.{}", partition_of(region).1)
        || (origin == "https://sts.amazonaws.com" && region == "us-east-1")
        // A tool that is pointed at the sandbox signs for the sandbox's STS.
        || account.endpoint_url.get() == Some(&origin);
    if !is_sts {
        return Err(Refusal::WrongHost);
    }
    let role = account
        .role(access_key_id)
        .filter(|role| role.credentials.session_token == parameter("X-Amz-Security-Token"));
    let role = role.ok_or(Refusal::UnknownCredentials)?;

    let pairs: Vec<String> = query
        .iter()
        .map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, RESERVED)))
        .collect();
    let host = origin.rsplit('/').next().unwrap_or_default();
    let request = format!(
        "GET\n/\n{}\nhost:{host}\nx-k8s-aws-id:{}\n\n{SIGNED_HEADERS}\n{}",
        pairs.join("&"),
        account.cluster_name,
        sha256("")
    );
    let to_sign = format!("AWS4-HMAC-SHA256\n{date}\n{scope}\n{}", sha256(&request));
    if is_signed(&role, scope, &to_sign, &signature) {
        Ok((role, region.to_owned()))
    } else {
        Err(Refusal::WrongSignature)
    }
}

pub(super) fn is_signed(role: &Role, scope: &str, to_sign: &str, signature: &[u8]) -> bool {
    let first_key =
        hmac::Key::new(hmac::HMAC_SHA256, format!("AWS4{}", role.credentials.secret_access_key).as_bytes());
    let key = scope.split('/').fold(first_key, |key, part| {
        hmac::Key::new(hmac::HMAC_SHA256, hmac::sign(&key, part.as_bytes()).as_ref())
    });
    hmac::verify(&key, to_sign.as_bytes(), signature).is_ok()
}

/// The origin and the query, in which only known parameters may occur, each once.
fn parse(token: &str) -> Option<(String, BTreeMap<String, String>)> {
    let encoded = token.strip_prefix("k8s-aws-v1.").filter(|_| token.len() <= LONGEST_TOKEN)?;
    let url = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()?;
    let (origin, query) = url.split_once("/?")?;
    let mut parameters = BTreeMap::new();
    for (name, value) in form_urlencoded::parse(query.as_bytes()).into_owned() {
        if !PARAMETERS.contains(&name.as_str()) || parameters.insert(name, value).is_some() {
            return None;
        }
    }
    Some((origin.to_owned(), parameters))
}

pub(super) fn sha256(text: &str) -> String {
    hex::encode(digest::digest(&digest::SHA256, text.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tokens with a right signature come from the AWS CLI, in the black-box tests.
    #[test]
    fn each_rule_refuses_before_the_signature_is_looked_at() {
        let account = Account::new("prod");
        let credentials = account.add_role("r").credentials.clone();
        let url = format!(
            "https://sts.cn-north-1.amazonaws.com.cn/?Action=GetCallerIdentity&Version=2011-06-15&X-Amz-Algorithm=AWS4-HMAC-SHA256\
             &X-Amz-Credential={}%2F20300101%2Fcn-north-1%2Fsts%2Faws4_request&X-Amz-Date=20300101T001000Z&X-Amz-Expires=60\
             &X-Amz-SignedHeaders=host%3Bx-k8s-aws-id&X-Amz-Security-Token={}&X-Amz-Signature=00",
            credentials.access_key_id,
            utf8_percent_encode(&credentials.session_token, RESERVED),
        );
        for (from, to, expected) in [
            ("=00", "=01", Refusal::WrongSignature),
            ("https", "http", Refusal::WrongHost),
            ("=00", "=00&Extra=1", Refusal::Malformed),
            ("=00", "=00&Version=1", Refusal::Malformed),
            ("GetCallerIdentity", "AssumeRole", Refusal::Malformed),
            ("host%3Bx-k8s-aws-id", "host", Refusal::Malformed),
            ("Expires=60", "Expires=901", Refusal::Malformed),
            ("T001000Z", "T000459Z", Refusal::Expired),
            (".com.cn", ".com", Refusal::WrongHost),
            ("Token=", "Token=x", Refusal::UnknownCredentials),
        ] {
            let token = format!("k8s-aws-v1.{}", BASE64_URL_SAFE_NO_PAD.encode(url.replace(from, to)));
            assert_eq!(
                verify(&token, &account, "2030-01-01T00:20:00Z".parse().unwrap()).err(),
                Some(expected),
                "{to}"
            );
        }
    }
}
