"""`moto_server`, with EFS brought closer to the real one for every client alike.

- A mount target's interface has the type `efs` and EFS's description. moto leaves it an ordinary, nameless one.
- DescribeFileSystems gives 100 to a page unless asked otherwise. moto's 10 would cost Cloud Custodian extra calls.
"""

from typing import Any
from unittest.mock import patch

from moto import server
from moto.ec2.models.elastic_network_interfaces import NetworkInterface
from moto.efs.models import MountTarget
from moto.efs.responses import EFSResponse


def set_network_interface(self: MountTarget, interface: NetworkInterface) -> None:
    self.network_interface_id = interface.id
    interface.interface_type = "efs"
    interface.description = f"EFS mount target for {self.file_system_id} ({self.mount_target_id})"


def get_int_param(self: EFSResponse, name: str, default: Any = None) -> Any:
    listing = name == "MaxItems" and self.path.endswith("/file-systems")
    return super(EFSResponse, self)._get_int_param(name, 100 if listing else default)


if __name__ == "__main__":
    with (
        patch.object(MountTarget, "set_network_interface", set_network_interface),
        patch.object(EFSResponse, "_get_int_param", get_int_param),
    ):
        server.main()
