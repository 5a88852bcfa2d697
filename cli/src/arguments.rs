//! The command line. The doc comments are its help.

use std::ffi::OsString;
use std::path::PathBuf;

use cfn_eks_sandbox::DEFAULT_CLUSTER_NAME;
use cfn_eks_schema::ResourceType;
use clap::{Args, Parser};

use crate::error::Error;
use crate::session::Session;

/// Try a CloudFormation template on a local Kubernetes control plane, through the real handler.
///
/// Nothing is sent to AWS. The exit code is 1 if the stack operation fails, and 2 if it cannot start.
#[derive(Parser)]
#[command(name = "cfn-eks", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub subcommand: Subcommand,
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Create or update a stack, in the running sandbox or else in a temporary one
    #[command(
        after_help = "Example:\n  cfn-eks deploy examples/shop.yml -p Replicas=3 -v Orders.QueueUrl=https://sqs.example/orders"
    )]
    Deploy(Deploy),
    /// Delete a stack from the running sandbox
    Delete {
        /// Needed if there is more than one
        stack: Option<String>,
    },
    /// Keep a sandbox running, and print where its kubeconfig is
    Sandbox {
        #[command(flatten)]
        options: SandboxOptions,
        /// Run this with a sandbox of its own, and stop when it ends
        #[arg(last = true)]
        command: Vec<OsString>,
    },
    /// Print a type's registry schema
    Schema {
        /// Manifest or HelmRelease
        #[arg(value_parser = resource_type)]
        r#type: ResourceType,
    },
    /// Be the Lambda function
    #[command(hide = true)]
    Bootstrap,
}

#[derive(Args)]
pub struct Deploy {
    /// A template in YAML or JSON
    pub template: PathBuf,
    /// The stack's name [default: the template's file name]
    #[arg(short, long, value_parser = stack_name)]
    pub stack: Option<String>,
    /// A template parameter
    #[arg(short, long = "parameter", value_name = "NAME=VALUE", value_parser = assignment)]
    pub parameters: Vec<(String, String)>,
    /// What another resource would give: Queue=… for Ref, Queue.Arn=… for Fn::GetAtt
    #[arg(short, long = "value", value_name = "NAME=VALUE", value_parser = assignment)]
    pub values: Vec<(String, String)>,
    /// Leave a failed deployment as it is, to look at it
    #[arg(long)]
    pub disable_rollback: bool,
    #[command(flatten)]
    pub sandbox: SandboxOptions,
}

#[derive(Args)]
pub struct SandboxOptions {
    /// The name of a new sandbox's cluster [default: sandbox]
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// The handler of a new sandbox [default: the one built into this command]
    #[arg(long, value_name = "FILE")]
    pub bootstrap: Option<PathBuf>,
}

impl SandboxOptions {
    pub fn cluster_name(&self) -> &str {
        self.cluster.as_deref().unwrap_or(DEFAULT_CLUSTER_NAME)
    }

    /// A running sandbox cannot take other options, and ignoring them would mislead.
    pub fn check_against(&self, running: &Session) -> Result<(), Error> {
        match (&self.cluster, &self.bootstrap) {
            (Some(cluster), _) if *cluster != running.cluster_name => Err(Error::SandboxOption("--cluster")),
            (_, Some(_)) => Err(Error::SandboxOption("--bootstrap")),
            _ => Ok(()),
        }
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("expected NAME=VALUE")
}

fn resource_type(text: &str) -> Result<ResourceType, &'static str> {
    ResourceType::named(&format!("::EKS::{text}")).ok_or("expected Manifest or HelmRelease")
}

fn stack_name(text: &str) -> Result<String, &'static str> {
    let is_valid = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        && text.len() <= 128;
    is_valid
        .then(|| text.to_owned())
        .ok_or("a stack name has letters, digits and hyphens, and starts with a letter")
}
