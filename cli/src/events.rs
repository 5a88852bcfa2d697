//! Stack events, printed as they happen.

use std::fmt::Display;
use std::io::{IsTerminal, Write, stdout};
use std::time::Instant;

pub struct Events {
    began: Instant,
    colour: bool,
}

impl Events {
    pub fn new() -> Self {
        Self {
            began: Instant::now(),
            colour: stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none(),
        }
    }

    pub fn show(&self, subject: &str, status: &str, reason: &str) {
        let colour = match status {
            _ if status.contains("FAILED") || status.contains("ROLLBACK") => "\x1b[31m",
            _ if status.ends_with("COMPLETE") => "\x1b[32m",
            _ => "\x1b[33m",
        };
        let (on, off) = if self.colour { (colour, "\x1b[0m") } else { ("", "") };
        let seconds = self.began.elapsed().as_secs_f32();
        print(format!("{seconds:6.1}s  {subject:<16} {on}{status:<18}{off}  {reason}").trim_end());
    }
}

/// A reader that has gone, such as `head`, must not stop a deployment halfway.
pub fn print(line: impl Display) {
    writeln!(stdout(), "{line}").ok();
}
