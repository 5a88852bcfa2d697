"""An ordinary app, but for one line."""

from pathlib import Path

from aws_cdk import App, Stack, aws_eks_v2, aws_s3_assets
from cfn_eks import CfnEks

CHART = str(Path(__file__).parent.parent / "chart")

app = App()
CfnEks.enable(app)

stack = Stack(app, "Plain")
cluster = aws_eks_v2.Cluster(stack, "Cluster", version=aws_eks_v2.KubernetesVersion.V1_34)
cluster.add_manifest(
    "Settings",
    {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "settings"},
        "data": {"cluster_name": cluster.cluster_name},
    },
)
cluster.add_helm_chart(
    "Echo",
    chart_asset=aws_s3_assets.Asset(stack, "Chart", path=CHART),
    release="echo",
    values={"replicas": 2, "region": stack.region},
)
app.synth()
