//! Where each vendor publishes its newest image for a Kubernetes version.

use cfn_eks_schema::{Architecture, Family};

/// The public parameter, or `None` if the family has no such architecture.
pub(super) fn parameter(family: Family, architecture: Architecture, version: &str) -> Option<String> {
    use Family::*;
    let is_arm = architecture == Architecture::Arm64;
    let (machine, debian) = if is_arm { ("arm64", "arm64") } else { ("x86_64", "amd64") };
    let amazon = |image: &str| format!("eks/optimized-ami/{version}/{image}/recommended/image_id");
    let bottlerocket = |flavor| format!("bottlerocket/aws-k8s-{version}{flavor}/{machine}/latest/image_id");
    let ubuntu = |release, volume| {
        format!("canonical/ubuntu/eks/{release}/{version}/stable/current/{debian}/hvm/{volume}/ami-id")
    };
    let windows = |year, option| {
        format!("ami-windows-latest/Windows_Server-{year}-English-{option}-EKS_Optimized-{version}/image_id")
    };
    let path = match family {
        Amazon2023 => amazon(&format!("amazon-linux-2023/{machine}/standard")),
        Amazon2023Gpu => amazon(&format!("amazon-linux-2023/{machine}/nvidia")),
        Amazon2 if is_arm => amazon("amazon-linux-2-arm64"),
        Amazon2 => amazon("amazon-linux-2"),
        Bottlerocket => bottlerocket(""),
        BottlerocketGpu => bottlerocket("-nvidia"),
        Ubuntu2204 => ubuntu("22.04", "ebs-gp2"),
        Ubuntu2404 => ubuntu("24.04", "ebs-gp3"),
        _ if is_arm => return None,
        Amazon2Gpu => amazon("amazon-linux-2-gpu"),
        Windows2019Core => windows(2019, "Core"),
        Windows2019Full => windows(2019, "Full"),
        Windows2022Core => windows(2022, "Core"),
        Windows2022Full => windows(2022, "Full"),
        Windows2025Core => windows(2025, "Core"),
        Windows2025Full => windows(2025, "Full"),
    };
    Some(format!("/aws/service/{path}"))
}
