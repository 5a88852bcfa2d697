//! IAM roles. Each has its own view of the cluster, so tests that share one do not disturb each other.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use serde::{Deserialize, Serialize};

use super::partition_of;
use crate::lock;

pub const ACCOUNT_ID: &str = "123456789012";
pub const REGION: &str = "us-east-1";

pub(crate) struct Account {
    pub cluster_name: String,
    /// Set once the endpoint listens.
    pub endpoint_url: OnceLock<String>,
    /// By access key.
    roles: Mutex<HashMap<String, Arc<Role>>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Credentials {
    pub access_key_id: String,
    pub secret_access_key: String,
    pub session_token: String,
}

pub struct Role {
    pub name: String,
    pub credentials: Credentials,
    view: Mutex<RoleView>,
}

#[derive(Clone, Debug)]
pub struct RoleView {
    pub access: Access,
    pub may_describe_cluster: bool,
    /// By their names in IAM, such as `s3`.
    pub denied_services: Vec<&'static str>,
    /// As DescribeCluster reports it; `None` if the cluster does not exist.
    pub cluster_status: Option<&'static str>,
    /// In place of the API server's URL.
    pub endpoint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The cluster answers 401.
    NoEntry,
    /// The cluster answers 403.
    NoPolicy,
    Admin,
}

impl Account {
    pub fn new(cluster_name: &str) -> Self {
        Self { cluster_name: cluster_name.to_owned(), endpoint_url: OnceLock::new(), roles: Mutex::default() }
    }

    pub fn add_role(&self, name: &str) -> Arc<Role> {
        let random = || format!("{:032x}", fastrand::u128(..));
        let credentials = Credentials {
            access_key_id: format!("SANDBOX{:.13}", random().to_uppercase()),
            secret_access_key: random(),
            // With the characters of a real one that need escaping in a URL.
            session_token: format!("{}/+{}==", random(), random()),
        };
        let view = RoleView {
            access: Access::Admin,
            may_describe_cluster: true,
            denied_services: Vec::new(),
            cluster_status: Some("ACTIVE"),
            endpoint: None,
        };
        let role = Arc::new(Role { name: name.to_owned(), credentials, view: Mutex::new(view) });
        lock(&self.roles).insert(role.credentials.access_key_id.clone(), Arc::clone(&role));
        role
    }

    pub fn role(&self, access_key_id: &str) -> Option<Arc<Role>> {
        lock(&self.roles).get(access_key_id).cloned()
    }
}

impl Role {
    pub fn change(&self, change: impl FnOnce(&mut RoleView)) {
        change(&mut lock(&self.view));
    }

    pub(super) fn view(&self) -> RoleView {
        lock(&self.view).clone()
    }

    pub fn session_arn(&self, region: &str) -> String {
        format!("arn:{}:sts::{ACCOUNT_ID}:assumed-role/{}/session", partition_of(region).0, self.name)
    }
}
