//! The bearer token that EKS accepts: a presigned STS GetCallerIdentity request, never sent by us.

use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use aws_sdk_sts::config::endpoint::{DefaultResolver, Params, ResolveEndpoint};
use aws_sigv4::http_request::{SignableBody, SignableRequest, SignatureLocation, SigningSettings};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use cfn_eks_engine::{Failure, FailureKind};

use crate::aws::Signer;

/// The regional STS host, from the SDK's own table of partitions.
pub(crate) async fn sts_host(region: &str) -> Result<String, Failure> {
    let unknown =
        || Failure::new(FailureKind::Invalid, format!("STS has no endpoint in the region {region}"));
    let params = Params::builder().region(region).build().map_err(|_| unknown())?;
    let endpoint = DefaultResolver::new().resolve_endpoint(&params).await.map_err(|_| unknown())?;
    Ok(endpoint.url().trim_start_matches("https://").to_owned())
}

/// Of a service that has no SDK client here. Its name differs from STS's only in its first part.
pub(crate) async fn service_host(service: &str, region: &str) -> Result<String, Failure> {
    Ok(sts_host(region).await?.replacen("sts", service, 1))
}

#[derive(Clone)]
pub(crate) struct TokenSigner {
    pub credentials: Credentials,
    pub sts_host: String,
    pub region: String,
    pub cluster_name: String,
}

impl TokenSigner {
    pub fn token(&self, now: SystemTime) -> Result<String, Failure> {
        let url = self.presigned_url(now).ok_or_else(|| {
            Failure::new(FailureKind::BadCredentials, "the credentials cannot sign a login token")
        })?;
        Ok(format!("k8s-aws-v1.{}", BASE64_URL_SAFE_NO_PAD.encode(url)))
    }

    fn presigned_url(&self, now: SystemTime) -> Option<String> {
        let mut settings = SigningSettings::default();
        settings.signature_location = SignatureLocation::QueryParams;
        // EKS requires an expiry and ignores it: a token lasts 15 minutes.
        settings.expires_in = Some(Duration::from_secs(60));
        let url = format!("https://{}/?Action=GetCallerIdentity&Version=2011-06-15", self.sts_host);
        let headers = [("x-k8s-aws-id", self.cluster_name.as_str())];
        let request =
            SignableRequest::new("GET", &url, headers.into_iter(), SignableBody::Bytes(&[])).ok()?;
        let signed = Signer { credentials: &self.credentials, region: &self.region, service: "sts", now }
            .sign(request, settings)?;
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(signed.params()).finish();
        Some(format!("{url}&{query}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn each_partition_has_its_own_regional_host() {
        for (region, host) in [
            ("us-east-1", "sts.us-east-1.amazonaws.com"),
            ("cn-north-1", "sts.cn-north-1.amazonaws.com.cn"),
            ("us-gov-west-1", "sts.us-gov-west-1.amazonaws.com"),
            ("us-iso-east-1", "sts.us-iso-east-1.c2s.ic.gov"),
            ("us-isob-east-1", "sts.us-isob-east-1.sc2s.sgov.gov"),
            ("eusc-de-east-1", "sts.eusc-de-east-1.amazonaws.eu"),
        ] {
            assert_eq!(sts_host(region).await.unwrap(), host);
        }
    }
}
