"""Runs `cfn` against AWS_ENDPOINT_URL. On its own, `cfn test` always calls the real STS."""

import os
import sys


def refuse_other_hosts(event: str, arguments: tuple[object, ...]) -> None:
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise RuntimeError(f"{arguments[0]} is not loopback")


def local_endpoint(_service: str, _region: str) -> str:
    return os.environ["AWS_ENDPOINT_URL"]


def main() -> None:
    sys.addaudithook(refuse_other_hosts)
    from rpdk.core import boto_helpers

    # The command's modules take this function as they are imported.
    boto_helpers.get_service_endpoint = local_endpoint
    from rpdk.core import cli

    cli.main()


if __name__ == "__main__":
    main()
