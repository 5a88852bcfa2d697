//! The function's own log: a JSON line for each call. It never holds properties or credentials.

use std::time::Duration;

use serde_json::json;

use crate::protocol::{Request, Response};

pub(crate) fn call(request: Option<&Request>, response: &Response, duration: Duration) {
    let line = json!({
        "action": request.map(|request| request.action),
        "stackId": request.and_then(|request| request.stack_id.as_ref()),
        "logicalId": request.and_then(|request| request.request_data.logical_resource_id.as_ref()),
        "status": response.status,
        "errorCode": response.error_code,
        "message": response.message,
        "milliseconds": duration.as_millis(),
    });
    eprintln!("{line}");
}

/// The default hook prints the panic's message, which can quote the data at hand.
pub(crate) fn capture_panics() {
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{}", json!({"panic": panic.location().map(ToString::to_string)}))
    }));
}
