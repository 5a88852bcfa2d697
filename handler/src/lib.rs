//! The handler of the CloudFormation resource types.

mod attributes;
mod aws;
mod chart;
mod eks;
mod helm_release;
mod invocation;
mod lifecycle;
mod log;
mod lookup;
mod manifest;
mod package;
mod probes;
mod program;
mod protocol;
mod render;
mod source;
mod substitution;
mod token;

use lambda_runtime::{LambdaEvent, service_fn};
use serde_json::value::RawValue;

/// Answers invocations from the Lambda Runtime API until the process is ended.
pub fn serve() -> Result<(), lambda_runtime::Error> {
    log::capture_panics();
    let http = aws::http_client();
    // The event stays raw, so that one that makes no sense still gets an answer in the protocol.
    let handler = service_fn(async |event: LambdaEvent<Box<RawValue>>| {
        Ok::<_, std::convert::Infallible>(invocation::answer(event.payload.get(), &http).await)
    });
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(lambda_runtime::run(handler))
}
