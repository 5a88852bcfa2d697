"""Uses each construct, with each form of cluster."""

from pathlib import Path

from aws_cdk import App, CfnOutput, Duration, Stack, aws_eks, aws_route53, aws_s3, aws_s3_assets
from cfn_eks import (
    ClusterAccess,
    HelmRelease,
    LoadBalancerAlias,
    Manifest,
    Output,
    Patch,
    PatchTarget,
    ServiceAccount,
    WaitFor,
)
from constructs import Construct

CHART = str(Path(__file__).parent.parent / "chart")


class Shop(Stack):
    def __init__(self, scope: Construct, name: str) -> None:
        super().__init__(scope, name)
        cluster = aws_eks.Cluster.from_cluster_attributes(self, "Cluster", cluster_name="sandbox")
        access = ClusterAccess(self, "Access", cluster=cluster)

        account = ServiceAccount(self, "Account", cluster=cluster, namespace="shop", name="web")
        aws_s3.Bucket.from_bucket_name(self, "Pictures", "pictures").grant_read(account)

        web = Manifest(
            self,
            "Web",
            cluster=cluster,
            namespace="shop",
            objects=[
                {
                    "apiVersion": "v1",
                    "kind": "ConfigMap",
                    "metadata": {"name": "settings"},
                    "data": {
                        "snake_case": "${Colour}",
                        "camelCase": self.region,
                        "account": account.service_account_name,
                    },
                },
                {
                    "apiVersion": "v1",
                    "kind": "Service",
                    "metadata": {"name": "web"},
                    "spec": {"type": "LoadBalancer", "ports": [{"port": 80}]},
                },
            ],
            variables={"Colour": "red"},
            patches=[
                Patch(
                    patch=[{"op": "add", "path": "/data/listed", "value": "yes"}],
                    target=PatchTarget(kind="ConfigMap"),
                ),
                Patch(
                    patch={
                        "apiVersion": "v1",
                        "kind": "ConfigMap",
                        "metadata": {"name": "settings"},
                        "data": {"merged": "yes"},
                    }
                ),
            ],
            timeout=Duration.minutes(1),
        )
        port = Manifest(
            self,
            "Port",
            cluster="sandbox",
            namespace="shop",
            wait_for=[
                WaitFor(object="service/web", json_path="{.spec.type}", equal_to="LoadBalancer")
            ],
            outputs=[Output(object="service/web", json_path="{.spec.ports[0].port}")],
        )
        port.node.add_dependency(web)
        release = HelmRelease(
            self,
            "Echo",
            cluster=access,
            namespace="shop",
            name="echo",
            asset=aws_s3_assets.AssetProps(path=CHART),
            values={
                "port": port.output,
                "deep_list": [{"a_b": [1, 1.5, False, None]}],
                "unset": None,
            },
        )

        zone = aws_route53.PublicHostedZone(self, "Zone", zone_name="shop.example.com")
        target = aws_route53.RecordTarget.from_alias(LoadBalancerAlias(web))
        aws_route53.ARecord(self, "Address", zone=zone, target=target)
        CfnOutput(self, "Version", value=release.chart_version)


app = App()
Shop(app, "Shop")
app.synth()
