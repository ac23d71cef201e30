"""`moto_server`, mended where it departs from AWS in a way that a change of plan_changes.py would meet."""

from functools import partial
from typing import Any
from unittest.mock import patch

from moto import server
from moto.ec2.models import EC2Backend
from moto.efs.responses import EFSResponse
from moto.moto_server.werkzeug_app import DomainDispatcherApplication
from werkzeug import Response

MODIFY_INTERFACE = EC2Backend.modify_network_interface_attribute
MODIFY_PREFIX_LIST = EC2Backend.modify_managed_prefix_list
DISPATCH = DomainDispatcherApplication.__call__
REPLIES: dict[str, Response] = {}


def dispatch_once(application: Any, environ: Any, start_response: Any) -> Any:
    """On a busy machine the provider may lose a reply and send its call again, which must not create a second thing."""
    call = environ.get("HTTP_AMZ_SDK_INVOCATION_ID")
    reply = REPLIES.get(call) or Response.from_app(partial(DISPATCH, application), environ, buffered=True)
    if call and reply.status_code < 300:
        REPLIES[call] = reply
    return reply(environ, start_response)


def delete_file_system_policy(response: Any) -> tuple[str, dict[str, int]]:
    """moto lacks this call."""
    response.efs_backend.file_systems_by_id[response._get_param("FileSystemId")].file_system_policy = None
    return "", {"status": 200}


def modify_interface(backend: Any, eni_id: str, group_ids: list[str], *more: Any) -> None:
    """An instance's groups are those of its first interface. moto keeps the ones that it was launched with."""
    MODIFY_INTERFACE(backend, eni_id, group_ids, *more)
    interface = backend.get_network_interface(eni_id)
    if group_ids and interface.instance and interface.device_index == 0:
        backend.modify_instance_security_groups(interface.instance.id, group_ids)


def modify_prefix_list(backend: Any, prefix_list_id: str, prefix_list_name: str | None, **more: Any) -> Any:
    """moto erases the name if the call gives none."""
    name = prefix_list_name or backend.managed_prefix_lists[prefix_list_id].prefix_list_name
    return MODIFY_PREFIX_LIST(backend, prefix_list_id=prefix_list_id, prefix_list_name=name, **more)


if __name__ == "__main__":
    with (
        patch.object(DomainDispatcherApplication, "__call__", dispatch_once),
        patch.object(EFSResponse, "delete_file_system_policy", delete_file_system_policy, create=True),
        patch.object(EC2Backend, "modify_network_interface_attribute", modify_interface),
        patch.object(EC2Backend, "modify_managed_prefix_list", modify_prefix_list),
    ):
        server.main()
