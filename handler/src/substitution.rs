//! The names that placeholders can use in one call.

use std::collections::BTreeMap;

use cfn_eks_engine::manifest::{Mode, Substitutions};
use cfn_eks_schema::Substitution;

use crate::eks::Connection;
use crate::lifecycle;
use crate::protocol::Request;

pub(crate) fn for_call(
    request: &Request,
    connection: &Connection,
    substitution: Option<Substitution>,
    variables: Option<&BTreeMap<String, String>>,
) -> Substitutions {
    let mode = match (substitution, variables) {
        (Some(Substitution::DeclaredOnly), _) => Mode::DeclaredOnly,
        (None, None) => Mode::ClusterOnly,
        _ => Mode::Strict,
    };
    let owner = lifecycle::owner(request);
    let of_stack = [
        ("AWS::AccountId", Some(request.aws_account_id.as_str())),
        ("AWS::Region", Some(request.region.as_str())),
        ("AWS::StackId", owner.stack_id.as_deref()),
        ("AWS::StackName", owner.stack_name()),
    ];
    let mut built_in = connection.built_in_names();
    built_in
        .extend(of_stack.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))));
    Substitutions { mode, variables: variables.cloned().unwrap_or_default(), built_in }
}
