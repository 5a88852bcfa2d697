//! The Lambda function's `bootstrap`.

fn main() -> Result<(), lambda_runtime::Error> {
    cfn_eks_handler::serve()
}
