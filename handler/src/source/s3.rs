//! Downloads from a bucket in any region.

use cfn_eks_engine::{Failure, FailureKind};
use percent_encoding::percent_decode_str;
use reqwest::Url;

use super::{Download, Sources, shown};
use crate::aws;

impl Sources<'_> {
    pub(super) async fn get_s3(&self, url: &Url) -> Result<Vec<u8>, Failure> {
        let key = percent_decode_str(url.path().trim_start_matches('/')).decode_utf8_lossy();
        let get = |region: &str| {
            let client = aws_sdk_s3::Client::new(&self.invocation.aws.config(region));
            client.get_object().bucket(url.host_str().unwrap_or_default()).key(&*key).send()
        };
        let mut answer = get(&self.invocation.request.region).await;
        // S3 refuses a request to the wrong region, and names the right one.
        let refusal = answer.as_ref().err().and_then(|error| error.raw_response());
        if let Some(region) = refusal.and_then(|refusal| refusal.headers().get("x-amz-bucket-region")) {
            answer = get(region).await;
        }
        let mut object = answer.map_err(|error| aws::failure("s3:GetObject", &error).within(&shown(url)))?;
        let mut download =
            Download::expecting(url, object.content_length().and_then(|length| length.try_into().ok()))?;
        let broken =
            |error| Failure::new(FailureKind::Unreachable, format!("cannot fetch {}: {error}", shown(url)));
        while let Some(chunk) = object.body.try_next().await.map_err(broken)? {
            download.add(&chunk)?;
        }
        Ok(download.content)
    }
}
